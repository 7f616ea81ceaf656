import { createHash, type Hash } from "node:crypto";
import { lstatSync, realpathSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import type { Change, Entry } from "../transcript/workspace-records.js";
import { MAX_SAVED_FILE_BYTES } from "../policy/undo-limits.js";
import { type BytePath, withoutEndSlash } from "./byte-paths.js";

export const LINK = "120000";
export const FOLDER = "040000";
export const EXECUTABLE = "100755";
const PLAIN = "100644";

/** A larger file is listed when it changes, but is not saved. */
export const MAX_SAVED_BYTES = MAX_SAVED_FILE_BYTES;
/** A file can change again within one tick of its file system's clock, and look the same. */
export const TICK_MS = 2000;

export function gitModeOf(stats: Stats): string | undefined {
  if (stats.isSymbolicLink()) return LINK;
  if (stats.isFile()) return stats.mode & 0o100 ? EXECUTABLE : PLAIN;
  return undefined;
}

export function permissionsOf(stats: Stats): number | undefined {
  return stats.isSymbolicLink() ? undefined : stats.mode & 0o7777;
}

/** With the content added, this gives the id that git has for it. */
export function blobHash(objectFormat: string, size: number): Hash {
  return createHash(objectFormat).update(`blob ${size}\0`);
}

export function isFolderPath(path: BytePath): boolean {
  return path.endsWith("/");
}

/** Whether both sides are known well enough to be shown and taken back. */
export function isSaved({ path, before, after }: Change): boolean {
  return !isFolderPath(path) && before?.id !== "" && after?.id !== "";
}

export function sameContent(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.id === b?.id && (a?.mode === LINK) === (b?.mode === LINK);
}

/** Permissions count where both are known. */
export function sameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return (
    a?.id === b?.id && a?.mode === b?.mode && (a?.permissions ?? b?.permissions) === (b?.permissions ?? a?.permissions)
  );
}

export function bytesOf(path: BytePath): Buffer {
  return Buffer.from(path, "latin1");
}

/** Gives a function that says what is at an absolute path, following no link on the way. It remembers folders, so use it briefly. */
export function statter(): (path: BytePath) => Stats | undefined {
  const isReal = new Map<BytePath, boolean>();
  return (path) => {
    const folder = dirname(path);
    try {
      if (!isReal.has(folder)) isReal.set(folder, realpathSync.native(bytesOf(folder), "latin1") === folder);
      return isReal.get(folder) ? lstatSync(bytesOf(withoutEndSlash(path)), { throwIfNoEntry: false }) : undefined;
    } catch {
      return undefined;
    }
  };
}

/** The ids on both sides of these changes. */
export function idsOf(changes: readonly Change[]): string[] {
  return changes.flatMap(({ before, after }) => [before?.id, after?.id].flatMap((id) => id || []));
}
