import { chmod, lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "./errors.js";

/** Some tools make their caches read-only, and nothing in such a folder can be deleted. */
async function makeWritable(path: string): Promise<void> {
  if (!(await lstat(path).catch(() => undefined))?.isDirectory()) return;
  await chmod(path, 0o700);
  for (const name of await readdir(path)) await makeWritable(join(path, name));
}

/** A link is deleted, and never followed. */
export async function deleteTree(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch(async (error: unknown) => {
    if (codeOf(error) !== "EACCES" && codeOf(error) !== "EPERM") throw error;
    await makeWritable(path);
    await rm(path, { recursive: true, force: true });
  });
}
