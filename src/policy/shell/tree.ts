import { type Dirent, readdirSync } from "node:fs";
import { codeOf } from "../../base/errors.js";
import { isFolder, realPath } from "../paths.js";
import { matchesWildcard } from "../wildcard.js";
import type { Read } from "./usage.js";

export const MAX_ENTRIES = 200_000;

/** Folders that package managers fill. What looks like a secret in them is some package's sample. */
export const INSTALLED = ["node_modules", "site-packages", "__pycache__"];

export const TOO_LARGE = Symbol("too large to look through");

type Inspect<Finding> = (path: string, isLink: boolean, isFolder: boolean) => Finding | undefined;

/** The first finding among the files that a command reaches under a folder, nearest first. */
export function findInTree<Finding>(read: Read, inspect: Inspect<Finding>): Finding | typeof TOO_LARGE | undefined {
  const { path, reach, picked, only, skipped, followsLinks } = read;
  if (reach === "path" || !isFolder(path)) return undefined;
  const root = realPath(path).replace(/\/$/, "");
  if (picked) {
    for (const name of picked()) {
      const finding = inspect(`${root}/${name}`, false, false);
      if (finding) return finding;
    }
    return undefined;
  }
  const folders = new Set([root]);
  let entryCount = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(`${folder}/`)) {
      if (++entryCount > MAX_ENTRIES) return TOO_LARGE;
      const { name } = entry;
      if (entry.isDirectory() && skipped?.includes(name)) continue;
      const isFollowed = followsLinks && entry.isSymbolicLink();
      const isReached = isFollowed || (only?.some((pattern) => matchesWildcard(name, pattern)) ?? true);
      const finding = isReached ? inspect(`${folder}/${name}`, entry.isSymbolicLink(), entry.isDirectory()) : undefined;
      if (finding) return finding;
      if (entry.isDirectory()) folders.add(`${folder}/${name}`);
      else if (isFollowed && isFolder(`${folder}/${name}`)) folders.add(realPath(`${folder}/${name}`));
    }
  }
  return undefined;
}

/** The command can no more enter a closed folder than we can. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (codeOf(error) === "EACCES" || codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}
