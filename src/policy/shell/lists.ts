import { relative } from "node:path";
import { isFolder, locate, realPath } from "../paths.js";
import { Doubt, quote } from "./doubt.js";
import { parseArguments, hasAny } from "./options.js";
import { findInTree, TOO_LARGE } from "./tree.js";
import {
  ANY,
  type Argument,
  type Describe,
  type Read,
  type Setting,
  together,
  type Usage,
  type Value,
} from "./usage.js";

const MAX_NAMES = 20_000;
const XARGS_OPTIONS = "-0 -r -t -I= -L= -P= -d= -n= --max-args= --max-procs= --no-run-if-empty --null";

/** What a name must not hold, by how the list is cut into words. A dash would make it an option. */
const UNSAFE = { words: /^-|[\s'"\\*?[]/, lines: /^[-\s]|[\n'"\\]|\s$/, whole: /^-|\n/ };

/** A list of paths, to which those that the line has yet to write may be added by the time it is made. */
export function listOf(names: () => string[], { folder, written }: Setting): Value {
  const count = written.length;
  let all: string[] | undefined;
  const fresh = (): string[] => written.slice(0, count).map((path) => relative(folder, path) || ".");
  return { kind: "names", names: () => (all ??= [...new Set([...names(), ...fresh()])]) };
}

/** The files that these reads reach, as a search would print them. */
export function namesReached(reads: readonly Read[], folder: string): string[] {
  return reads.flatMap((read) => {
    const path = locate(folder, read.path);
    if (!isFolder(path)) return [read.path];
    const names: string[] = [];
    const start = realPath(path).length;
    const note = (file: string, isLink: boolean, isInner: boolean): undefined => {
      if (!isLink && !isInner) names.push(read.path.replace(/\/$/, "") + file.slice(start));
    };
    if (findInTree({ ...read, path }, note) === TOO_LARGE) throw tooMany();
    return names;
  });
}

/** The arguments that a list may become. It is never empty, so that a command is judged as one that gets files. */
export function argumentsFrom(names: readonly string[], cut: keyof typeof UNSAFE): Argument[] {
  if (names.length > MAX_NAMES) throw tooMany();
  const unsafe = names.find((name) => UNSAFE[cut].test(name));
  if (unsafe !== undefined) throw new Doubt(`the name ${quote(unsafe)} would not be passed on as it is`);
  return (names.length > 0 ? names : [ANY]).map((text) => ({ text, globbed: true }));
}

export function tooMany(): Doubt {
  return new Doubt("it may pass on too many files to check (name a smaller folder, or leave out dependencies)");
}

/** A command that is run once for each name, with the name in place of `mark`. */
export function runForEach(
  command: readonly Argument[],
  mark: string,
  names: readonly Argument[],
  setting: Setting,
): Usage {
  const filled = (name: string): Argument[] =>
    command.map((arg) => ({ ...arg, text: arg.text.replaceAll(mark, () => name) }));
  return together(names.map(({ text }) => setting.describe(filled(text), { ...setting, input: undefined })));
}

export const xargs: Describe = (args, setting) => {
  const parsed = parseArguments(args, XARGS_OPTIONS, "before operands");
  const command = parsed.operands.length > 0 ? parsed.operands : [{ text: "echo", globbed: false }];
  const [mark, ...otherMarks] = parsed.values.get("-I") ?? [];
  if (command[0]?.text === "echo" && mark === undefined) return {};
  const { input } = setting;
  const delimiters = parsed.values.get("-d") ?? [];
  const isOdd =
    delimiters.some((each) => each !== "\\n") || otherMarks.length > 0 || (mark && hasAny(parsed, "-n", "-L"));
  if (input?.kind !== "names" || isOdd) {
    throw new Doubt(`what \`xargs\` gives to ${quote(command[0]?.text ?? "")} is not known until it runs`);
  }
  const cut = hasAny(parsed, "-0", "--null", "-d") ? "whole" : mark ? "lines" : "words";
  const names = argumentsFrom(input.names(), cut);
  if (mark) return runForEach(command, mark, names, setting);
  const inner = { ...setting, input: undefined };
  const usage = setting.describe([...command, ...names], inner);
  if (hasAny(parsed, "-r", "--no-run-if-empty")) return usage;
  return {
    ...together([usage, setting.describe(command, inner)]),
    prints: usage.prints?.kind === "names" ? usage.prints : undefined,
  };
};
