import { awk } from "./awk.js";
import { Doubt, quote } from "./doubt.js";
import { find } from "./find.js";
import { git } from "./git.js";
import type { Invocation } from "./invocation.js";
import { xargs } from "./lists.js";
import { perl } from "./perl.js";
import { READERS } from "./readers.js";
import { sed } from "./sed.js";
import { type Argument, type Describe, reading, type Setting, textsOf, together, type Usage } from "./usage.js";
import { expandWord, type Scope } from "./words.js";
import { WRITERS } from "./writers.js";

/** What other shells read otherwise than bash does. */
const BASH_ONLY = /&>|\$['"]|\[\[|\(\(|<\(|<<<|\{\S*,|\|&|\w\+=/;

const sh: Describe = ([option, script, ...values], { follow }) => {
  if (
    option?.text !== "-c" ||
    !script ||
    /^[-+]/.test(script.text) ||
    BASH_ONLY.test(script.text) ||
    [script, ...values].some(({ globbed }) => globbed)
  ) {
    throw new Doubt("what its shell is given to run is not checked");
  }
  return follow(script.text, textsOf(values));
};

const PROGRAMS = new Map(Object.entries({ ...READERS, ...WRITERS, awk, bash: sh, find, git, perl, sed, sh, xargs }));

/** Not yarn, pnpm, cargo or go: a project's files choose which program those run. */
const VERSION_QUERY =
  /^((awk|bash|gcc|git|grep|java|jq|make|node|npm|perl|pip3?|python3?|rg|ruby|sed|tsc) --version|(node|npm) -v|python3? -V|command -v( [\w.-]+)+)$/;

/** These may be given text that is not known, since they only show or compare it. */
const USES: Record<string, Scope["use"]> = {
  "[": "compared",
  basename: "shown",
  dirname: "shown",
  echo: "shown",
  printf: "shown",
  test: "compared",
};

export const IGNORES_INPUT = new Set([...Object.keys(USES), "true", "false", "git", "ls", "find", "pwd"]);

/** The files that a command uses, given its name and arguments. Throws `Doubt` unless that is all it does. */
export const describeCommand: Describe = ([program, ...args], setting) => {
  const describe = program && !program.globbed ? PROGRAMS.get(program.text) : undefined;
  if (!describe) throw new Doubt(`${quote(program?.text ?? "")} is not known to be harmless`);
  const usage = describe(args, setting);
  // Even `echo` shows what a glob matched.
  return { ...usage, reads: [...reading(args.filter(({ globbed }) => globbed)), ...(usage.reads ?? [])] };
};

/** `onExpanded` is told the arguments, if they are known, even when the program is not. */
export function usageOf(
  invocation: Invocation,
  scope: Scope,
  setting: Setting,
  onExpanded: (args: Argument[]) => void,
): Usage {
  const { name, args, xargsWords, variables, text } = invocation;
  if (!xargsWords && variables.length === 0 && (VERSION_QUERY.test(text) || invocation.exportsOnly)) return {};
  const use = Object.hasOwn(USES, name) && !xargsWords ? USES[name] : undefined;
  const lists = args.map((word) => expandWord(word, { ...scope, use }));
  const expanded = lists.flat();
  if (!xargsWords) onExpanded(expanded);
  if (variables.length > 0) throw new Doubt("it sets a variable");
  const words = [...(xargsWords ?? []), name].map((word) => ({ text: word, globbed: false }));
  const usage = describeCommand([...words, ...expanded], setting);

  // A list may turn out empty, and a search that is given no file searches the folder.
  const isList = (index: number): boolean =>
    /^[$`]/.test(args[index]?.text ?? "") && lists[index]?.[0]?.globbed === true;
  const rest = lists.filter((_, index) => !isList(index)).flat();
  if (rest.length === expanded.length || !/^(rg|[ef]?grep|git|find|xargs)$/.test(name)) return usage;
  return together([usage, describeCommand([...words, ...rest], setting)]);
}
