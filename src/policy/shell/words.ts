import type { Assignment, ParameterExpansionPart, Redirection, SyntaxNode, Word, WordPart } from "unbash";
import { matchesPieces } from "../wildcard.js";
import { Doubt, quote } from "./doubt.js";
import { expandGlob, STAR } from "./glob.js";
import { argumentsFrom } from "./lists.js";
import { ANY, type Argument, type Usage, type Value } from "./usage.js";

// The parser calls a few things literal that bash expands, such as `~`, so literal text gets a second look.
export const EXPANDS_IN_QUOTES = /`|\$[\w({[@*#?!$'"-]/;
export const EXPANDS_UNQUOTED = /[`$*?[]|(^|[=:])~|^[^{]*\{.*(,|\.\.)/s;
const PUBLIC_VARIABLE = /^(OLDPWD|HOME|PATH|USER|SHELL|LANG|TMPDIR|VIRTUAL_ENV|PYTHONPATH|GOPATH|NODE_ENV)$/;
const MAX_ALTERNATIVES = 64;
/** Stands for the white space at which bash splits an unquoted value. */
const BREAK = "\u0002";

/** What the words of a command are expanded with. */
export interface Scope {
  folder: string;
  /** Those that the line has set. */
  variables: ReadonlyMap<string, Value>;
  /** What each substitution prints. */
  printed: ReadonlyMap<SyntaxNode | undefined, Value>;
  /** `shown`: a value that is not known, but holds no secret, becomes `ANY`. `compared`: only if it is one word. */
  use?: "shown" | "compared" | undefined;
}

const NO_SCOPE: Scope = { folder: "", variables: new Map(), printed: new Map() };

/** The arguments that a word becomes. */
export function expandWord(word: Word | Assignment, scope: Scope): Argument[] {
  if (word.type === "Assignment") throw unresolved(word);
  const [part, ...others] = word.parts ?? [];
  if (part?.type === "ProcessSubstitution" && part.operator === "<" && others.length === 0) {
    return [{ text: "/dev/null", globbed: false }];
  }
  const list = part && others.length === 0 && scope.use !== "shown" ? valueOf(part, scope) : undefined;
  if (list?.kind === "names") return argumentsFrom(list.names(), "words");

  const isQuoted = !word.parts || word.parts.some(({ type }) => type.endsWith("Quoted"));
  const patterns = patternsOf(word, scope).flatMap((pattern) => {
    if (!pattern.includes(BREAK)) return pattern || isQuoted ? [pattern] : [];
    if (isQuoted) throw unresolved(word);
    return pattern.split(BREAK).filter(Boolean);
  });
  return patterns.flatMap((pattern): Argument[] => {
    const matches = pattern.includes(STAR) ? expandGlob(pattern, scope.folder) : [];
    if (matches.length === 0) return [{ text: pattern.replaceAll(STAR, "*"), globbed: false }];
    if (matches.some((match) => match.startsWith("-"))) throw new Doubt(`${quote(word.text)} matches an option`);
    return matches.map((text) => ({ text, globbed: true }));
  });
}

/** What a variable holds once it is given this word. */
export function assignedValue(word: Word, scope: Scope): Value {
  const [outer, ...others] = word.parts ?? [];
  const part = outer?.type === "DoubleQuoted" && outer.parts.length === 1 ? outer.parts[0] : outer;
  const whole = part && others.length === 0 ? valueOf(part, scope) : undefined;
  if (whole) return whole;
  const pieces = word.parts?.map((each) => pieceOf(each, true, { ...scope, use: "shown" })) ?? [
    plain(word, EXPANDS_UNQUOTED),
  ];
  const text = pieces.join("");
  if (pieces.includes(undefined) || withoutEscapes(word.text).includes("~")) throw unresolved(word);
  return text.includes(ANY) ? { kind: "unknown" } : { kind: "text", text: text.replaceAll(STAR, "*") };
}

/** The text of a word that is exactly one, whatever files there are. */
export function literalWord(word: Word | undefined, scope = NO_SCOPE): string {
  if (!word) throw new Doubt("it is incomplete");
  const [text, ...others] = patternsOf(word, scope);
  if (text === undefined || others.length > 0 || text.includes(STAR) || text.includes(BREAK)) throw unresolved(word);
  return text;
}

/** The files that a redirection opens. What it `prints` is the command's input. */
export function describeRedirection(redirection: Redirection, scope: Scope): Usage {
  const { descriptor } = redirection;
  if (descriptor?.type === "FileDescriptorVariable") throw new Doubt("a redirection sets a variable");
  if (redirection.type === "HereDoc") {
    // With a stranger delimiter, bash and the parser might not agree on where the text ends.
    if (!/^(['"]?)[\w-]+\1$/.test(redirection.delimiter?.text ?? ""))
      throw new Doubt("a delimiter is not a plain word");
    const expands = !redirection.delimiter?.quoted && /[$`\\]/.test(redirection.body.text);
    if (expands || !redirection.closing)
      throw new Doubt("a here-document is unclosed or holds expansions (put its delimiter in quotes)");
    return { prints: redirection.operator === "<<" ? { kind: "text", text: redirection.body.text } : undefined };
  }
  const [source, ...others] = redirection.target?.parts ?? [];
  if (redirection.operator === "<" && source?.type === "ProcessSubstitution" && others.length === 0) {
    return { prints: scope.printed.get(source.script) };
  }
  const target = literalWord(redirection.target, redirection.operator === "<<<" ? { ...scope, use: "shown" } : scope);
  switch (redirection.operator) {
    case "<<<":
      return {};
    case "<":
      return { reads: [{ path: target, reach: "path" }] };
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
  return descriptor?.type === "FileDescriptor" ? descriptor.value === 0 : operator.startsWith("<");
}

function patternsOf(word: Word, scope: Scope): string[] {
  let patterns = [""];
  for (const part of word.parts ?? [undefined]) {
    const hasChoices = part?.type === "BraceExpansion" && /^\{[\w.*/-]*(,[\w.*/-]*)+\}$/.test(part.text);
    const choices = hasChoices
      ? part.text.slice(1, -1).replaceAll("*", STAR).split(",")
      : [part ? pieceOf(part, false, scope) : plain(word, EXPANDS_UNQUOTED)];
    if (choices.includes(undefined) || patterns.length > MAX_ALTERNATIVES) throw unresolved(word);
    patterns = patterns.flatMap((start) => choices.map((choice) => start + choice));
  }
  return patterns;
}

function pieceOf(part: WordPart, isQuoted: boolean, scope: Scope): string | undefined {
  switch (part.type) {
    case "Literal":
      return plain(part, isQuoted ? EXPANDS_IN_QUOTES : EXPANDS_UNQUOTED);
    case "SingleQuoted":
      return part.value;
    case "AnsiCQuoted":
      return /^\$'([^\\]|\\[nrt\\])*'$/.test(part.text) ? part.value : undefined;
    case "DoubleQuoted": {
      const pieces = part.parts.map((child) => pieceOf(child, true, scope));
      return pieces.includes(undefined) ? undefined : pieces.join("");
    }
    case "Glob":
      return part.kind === "star" ? STAR : undefined;
    default: {
      const value = valueOf(part, scope);
      if (value?.kind === "text") {
        if (isQuoted) return value.text;
        return /[?[\\]/.test(value.text) ? undefined : value.text.replaceAll("*", STAR).replace(/[ \t\n]+/g, BREAK);
      }
      const isOneWord = isQuoted || value?.kind === "number";
      return value && (scope.use === "shown" || (scope.use === "compared" && isOneWord)) ? ANY : undefined;
    }
  }
}

/** Nothing if the value is not the line's own, and so may be a secret. */
function valueOf(part: WordPart, scope: Scope): Value | undefined {
  if (part.type === "CommandExpansion") return part.script && scope.printed.get(part.script);
  if (part.type === "SimpleExpansion") return variable(part.text.slice(1), scope);
  if (part.type !== "ParameterExpansion" || part.prefix) return undefined;
  if (part.index) return /^\$\{PIPESTATUS\[\d\]\}$/.test(part.text) ? { kind: "number" } : undefined;
  const value = variable(part.parameter, scope);
  if (!value || !part.operation) return value;
  const text = altered(value.kind === "text" ? value.text : "", part.operation);
  return text === undefined ? undefined : value.kind === "text" ? { kind: "text", text } : { kind: "unknown" };
}

function variable(name: string, { folder, variables }: Scope): Value | undefined {
  if (name === "?") return { kind: "number" };
  if (name === "PWD" && folder) return { kind: "text", text: folder };
  return PUBLIC_VARIABLE.test(name) ? { kind: "unknown" } : variables.get(name);
}

/** `${name%.js}`, `${name##*\/}` and `${name/old/new}`, if their patterns are plain. */
function altered(text: string, operation: NonNullable<ParameterExpansionPart["operation"]>): string | undefined {
  if (operation.type === "Replace") {
    const [from, to] = [operation.pattern.text, operation.replacement.text];
    if (!/^[\w.-]+ [\w.-]*$/.test(`${from} ${to}`) || !/^\/\/?$/.test(operation.operator)) return undefined;
    return operation.operator === "/" ? text.replace(from, to) : text.replaceAll(from, to);
  }
  if (operation.type !== "Remove" || !/^[\w./*-]+$/.test(operation.operand.text)) return undefined;
  const pieces = operation.operand.text.split("*");
  const fromStart = operation.operator.startsWith("#");
  const lengths = Array.from({ length: text.length + 1 }, (_, length) => length);
  if (operation.operator.length === 2) lengths.reverse();
  const cut =
    lengths.find((length) =>
      matchesPieces(fromStart ? text.slice(0, length) : text.slice(text.length - length), pieces),
    ) ?? 0;
  return fromStart ? text.slice(cut) : text.slice(0, text.length - cut);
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
