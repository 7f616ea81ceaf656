import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { basename } from "node:path";
import { runPaths } from "../transcript/run-paths.js";

const MAX_BYTES = 1024 * 1024;

/** The start of a plain file in the run's own `outputs/`. Whatever path a record gives, no other folder is read. */
export function readSavedOutput(dir: string, name: string, headId?: string): string | undefined {
  const path = runPaths.output(dir, basename(name), headId);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return undefined;
  const buffer = Buffer.alloc(Math.min(stats.size, MAX_BYTES));
  const fd = openSync(path, "r");
  try {
    const text = buffer.toString("utf8", 0, readSync(fd, buffer));
    return stats.size > MAX_BYTES ? `${text}\n[Cut. All ${stats.size} bytes are in ${path}]` : text;
  } finally {
    closeSync(fd);
  }
}
