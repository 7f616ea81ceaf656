import { areAlternatives, areJoined, type Kind, type Mention } from "./mention.js";
import { isDenied } from "./sentences.js";

/** To deny one of these is to give the other. */
const PAIRS = [
  ["yes", "no"],
  ["true", "false"],
  ["valid", "invalid"],
  ["correct", "incorrect"],
] as const;

function kindOf([one, other]: (typeof PAIRS)[number]): Kind {
  // "No" is an answer only where it stands alone, and not in "no other divisor".
  const ending =
    one === "yes"
      ? String.raw`(?=["')]?(?:$|[.,;:!/\u2014]| [-\u2013\u2014(/]| (?:or|and|because|since|as|yes|no|it|i)\b))`
      : "";
  const pattern = new RegExp(String.raw`(?<![\p{L}\d-])(?:${one}|${other})(?![\p{L}\d]|-\p{L})${ending}`, "giu");
  const mentionsIn = (sentence: string): Mention[] =>
    Array.from(sentence.matchAll(pattern), ({ 0: word, index }) => {
      const not =
        /(?:\bnot|n't) (?:(?:a|an|\w+ly) )?$/i.exec(sentence.slice(Math.max(0, index - 30), index))?.[0] ?? "";
      const start = index - not.length;
      const end = index + word.length;
      const value = (word.toLowerCase() === one) === (not === "") ? one : other;
      return { text: sentence.slice(start, end).replace(/^n't/, "not"), start, end, values: [value] };
    }).filter(({ start, end }) => !isDenied(sentence, start, end));
  const areListed: Kind["areListed"] = (...pair) => areJoined(...pair) || areAlternatives(...pair);
  return { name: `"${one}" or "${other}"`, mentionsIn, areListed, isWord: true };
}

const KINDS = new Map(PAIRS.flatMap((pair) => pair.map((word): [string, Kind] => [word, kindOf(pair)])));

/** For a target that is one of two opposite words, such as "yes". */
export function oppositesOf(word: string): Kind | undefined {
  return KINDS.get(word);
}
