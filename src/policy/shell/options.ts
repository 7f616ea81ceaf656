import { type Argument, Doubt, quote } from "./usage.js";

export interface ParsedArguments {
  /** The names of the options given, such as `-n` and `--count`. */
  options: Set<string>;
  /** The values given to each long option. */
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
export function parseArguments(args: readonly Argument[], harmless: string): ParsedArguments {
  const known = new Set(harmless.split(/\s+/));
  const parsed: ParsedArguments = { options: new Set(), values: new Map(), operands: [], late: [] };
  const rest = args.values();
  let optionsEnded = false;
  for (const arg of rest) {
    if (optionsEnded || !/^-./s.test(arg.text)) {
      parsed.operands.push(arg);
      continue;
    }
    const words = [arg];
    if (arg.text === "--") optionsEnded = true;
    else if (readOption(arg.text, known, parsed.options) === "needs a value") {
      const value: Argument | undefined = rest.next().value;
      if (!value || value.globbed || /^-\D/.test(value.text)) throw new Doubt(`${quote(arg.text)} has no plain value`);
      words.push(value);
    }
    const [, name, given = words[1]?.text] = /^(--[^=]+)(?:=(.*))?$/s.exec(arg.text) ?? [];
    if (name && given !== undefined) parsed.values.set(name, [...(parsed.values.get(name) ?? []), given]);
    if (parsed.operands.length > 0) parsed.late.push(...words);
  }
  return parsed;
}

function readOption(word: string, known: Set<string>, found: Set<string>): "complete" | "needs a value" {
  if (/^-\d+$/.test(word) && known.has("-#")) return "complete";
  if (word.startsWith("--")) {
    const name = word.replace(/=.*/s, "");
    found.add(name);
    if (known.has(name)) return "complete";
    if (known.has(`${name}=`)) return name === word ? "needs a value" : "complete";
    throw unknownOption(name);
  }
  for (let index = 1; index < word.length; index++) {
    const name = `-${word[index]}`;
    found.add(name);
    if (known.has(`${name}=`)) return index === word.length - 1 ? "needs a value" : "complete";
    if (known.has(`${name}?`)) break;
    if (!known.has(name)) throw unknownOption(name);
  }
  return "complete";
}

export function unknownOption(name: string): Doubt {
  return new Doubt(`the option ${quote(name)} is not known to be harmless`);
}

export function hasAny(parsed: ParsedArguments, ...options: string[]): boolean {
  return options.some((option) => parsed.options.has(option));
}
