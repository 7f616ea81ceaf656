import { mkdirSync, rmdirSync } from "node:fs";
import { codeOf } from "../base/errors.js";
import type { Policy } from "../policy/access.js";
import { isInside } from "../policy/paths.js";
import { StorageError } from "../transcript/jsonl.js";

/** Goes by the path as it is spelled. Whether a link leads elsewhere is for the rules to find. */
export function namesScratch({ scratchDir }: Policy, path: string): boolean {
  return scratchDir !== undefined && isInside(scratchDir, path);
}

const NEED_NO_SCRATCH = new Set(["Read", "Grep", "Glob"]);

/** Only before a call that might use it. To make and remove the folder is a tenth of what a short agent costs. */
export function makeScratchFor(toolName: string, { scratchDir: folder }: Policy): void {
  if (folder === undefined || NEED_NO_SCRATCH.has(toolName)) return;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new StorageError(folder, error);
  }
}

/** Removes a scratch folder that is empty, as most are. Gives it if it holds anything. */
export function tidyScratch(folder: string): string | undefined {
  try {
    rmdirSync(folder);
    return undefined;
  } catch (error) {
    return codeOf(error) === "ENOTEMPTY" ? folder : undefined;
  }
}
