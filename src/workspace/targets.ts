import { readdirSync } from "node:fs";
import { attempt } from "../base/errors.js";
import { MAX_SAVED_ENTRIES, MAX_SAVED_TOTAL_BYTES } from "../policy/undo-limits.js";
import { type BytePath, foldersAbove } from "./byte-paths.js";
import { bytesOf, MAX_SAVED_BYTES, statter } from "./entries.js";

/** Whether changing `targets` can change `path`: it is one of them, lies under one, or is a folder above one. */
export function reaches(targets: readonly BytePath[], path: BytePath): boolean {
  return targets.some(
    (target) => path === target || path.startsWith(`${target}/`) || (path.endsWith("/") && target.startsWith(path)),
  );
}

/** All that is at, under and above the absolute `targets`. A folder's path ends in a slash. Undefined if it is too much to save. */
export function pathsAround(targets: readonly BytePath[]): BytePath[] | undefined {
  const statOf = statter();
  const found = new Set(
    targets
      .flatMap(foldersAbove)
      .filter(Boolean)
      .map((folder) => `${folder}/`),
  );
  const toVisit = new Set(targets);
  let bytes = 0;
  for (const path of toVisit) {
    const stats = statOf(path);
    if (stats) found.add(stats.isDirectory() ? `${path}/` : path);
    if (stats?.isDirectory())
      for (const name of attempt(() => readdirSync(bytesOf(path), "latin1")) ?? []) toVisit.add(`${path}/${name}`);
    else if (stats && stats.size <= MAX_SAVED_BYTES) bytes += stats.size;
    if (toVisit.size > MAX_SAVED_ENTRIES || bytes > MAX_SAVED_TOTAL_BYTES) return undefined;
  }
  return [...found];
}
