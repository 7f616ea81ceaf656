import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { UsageError } from "./errors.js";

/** An empty file in brood's home stands for each content that it has written to a file of the user's choosing. */
async function markOf(path: string, home: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return join(home, "written", hash.digest("hex"));
}

/** Throws if writing `path` would destroy anything but what brood itself wrote there. */
export async function refuseReplacing(path: string, home: string): Promise<void> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile() || found.size === 0) return;
  if (await markOf(path, home).then(existsSync, () => false)) return;
  throw new UsageError(`${path} exists, and is not as brood wrote it. Name another file, or replace it with --force.`);
}

/** Lets a later command replace the file for as long as it is unchanged. If that cannot be noted, it will ask for --force. */
export async function noteWritten(path: string, home: string): Promise<void> {
  try {
    if (!(await stat(path)).isFile()) return;
    const mark = await markOf(path, home);
    await mkdir(dirname(mark), { recursive: true, mode: 0o700 });
    await writeFile(mark, "");
  } catch {
    // The file itself is written, which is what was asked.
  }
}
