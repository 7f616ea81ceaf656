import { basename, dirname, resolve } from "node:path";
import type { Policy, Refusal } from "../access.js";
import { refuseOutsideCopy } from "../copy.js";
import { entryAt, isInside, locate, realPath } from "../paths.js";
import type { ShellEffects } from "./effects.js";
import { expandGlob, STAR } from "./glob.js";
import { UNKNOWN, withHome } from "./loose-words.js";
import type { Read } from "./usage.js";

const MAX_FOLDERS = 32;

/** Commands that are taken to change every file that they name. */
const CHANGES_FILES =
  /^(chgrp|chmod|chown|dd|ed|gzip|ln|mkdir|mv|patch|rm|rmdir|shred|tee|touch|truncate|unlink|git (checkout|mv|restore|rm)) |^(sed|perl|ruby|awk) (.* )?-\w*i| --(fix|in-place|write)\b/;
/** These change only the last. */
const COPIES_FILES = /^(cp|install|rsync|scp) /;
/** Commands that are taken to read all under the folders that they name. */
const READS_FOLDERS = /^(ack|ag|cp|rg|rsync|tar|zip) |^[ef]?grep (.* )?(-\w*[rR]|--(dereference-)?recursive)/;
const OUTPUT_OPTION = /^(-o|--out(put|file|-?dir)?)(=|$)/i;

/** The files that a line is known to use and, if it is not fully understood, those that its words may name. */
export function filesNamedBy(
  { reads, writes, doubts, scan }: ShellEffects,
  cwd: string,
): { reads: Read[]; writes: string[] } {
  if (doubts.length === 0) return { reads, writes };
  const folders = foldersVisited(scan.commands, cwd);
  const pathsOf = (word: string): string[] => folders.flatMap((folder) => pathsIn(word, folder));
  const named = {
    reads: [...reads, ...scan.inputs.flatMap(pathsOf).map((path): Read => ({ path, reach: "path" }))],
    writes: [...writes, ...scan.outputs.filter((target) => !/^\/dev\/(null|std)/.test(target)).flatMap(pathsOf)],
  };
  for (const [program = "", ...args] of scan.commands) {
    const text = [basename(program), ...args].join(" ");
    if (/^(echo|printf) /.test(text)) continue;
    const reach = READS_FOLDERS.test(text) ? "tree" : "path";
    const changesAll = CHANGES_FILES.test(text);
    const copies = COPIES_FILES.test(text);
    args.forEach((arg, index) => {
      const previous = args[index - 1]?.includes("=") ? "" : (args[index - 1] ?? "");
      const isOutput = OUTPUT_OPTION.test(arg) || OUTPUT_OPTION.test(previous);
      const paths = valuesIn(arg).flatMap(pathsOf);
      if (changesAll || (isOutput && !/^(find|grep) /.test(text)) || (copies && index === args.length - 1))
        named.writes.push(...paths);
      // Most words are no paths at all, such as `build` in `npm run build`.
      named.reads.push(...paths.filter((path) => entryAt(path)).map((path): Read => ({ path, reach })));
    });
  }
  return named;
}

/** Refuses a line that names the user's checkout, or that may write to another agent's copy. */
export function refuseLineOutsideCopy(effects: ShellEffects, policy: Policy): Refusal | undefined {
  const { reads, writes } = filesNamedBy(effects, policy.cwd);
  const understood = effects.doubts.length === 0;
  const isSaved = (path: string): boolean => policy.savedDirs.some((saved) => isInside(saved, path));
  // An unknown program may write to whatever it is given, even inside the text of a script.
  const mentioned = understood ? [] : [...reads.map(({ path }) => resolve(path)), ...rootsIn(effects.line, policy)];
  for (const path of [...writes, ...mentioned.filter((each) => !isSaved(each))]) {
    const refusal = refuseOutsideCopy(path, "write", policy);
    if (refusal) return refusal;
  }
  return reads.map(({ path }) => refuseOutsideCopy(path, "read", policy)).find(Boolean);
}

function rootsIn(line: string, { copy }: Policy): string[] {
  return (copy ? [copy.mainRoot, dirname(copy.root)] : []).flatMap((root) =>
    line
      .split(root)
      .slice(1)
      .map((after) => root + (/^[^\s"'`;|&<>(),:]*/.exec(after)?.[0] ?? ""))
      .filter(isUsable),
  );
}

/** The word, and the value in `--file=x`, `if=x`, `-fx`, `@x` or `HEAD:x`. */
function valuesIn(arg: string): string[] {
  const values = [arg.startsWith("-") ? "" : arg, /[=:]@?(.*)|^@(.*)|^-\w([./~].*)/s.exec(arg)?.slice(1).join("")];
  return values.filter((value): value is string => Boolean(value));
}

function pathsIn(word: string, folder: string): string[] {
  if (word.startsWith(UNKNOWN) || word.includes("\n")) return [];
  // Of `logs/$name`, the folder at least is known.
  const known = withHome(word.includes(UNKNOWN) ? word.slice(0, word.indexOf(UNKNOWN)).replace(/[^/]*$/, "") : word);
  const matches = known.includes(STAR) ? expandGlob(known, folder) : [known];
  return matches
    .filter(Boolean)
    .map((match) => locate(folder, match))
    .filter(isUsable);
}

/** False for a word that is too long for a path, say. The command could not open it either. */
function isUsable(path: string): boolean {
  try {
    realPath(path);
    return true;
  } catch {
    return false;
  }
}

function foldersVisited(commands: readonly string[][], cwd: string): string[] {
  const folders = new Set([cwd]);
  for (const [name, ...args] of commands) {
    const isMove = name === "cd" || name === "pushd";
    const target = isMove ? (args.at(-1) ?? "~") : args.includes("-C") ? args[args.indexOf("-C") + 1] : undefined;
    const reached = target ? [...folders].flatMap((folder) => pathsIn(target, folder)) : [];
    for (const path of reached) if (folders.size < MAX_FOLDERS && entryAt(path)) folders.add(resolve(path));
  }
  return [...folders];
}
