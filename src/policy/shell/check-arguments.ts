import { Doubt, quote } from "./doubt.js";
import { hasAny, parseArguments, withLongOptions } from "./options.js";
import { MAKE, OPTION_VALUES, type RunnerCall } from "./runners.js";
import { textsOf } from "./usage.js";

/** Options that keep a check from changing files, from tests that the user does not want run, or in its own project. */
const RESTRAINT = /^(--(check|diff|list-different|noEmit|dry-run|directory|file)|-(C|m|short))(=|$)/;

/** Throws `Doubt` unless the call differs from the check's `own` only in what it checks and how it reports. */
export function requirePlainArguments(call: RunnerCall, own: RunnerCall, isInProject: (path: string) => boolean): void {
  const { runner } = call;
  const flags = runner.options.split(/\s+/);
  let rest = call.args.filter((arg) => arg !== "--");
  const ownOperands: string[] = [];
  // The check's own options may stay, each with the word after it.
  for (let index = 0; index < own.args.length; index++) {
    const [word = "", next = "-"] = own.args.slice(index);
    const isOption = word.startsWith("-") || (runner === MAKE && word.includes("="));
    if (!isOption) ownOperands.push(word);
    if (!isOption || word === "--") continue;
    const standsAlone =
      next.startsWith("-") ||
      word.includes("=") ||
      /^-j\d/.test(word) ||
      flags.includes(word) ||
      flags.includes(`-${word}`);
    const group = standsAlone ? [word] : [word, own.args[++index]];
    const at = rest.findIndex((_, start) => group.every((each, offset) => rest[start + offset] === each));
    if (at >= 0) rest = rest.toSpliced(at, group.length);
    else if (RESTRAINT.test(word) || (runner === MAKE && /^(-f|\w)/.test(word))) {
      throw new Doubt(`the check is run with ${quote(group.join(" "))}`);
    }
  }

  const given = rest.map((text) => ({ text, globbed: false }));
  const parsed = parseArguments(runner.hasOneDash ? withLongOptions(given) : given, runner.options);
  for (const [name, values] of parsed.values) {
    const form = runner.values?.[name] ?? OPTION_VALUES[name];
    const odd = values.find((value) => form && !(form.test(value) && isInProject(value)));
    if (odd !== undefined) throw new Doubt(`${quote(`${name} ${odd}`)} could make the check do something else`);
  }
  const operands = textsOf(parsed.operands);
  const isPlain = (word: string): boolean =>
    runner === MAKE
      ? /^\d+$/.test(word) && hasAny(parsed, "-j")
      : !/^[@+~]|[=;&|`$<>]|\/\//.test(word) && isInProject(word);
  const stray = operands.find((word) => !ownOperands.includes(word) && !isPlain(word));
  if (stray !== undefined) throw new Doubt(`${quote(stray)} is no part of the check`);
  if (runner === MAKE && ownOperands.length > 0 && !operands.some((word) => ownOperands.includes(word))) {
    throw new Doubt("it names no target of the check");
  }
}
