import type { Assignment, Redirection, Word, WordPart } from "unbash";
import { expandGlob, STAR } from "./glob.js";
import { type Argument, Doubt, quote, type Usage } from "./usage.js";

// The parser calls a few things literal that bash expands, such as `~`, so literal text gets a second look.
export const EXPANDS_IN_QUOTES = /`|\$[\w({[@*#?!$'"-]/;
export const EXPANDS_UNQUOTED = /[`$*?[]|(^|[=:])~|^[^{]*\{.*(,|\.\.)/s;
const PUBLIC_VARIABLE = /^\$\{?(\?|PWD|OLDPWD|HOME|PATH|USER|SHELL|LANG|TMPDIR)\}?$/;

/** The arguments that a word becomes in `folder`. Only quotes, escapes and `*` are resolved. */
export function expandWord(word: Word | Assignment, folder: string): Argument[] {
  const pattern = patternOf(word);
  const matches = pattern.includes(STAR) ? expandGlob(pattern, folder) : [];
  if (matches.length === 0) return [{ text: pattern.replaceAll(STAR, "*"), globbed: false }];
  if (matches.some((match) => match.startsWith("-"))) throw new Doubt(`${quote(word.text)} matches an option`);
  return matches.map((text) => ({ text, globbed: true }));
}

/** Whether the word is plain text but for variables that hold no secret. Only `echo` may be given one. */
export function isHarmlessToShow(word: Word | Assignment): boolean {
  const isHarmless = (part: WordPart, expands: RegExp): boolean => {
    if (part.type === "DoubleQuoted") return part.parts.every((child) => isHarmless(child, EXPANDS_IN_QUOTES));
    if (part.type === "SimpleExpansion" || part.type === "ParameterExpansion") return PUBLIC_VARIABLE.test(part.text);
    return part.type !== "Glob" && pieceOf(part, expands) !== undefined;
  };
  return word.type === "Word" && (word.parts?.every((part) => isHarmless(part, EXPANDS_UNQUOTED)) ?? false);
}

/** The text of a word that the shell does not expand. */
export function literalWord(word: Word | undefined): string {
  if (!word) throw new Doubt("it is incomplete");
  const text = patternOf(word);
  if (text.includes(STAR)) throw unresolved(word);
  return text;
}

export function describeRedirection(redirection: Redirection): Usage {
  const { descriptor } = redirection;
  if (descriptor?.type === "FileDescriptorVariable") throw new Doubt("a redirection sets a variable");
  if (redirection.type === "HereDoc") {
    // With a stranger delimiter, bash and the parser might not agree on where the text ends.
    if (!/^(['"]?)[\w-]+\1$/.test(redirection.delimiter?.text ?? ""))
      throw new Doubt("a delimiter is not a plain word");
    const expands = !redirection.delimiter?.quoted && /[$`\\]/.test(redirection.body.text);
    if (expands || !redirection.closing) throw new Doubt("a here-document is unclosed or holds expansions");
    return {};
  }
  const target = literalWord(redirection.target);
  switch (redirection.operator) {
    case "<<<":
      return {};
    case "<":
      return target === "/dev/null" ? {} : { reads: [{ path: target, reach: "path" }] };
    case ">":
    case ">>":
    case ">|":
    case "&>":
    case "&>>":
      return target === "/dev/null" ? {} : { writes: [target] };
    default:
      if (redirection.operator === ">&" && /^[12]$/.test(target)) return {};
      throw new Doubt(`the redirection ${quote(redirection.operator + target)} is not a plain one`);
  }
}

export function replacesInput({ operator, descriptor }: Redirection): boolean {
  return operator.startsWith("<") || (descriptor?.type === "FileDescriptor" && descriptor.value === 0);
}

function patternOf(word: Word | Assignment): string {
  if (word.type === "Assignment") throw unresolved(word);
  const pieces = word.parts
    ? word.parts.map((part) => pieceOf(part, EXPANDS_UNQUOTED))
    : [plain(word, EXPANDS_UNQUOTED)];
  if (pieces.includes(undefined)) throw unresolved(word);
  return pieces.join("");
}

function pieceOf(part: WordPart, expands: RegExp): string | undefined {
  switch (part.type) {
    case "Literal":
      return plain(part, expands);
    case "SingleQuoted":
      return part.value;
    case "DoubleQuoted": {
      const pieces = part.parts.map((child) => pieceOf(child, EXPANDS_IN_QUOTES));
      return pieces.includes(undefined) ? undefined : pieces.join("");
    }
    case "Glob":
      return part.kind === "star" ? STAR : undefined;
    default:
      return undefined;
  }
}

function plain({ text, value }: { text: string; value: string }, expands: RegExp): string | undefined {
  return expands.test(withoutEscapes(text)) ? undefined : value;
}

/** A backslash and a newline vanish, which can join `$` to `(`. Any other escape leaves an inert character. */
export function withoutEscapes(text: string): string {
  return text.replace(/\\(.)/gs, (_escape, character) => (character === "\n" ? "" : "%"));
}

function unresolved(word: { text: string }): Doubt {
  return new Doubt(`the value of ${quote(word.text)} is not known until it runs`);
}
