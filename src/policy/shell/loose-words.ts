import { homedir } from "node:os";
import type { Assignment, Word, WordPart } from "unbash";
import { STAR } from "./glob.js";
import { EXPANDS_IN_QUOTES, EXPANDS_UNQUOTED, withoutEscapes } from "./words.js";

/** Stands for text that is not known until the line runs, and may be any number of words. */
export const UNKNOWN = "\u0001";

const MAX_ALTERNATIVES = 64;

/** What a word may become, as far as its text tells: globs turn into `STAR`, and other expansions into `UNKNOWN`. */
export function looseWords(word: Word | Assignment): string[] {
  if (word.type === "Assignment") {
    return [`${word.name}=${word.value.type === "Word" ? looseWords(word.value).join(" ") : UNKNOWN}`];
  }
  let words = [""];
  for (const choices of word.parts?.map(choicesOf) ?? [[literal(word, EXPANDS_UNQUOTED)]]) {
    words = words.flatMap((start) => choices.map((choice) => start + choice));
    if (words.length > MAX_ALTERNATIVES) return [UNKNOWN];
  }
  return words;
}

export function isKnown(word: string): boolean {
  return !word.includes(UNKNOWN) && !word.includes(STAR);
}

/** The word for people to read. */
export function shown(word: string): string {
  return word.replaceAll(STAR, "*").replaceAll(UNKNOWN, "…");
}

export function withHome(word: string): string {
  return word.replace(/^~(?=\/|$)/, () => homedir());
}

function choicesOf(part: WordPart): string[] {
  switch (part.type) {
    case "Literal":
      return [literal(part, EXPANDS_UNQUOTED)];
    case "SingleQuoted":
      return [part.value];
    case "AnsiCQuoted":
      return [isKnown(part.value) ? part.value : UNKNOWN];
    case "DoubleQuoted":
      return [
        part.parts
          .map((each) => (each.type === "Literal" ? literal(each, EXPANDS_IN_QUOTES) : choicesOf(each)[0]))
          .join(""),
      ];
    case "Glob":
      return [STAR];
    case "BraceExpansion":
      return /^\{[\w./-]*(,[\w./-]*)+\}$/.test(part.text) ? part.text.slice(1, -1).split(",") : [UNKNOWN];
    default:
      return [/^\$(HOME|\{HOME\})$/.test(part.text) ? homedir() : UNKNOWN];
  }
}

function literal({ text, value }: { text: string; value: string }, expands: RegExp): string {
  // A lone bracket is the test command, and `withHome` deals with a tilde.
  return text !== "[" && expands.test(withoutEscapes(text).replaceAll("~", "")) ? UNKNOWN : value;
}
