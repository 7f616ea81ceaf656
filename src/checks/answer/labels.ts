import { areAlternatives, areJoined, type Kind, type Mention } from "./mention.js";

const LABEL =
  /\(([A-Za-z])\)(?<![\p{L}\d]...)|(?<![\p{L}\d'°^_/-]|\p{L}\.)([A-Za-z])(?![\p{L}\d'+#^_-]|\.\p{L}|\()\)?|(?<=\b[A-Z][/+])([A-Z])\b/gu;
/** After "A" or "I", these show that it is no article or pronoun. */
const AFTER_LABEL = /^ (?:is|because|since|as|and|or|seems|fits|best)\b/;

function mentionsIn(sentence: string): Mention[] {
  // Several may be run together, as in "AC".
  if (/^[A-Z]{2,8}\.?$/.test(sentence))
    return Array.from(sentence.replace(".", ""), (text, start) => ({ text, start, end: start + 1, values: [text] }));
  return [...sentence.matchAll(LABEL)]
    .flatMap(({ 0: text, 1: bracketed, 2: bare, 3: joined, index: start }) => {
      const letter = bracketed ?? bare ?? joined ?? "";
      const end = start + text.length;
      const after = sentence.slice(end, end + 12);
      const isBare = text === letter;
      const isSmall = letter !== letter.toUpperCase();
      if (isBare && isSmall && !/^["']?[.!]?$/.test(after) && !/^(?:,| or| and) [a-z]\b/.test(after)) return [];
      const mayBeWord = letter === "I" || (letter === "A" && start === 0);
      if (isBare && mayBeWord && /^ \p{Ll}/u.test(after) && !AFTER_LABEL.test(after)) return [];
      return [{ text, start, end, values: [letter.toUpperCase()], isBare }];
    })
    .filter((mention, index, all) => {
      // After "A)" comes the choice's own text, which may hold a capital: "A) B cells", "(C) vitamin D".
      const previous = all[index - 1];
      return (
        !mention.isBare ||
        !previous ||
        previous.isBare ||
        /\b(?:or|and|so|but)\b|[,;/]/.test(sentence.slice(previous.end, mention.start))
      );
    });
}

function areListed(sentence: string, first: Mention, second: Mention): boolean {
  const between = sentence.slice(first.end, second.start);
  if (areJoined(sentence, first, second))
    return !/^ (?:is|was|would|does|has)\b/.test(sentence.slice(second.end)) || /\b(?:and|or)\b/.test(between);
  const isNext = (second.values[0] ?? "").charCodeAt(0) === (first.values[0] ?? "").charCodeAt(0) + 1;
  const isMenu = isNext && first.text.endsWith(")") && second.text.endsWith(")");
  return (
    areAlternatives(sentence, first, second) ||
    (isMenu && !/\b(?:so|but|not|wrong|thus|therefore|hence|because|since|as|while)\b/i.test(between))
  );
}

export const LABELS: Kind = { name: "choice", mentionsIn, areListed, takesFirst: true };

/** The letter of a target such as `B` or `(B)`. */
export function labelTarget(target: string): string[] | undefined {
  const letter = /^\(?([A-Za-z])[).]?$/.exec(target)?.[1];
  return letter ? [letter.toUpperCase()] : undefined;
}
