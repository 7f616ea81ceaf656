// The user's files that git does not have, and that a scan of the repository would not save for `undo`.
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Policy } from "../access.js";
import { isGuardedName } from "../files.js";
import { allowsPath } from "../path-rules.js";
import { entryAt, isInside, topOf } from "../paths.js";
import { rulesFor } from "../rules.js";
import { MAX_SAVED_ENTRIES, MAX_SAVED_FILE_BYTES, MAX_UNTRACKED_BYTES, MAX_UNTRACKED_FILES } from "../undo-limits.js";
import { isCache, isDisposable } from "./losses.js";
import type { Probe } from "./probe.js";
import { entriesOf } from "./tree.js";

/** Each is a mount, and all of them must fit on a command line. */
const MAX_READ_ONLY = 200;
/** What builds and tests write again on every run. */
const PRODUCT =
  /^(_?build|dist|target|obj|coverage|htmlcov|\.?venv|\.(cache|coverage|dart_tool|eslintcache|gradle|next|nox|nuxt|nyc_output|svelte-kit|tox|turbo))$|\.(a|class|egg-info|log|o|so|tsbuildinfo)$/;

interface Contents {
  root: string;
  /** A folder's path ends in a slash. */
  paths: string[];
  bytes: number;
}

/** Those that fit are to be saved, smallest first, and the rest are to be read-only. */
export async function unwatchedFiles(probe: Probe, policy: Policy): Promise<{ saved: string[]; readOnly: string[] }> {
  const own = isDisposable(policy) ? [] : await unwatchedIn(policy.cwd, probe);
  const runFolders = policy.savedDirs.map((folder) => dirname(folder));
  const roots = [...new Set([...own, ...policy.addedDirs])].filter(
    (path) => isUsers(path) && !runFolders.some((folder) => isInside(path, folder)),
  );
  const saved: string[] = [];
  const unsaved: string[] = [];
  let bytes = 0;
  for (const contents of roots.map(contentsOf).sort((a, b) => a.bytes - b.bytes)) {
    if (fits(saved.length + contents.paths.length, bytes + contents.bytes)) {
      saved.push(...contents.paths);
      bytes += contents.bytes;
    } else unsaved.push(contents.root);
  }

  // To add a folder, or to name it in a rule, is to say that programs may write there.
  const rules = rulesFor(policy.allow, "Edit").filter(({ scope }) => scope.kind === "path");
  let readOnly = unsaved.filter(
    (path) =>
      !policy.addedDirs.includes(path) &&
      !entryAt(path)?.isSymbolicLink() &&
      !allowsPath(rules, entryAt(path)?.isDirectory() ? join(path, "any") : path, policy),
  );
  while (readOnly.length > MAX_READ_ONLY) {
    const depth = readOnly.reduce((most, path) => Math.max(most, path.split("/").length), 0);
    readOnly = [...new Set(readOnly.map((path) => (path.split("/").length === depth ? dirname(path) : path)))];
  }
  return { saved, readOnly };
}

/** The run's folder keeps them, changed or not, so all together get the room of one file. */
function fits(entries: number, bytes: number): boolean {
  return entries <= MAX_SAVED_ENTRIES && bytes <= MAX_SAVED_FILE_BYTES;
}

/** Neither made by tools, nor guarded by the sandbox already. */
function isUsers(path: string): boolean {
  return !PRODUCT.test(basename(path)) && !isCache(basename(path), dirname(path)) && !isGuardedName(path);
}

async function unwatchedIn(cwd: string, probe: Probe): Promise<string[]> {
  const everything = (): string[] => entriesOf(cwd).map(({ name }) => join(cwd, name));
  if (!topOf(cwd)) return everything();
  const list = async (...options: string[]): Promise<string[]> => {
    const names = await probe.gitLater(cwd, ["ls-files", "-z", "--others", "--exclude-standard", ...options]);
    return names.split("\0").flatMap((name) => (name ? resolve(cwd, name) : []));
  };
  const [listed, untracked] = await Promise.all([list("--ignored", "--directory"), list()]);
  if (listed.some((path) => relative(cwd, path) === "")) return everything();
  // A folder with only ignored files is listed beside them.
  const all = new Set(listed);
  const ignored = listed.filter((path) => !all.has(dirname(path)));

  let bytes = 0;
  const leftOut = untracked.slice(0, MAX_UNTRACKED_FILES).filter((path) => {
    const entry = entryAt(path);
    // A folder here is a repository of its own.
    const isLeftOut = entry && (entry.isDirectory() || entry.size > MAX_SAVED_FILE_BYTES);
    if (!isLeftOut) bytes += entry?.size ?? 0;
    return isLeftOut;
  });
  const isTooMuch = untracked.length > MAX_UNTRACKED_FILES || bytes > MAX_UNTRACKED_BYTES;
  return [...ignored, ...(isTooMuch ? await list("--directory") : leftOut)];
}

/** It stops once they no longer fit. */
function contentsOf(root: string): Contents {
  const contents: Contents = { root, paths: [], bytes: 0 };
  const pending = [root];
  for (const path of pending) {
    const entry = entryAt(path);
    contents.paths.push(entry?.isDirectory() ? `${path}/` : path);
    if (!entry?.isDirectory()) contents.bytes += entry?.size ?? 0;
    if (!fits(contents.paths.length, contents.bytes)) break;
    for (const inner of entry?.isDirectory() ? entriesOf(path) : []) {
      const isSkipped = inner.isDirectory() && (inner.name === ".git" || isCache(inner.name, path));
      if (!isSkipped && pending.length <= MAX_SAVED_ENTRIES) pending.push(join(path, inner.name));
    }
  }
  return contents;
}
