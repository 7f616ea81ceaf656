import { basename, dirname, resolve } from "node:path";
import { attempt } from "../../base/errors.js";
import type { Policy, Refusal } from "../access.js";
import { refuseOutsideCopy } from "../copy.js";
import { entryAt, isInside, locate, realPath } from "../paths.js";
import type { ShellEffects } from "./effects.js";
import { expandGlob, STAR } from "./glob.js";
import { UNKNOWN, withHome } from "./loose-words.js";
import type { Read } from "./usage.js";

const MAX_FOLDERS = 32;
const MAX_GLOB_MATCHES = 20_000;

/** Commands that are taken to change every file that they name. */
const CHANGES_FILES =
  /^(chgrp|chmod|chown|dd|ed|gzip|ln|mkdir|mv|patch|rm|rmdir|shred|tee|touch|truncate|unlink|git (checkout|mv|restore|rm)) |^(sed|perl|ruby|awk) (.* )?-\w*i| --(fix|in-place|write)\b/;
/** These change only the last. */
const COPIES_FILES = /^(cp|install|rsync|scp) /;
/** Commands that are taken to read all under the folders that they name. */
const READS_FOLDERS = /^(ack|ag|cp|rg|rsync|tar|zip) |^[ef]?grep (.* )?(-\w*[rR]|--(dereference-)?recursive)/;
const OUTPUT_OPTION = /^(-o|--out(put|file|-?dir)?)(=|$)/i;

interface NamedFiles {
  reads: Read[];
  writes: string[];
}

/** The files that a line is known to use and, if it is not fully understood, those that its words may name. */
export function filesNamedBy(effects: ShellEffects, cwd: string): NamedFiles {
  const { reads, writes, doubts, frame, foldersOf, scan } = effects;
  if (doubts.length === 0) return effects;
  const anywhere = foldersVisited(scan.commands, [cwd]);
  const named: NamedFiles[] = [{ reads, writes }];
  for (const [node, { commands, inputs, outputs }] of scan.sightings) {
    const start = frame.doubts.length === 0 ? foldersOf.get(node) : undefined;
    // The path of a `cd` starts from where the shell was before it.
    const folders = start ? foldersVisited(commands[0]?.[0] === "cd" ? [] : commands, start) : anywhere;
    const pathsOf = (word: string): string[] => folders.flatMap((folder) => pathsIn(word, folder));
    named.push(...commands.map((words) => namedByCommand(words, pathsOf)), {
      reads: inputs.flatMap(pathsOf).map((path) => ({ path, reach: "path" })),
      writes: outputs.filter((target) => !/^\/dev\/(null|std)/.test(target)).flatMap(pathsOf),
    });
  }
  return { reads: named.flatMap((each) => each.reads), writes: named.flatMap((each) => each.writes) };
}

function namedByCommand([program = "", ...args]: readonly string[], pathsOf: (word: string) => string[]): NamedFiles {
  const named: NamedFiles = { reads: [], writes: [] };
  const text = [basename(program), ...args].join(" ");
  if (/^(echo|printf) /.test(text)) return named;
  const reach = READS_FOLDERS.test(text) ? "tree" : "path";
  const changesAll = CHANGES_FILES.test(text);
  const outputs = COPIES_FILES.test(text) ? args.slice(-1) : outputsAmong(text, args);
  const searchesHere =
    reach === "tree" && /^[ef]?grep /.test(text) && args.filter((arg) => !arg.startsWith("-")).length < 2;
  for (const arg of searchesHere ? ["."] : args) {
    const paths = valuesIn(arg).flatMap(pathsOf);
    if (changesAll || outputs.includes(arg)) named.writes.push(...paths);
    // Most words are no paths at all, such as `build` in `npm run build`.
    named.reads.push(...paths.filter((path) => entryAt(path)).map((path): Read => ({ path, reach })));
  }
  return named;
}

function outputsAmong(text: string, args: readonly string[]): string[] {
  if (/^(find|grep|rg) /.test(text)) return [];
  return args.flatMap((arg, index) =>
    OUTPUT_OPTION.test(arg) ? ((arg.includes("=") ? arg : args[index + 1]) ?? []) : [],
  );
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
  const matches = known.includes(STAR) ? expandGlob(known, folder, MAX_GLOB_MATCHES) : [known];
  return matches
    .filter(Boolean)
    .map((match) => locate(folder, match))
    .filter(isUsable);
}

/** False for a word that is too long for a path, say. The command could not open it either. */
function isUsable(path: string): boolean {
  return attempt(() => realPath(path)) !== undefined;
}

function foldersVisited(commands: readonly string[][], start: readonly string[]): string[] {
  const folders = new Set(start);
  for (const [name, ...args] of commands) {
    const isMove = name === "cd" || name === "pushd";
    const target = isMove ? (args.at(-1) ?? "~") : args.includes("-C") ? args[args.indexOf("-C") + 1] : undefined;
    const reached = target ? [...folders].flatMap((folder) => pathsIn(target, folder)) : [];
    for (const path of reached) if (folders.size < MAX_FOLDERS && entryAt(path)) folders.add(resolve(path));
  }
  return [...folders];
}
