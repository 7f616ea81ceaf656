import { Doubt, quote } from "./doubt.js";
import { type Argument } from "./usage.js";

export interface ParsedArguments {
  /** The names of the options given, such as `-n` and `--count`. */
  options: Set<string>;
  /** The values given to each option. */
  values: Map<string, string[]>;
  operands: Argument[];
  /** Options and their values that follow an operand. BSD programs take these for more operands. */
  late: Argument[];
}

/**
 * Splits arguments by a list of the options known to be harmless, and doubts any other.
 * In the list, `-n=` takes a value, `-U?` may have one attached, and `-#` stands for a count such as `-5`.
 * A long option may always have `=value` attached.
 */
export function parseArguments(
  args: readonly Argument[],
  harmless: string,
  optionsStand: "anywhere" | "before operands" = "anywhere",
): ParsedArguments {
  const known = new Set(harmless.split(/\s+/));
  const parsed: ParsedArguments = { options: new Set(), values: new Map(), operands: [], late: [] };
  const rest = args.values();
  let optionsEnded = false;
  for (const arg of rest) {
    if (optionsEnded || !/^-./s.test(arg.text)) {
      parsed.operands.push(arg);
      optionsEnded ||= optionsStand === "before operands";
      continue;
    }
    if (parsed.operands.length > 0) parsed.late.push(arg);
    optionsEnded = arg.text === "--";
    const valued = optionsEnded ? undefined : readOption(arg.text, known, parsed.options);
    if (!valued) continue;
    let { value } = valued;
    if (value === undefined) {
      const next: Argument | undefined = rest.next().value;
      const mayHaveDash = /^(-e|--regexp)$/.test(valued.name) && parsed.operands.length === 0;
      if (!next || next.globbed || (/^-\D/.test(next.text) && !mayHaveDash)) {
        throw new Doubt(`${quote(arg.text)} has no plain value`);
      }
      if (parsed.operands.length > 0) parsed.late.push(next);
      value = next.text;
    }
    parsed.values.set(valued.name, [...(parsed.values.get(valued.name) ?? []), value]);
  }
  return parsed;
}

/** Notes the options in a word. Gives the one that has a value, which is undefined if it is the next word. */
function readOption(
  word: string,
  known: Set<string>,
  found: Set<string>,
): { name: string; value?: string } | undefined {
  if (/^-\d+$/.test(word) && known.has("-#")) return undefined;
  if (word.startsWith("--")) {
    const name = word.replace(/=.*/s, "");
    found.add(name);
    if (!known.has(name) && !known.has(`${name}=`)) throw unknownOption(name);
    if (name !== word) return { name, value: word.slice(name.length + 1) };
    return known.has(name) ? undefined : { name };
  }
  for (let index = 1; index < word.length; index++) {
    const name = `-${word[index]}`;
    const value = word.slice(index + 1);
    found.add(name);
    if (known.has(`${name}=`)) return value ? { name, value } : { name };
    if (known.has(`${name}?`)) return { name, value };
    if (!known.has(name)) throw unknownOption(name);
  }
  return undefined;
}

export function unknownOption(name: string): Doubt {
  return new Doubt(`the option ${quote(name)} is not known to be harmless`);
}

export function hasAny(parsed: ParsedArguments, ...options: string[]): boolean {
  return options.some((option) => parsed.options.has(option));
}

export function valuesOf(parsed: ParsedArguments, ...options: string[]): string[] {
  return options.flatMap((option) => parsed.values.get(option) ?? []);
}

/** Go's tools spell long options with one dash. */
export function withLongOptions(args: readonly Argument[]): Argument[] {
  return args.map((arg) => ({ ...arg, text: arg.text.replace(/^-(?=[a-z])/i, "--") }));
}
