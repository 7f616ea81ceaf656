import { git } from "./git.js";
import type { Invocation } from "./invocation.js";
import { READERS } from "./readers.js";
import { Doubt, quote, reading, type Setting, type Usage } from "./usage.js";
import { expandWord, isHarmlessToShow } from "./words.js";
import { WRITERS } from "./writers.js";

const PROGRAMS = new Map(Object.entries({ ...READERS, ...WRITERS, git }));

/** Not yarn, pnpm, cargo or go: a project's files choose which program those run. */
const VERSION_QUERY =
  /^((bash|gcc|git|java|jq|make|node|npm|perl|python3?|rg|ruby|tsc) --version|(node|npm) -v|python3? -V|command -v [\w.-]+)$/;

/** These only read, however many files they are given. */
const TAKES_FILE_LIST = new Set("cat egrep fgrep file grep head ls stat tail wc".split(" "));

/** The files that a command uses. Throws `Doubt` unless that is all it does. */
export function usageOf({ name, args, takesInput, setsVariable, text }: Invocation, setting: Setting): Usage {
  if (setsVariable) throw new Doubt("it sets a variable");
  if (!takesInput && VERSION_QUERY.test(text)) return {};
  const describe = PROGRAMS.get(name);
  if (!describe) throw new Doubt(`${quote(name)} is not known to be harmless`);
  const words = name === "echo" ? args.filter((word) => !isHarmlessToShow(word)) : args;
  const expanded = words.flatMap((word) => expandWord(word, setting.folder));
  const usage = describe(expanded, setting);
  // Even `echo` shows what a glob matched.
  const reads = [...reading(expanded.filter(({ globbed }) => globbed)), ...(usage.reads ?? [])];
  if (!takesInput) return { ...usage, reads };
  if (!setting.listed || !TAKES_FILE_LIST.has(name) || reads.some(({ reach }) => reach !== "path")) {
    throw new Doubt(`what \`xargs\` gives to ${quote(name)} is not known until it runs`);
  }
  return { reads: [...reads, ...setting.listed] };
}
