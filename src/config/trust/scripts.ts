import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/errors.js";
import { isInside, realPath } from "../../policy/paths.js";
import { readBytes, statOf } from "../files/text-file.js";

const MAX_HASHED_BYTES = 16 * 2 ** 20;
const MAX_FOLDERS = 32;
const OUTPUT_REDIRECT = />>?\s*(?:"[^"]*"|'[^']*'|[^\s;&|()"'])+/g;
const WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>"'`])+/g;
/** What stands for a folder at the start of a path: a variable, or the end of a substitution. */
const FOLDER_PREFIX = /^.*(?:\$\w+|[})])(?=\/)/;
const INTERPRETER = /(^|\/)(\.|source|(ba|z|da)?sh|node|deno|bun|tsx|python[\d.]*|ruby|perl|php)$/;
/** Hooks read and write such files, and an edit to one is no change of code. */
const DATA_FILE = /\.(log|txt|md|json|jsonl|ndjson|csv|tsv|db|sqlite3?|lock|out)$/i;

/** A hash of each file in the project that the commands may run, by path. `folders` starts with the project's root.
 * With `onlyPrograms`, files that are merely passed to a program are left out. */
export function scriptsNamedBy(
  commands: readonly string[],
  folders: readonly string[],
  onlyPrograms = false,
): Record<string, string> {
  const scripts: Record<string, string> = {};
  for (const command of commands) {
    const bases = new Set(folders);
    let isInterpreted = false;
    for (const word of wordsOf(command)) {
      const relative = word.replace(FOLDER_PREFIX, "");
      const paths = [...bases].map((base) => join(base, relative));
      if (isInside(folders[0] as string, word)) paths.push(word);
      for (const path of paths) {
        const stats = statOf(path);
        // The command may change to this folder.
        if (stats?.isDirectory() && bases.size < MAX_FOLDERS) bases.add(path);
        const mayRun = isInterpreted || (onlyPrograms ? ((stats?.mode ?? 0) & 0o111) !== 0 : !DATA_FILE.test(path));
        if (stats?.isFile() && mayRun) scripts[realPath(path)] ??= hash(path, stats);
      }
      if (!word.startsWith("-")) isInterpreted = INTERPRETER.test(word);
    }
  }
  return scripts;
}

/** A quoted word may be one path with spaces, or a command line of its own, so it is given both ways. */
function wordsOf(command: string): string[] {
  return (command.replace(OUTPUT_REDIRECT, " ").match(WORD) ?? []).flatMap((written) => {
    const word = written.replace(/\\(.)|["']/g, "$1");
    return [...new Set([word, ...word.split(/[\s;&|=()`]+/)])].filter(Boolean);
  });
}

function hash(path: string, { size, mtimeMs }: Stats): string {
  const digest = attempt(() => createHash("sha256").update(readBytes(path, MAX_HASHED_BYTES) ?? ""));
  // A file may be too large to read at every start, or not readable.
  return digest?.digest("hex") ?? `${size}:${mtimeMs}`;
}
