import { execFile } from "node:child_process";
import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.js";
import { withTimeLimit } from "../../base/time-limit.js";
import { isFolder, realPath } from "../paths.js";
import { matchesWildcard } from "../wildcard.js";
import type { Read } from "./usage.js";

const MAX_ENTRIES = 20_000;
const GIT_TIMEOUT_MS = 10_000;

export const TOO_LARGE = Symbol("too large to look through");

type Inspect<Finding> = (path: string, isLink: boolean) => Finding | undefined;

/** The first finding among the files that a command reaches under a folder. */
export async function findInTree<Finding>(
  read: Read,
  inspect: Inspect<Finding>,
): Promise<Finding | typeof TOO_LARGE | undefined> {
  if (read.reach === "path" || !isFolder(read.path)) return undefined;
  const root = realPath(read.path);
  if (read.reach !== "tracked") return findUnder(root, read, inspect);
  const names = await trackedFiles(root);
  if (!names || names.length > MAX_ENTRIES) return TOO_LARGE;
  for (const name of names) {
    const finding = inspect(join(root, name), false);
    if (finding) return finding;
  }
  return undefined;
}

function findUnder<Finding>(
  root: string,
  { only, skipped }: Read,
  inspect: Inspect<Finding>,
): Finding | typeof TOO_LARGE | undefined {
  const folders = [root];
  let entryCount = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (++entryCount > MAX_ENTRIES) return TOO_LARGE;
      const { name } = entry;
      if (entry.isDirectory() && skipped?.includes(name)) continue;
      const path = join(folder, name);
      const isReached = only?.some((pattern) => matchesWildcard(name, pattern)) ?? true;
      const finding = isReached ? inspect(path, entry.isSymbolicLink()) : undefined;
      if (finding) return finding;
      if (entry.isDirectory() && name !== ".git") folders.push(path);
    }
  }
  return undefined;
}

/** The command can no more enter a closed folder than we can. */
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (codeOf(error) === "EACCES" || codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** Nothing if git cannot say. */
async function trackedFiles(folder: string): Promise<string[] | undefined> {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  const options = { cwd: folder, env, maxBuffer: MAX_ENTRIES * 256 };
  try {
    const { stdout } = await withTimeLimit(GIT_TIMEOUT_MS, (signal) =>
      promisify(execFile)("git", ["-c", "core.fsmonitor=", "ls-files", "-z"], { ...options, signal }),
    );
    return stdout.split("\0").filter(Boolean);
  } catch {
    return undefined;
  }
}
