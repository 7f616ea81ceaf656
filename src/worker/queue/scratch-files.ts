// A scratch folder travels between a worker and its run as a list of files.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt, isInside, realPath } from "../../policy/paths.js";

export const MAX_SCRATCH_MIB = 64;
export const MAX_SCRATCH_ENTRIES = 2000;

/** `content` is in base64, and null for a file that is gone. */
export interface ScratchFile {
  path: string;
  content: string | null;
}

/** The version of each plain file that can travel, shallowest first, and whether those are all. */
export function listScratch(folder: string): { versions: Map<string, string>; isWhole: boolean } {
  const versions = new Map<string, string>();
  const paths = ["."];
  let room = MAX_SCRATCH_MIB * 2 ** 20;
  let isWhole = true;
  for (const [count, path] of paths.entries()) {
    if (count > MAX_SCRATCH_ENTRIES) return { versions, isWhole: false };
    const entry = entryAt(join(folder, path));
    if (entry?.isDirectory()) for (const name of readdirSync(join(folder, path))) paths.push(join(path, name));
    if (!entry?.isFile()) continue;
    if (entry.size > room) isWhole = false;
    else {
      room -= entry.size;
      versions.set(path, `${entry.size} ${entry.mtimeMs} ${entry.ctimeMs}`);
    }
  }
  return { versions, isWhole };
}

export function readScratch(
  folder: string,
  paths: Iterable<string> = listScratch(folder).versions.keys(),
): ScratchFile[] {
  return Array.from(paths, (path) => ({ path, content: readFileSync(join(folder, path), "base64") }));
}

export function writeScratch(folder: string, files: readonly ScratchFile[]): void {
  for (const { path, content } of files) {
    const target = join(folder, path);
    // A link that a command left here must not lead the write elsewhere.
    if (!isInside(folder, realPath(dirname(target)))) continue;
    rmSync(target, { recursive: true, force: true });
    if (content === null) continue;
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(target, content, { encoding: "base64", mode: 0o600 });
  }
}
