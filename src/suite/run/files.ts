import { constants } from "node:fs";
import { chmod, copyFile, mkdir, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { entryAt, isInside } from "../../policy/paths.js";
import type { Files } from "../suite.js";
import { entriesOf } from "./fixture.js";

async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
}

/** Follows no link, and removes read-only folders too, such as some package caches make. */
export async function remove(path: string): Promise<void> {
  const entry = entryAt(path);
  if (!entry) return;
  await rm(path, { recursive: true, force: true }).catch(async (error: unknown) => {
    if (!entry.isDirectory()) throw error;
    await unlock(path);
    await rm(path, { recursive: true, force: true });
  });
}

/** Makes every step from `root` to `folder` a real folder, whatever link or file an agent left there. */
export async function makeFolder(root: string, folder: string): Promise<void> {
  if (folder !== root) await makeFolder(root, dirname(folder));
  const entry = entryAt(folder);
  if (entry?.isDirectory()) return (entry.mode & 0o700) === 0o700 ? undefined : chmod(folder, entry.mode | 0o700);
  await remove(folder);
  await mkdir(folder);
}

/** Copies a file or folder to `to`, whose parent is a real folder, over whatever is there. */
export async function copyInto(source: string, to: string, withheld: readonly string[]): Promise<void> {
  for await (const entry of entriesOf(source, withheld)) {
    const path = join(to, entry.path);
    if (entry.kind === "folder") {
      await makeFolder(path, path);
      continue;
    }
    await remove(path);
    if (entry.kind === "link") await symlink(entry.target, path);
    else {
      await copyFile(entry.from, path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      // A fixture may well be read-only, and its copy is there to be changed.
      if (!(entry.mode & 0o200)) await chmod(path, entry.mode | 0o200);
    }
  }
}

export async function placeFiles(workspace: string, files: Files, withheld: readonly string[]): Promise<void> {
  for (const [name, file] of Object.entries(files)) {
    const path = resolve(workspace, name);
    if (!isInside(workspace, path)) throw new Error(`${name} is outside the workspace.`);
    await makeFolder(workspace, path === workspace ? path : dirname(path));
    if ("from" in file) await copyInto(file.from, path, withheld);
    else {
      await remove(path);
      await writeFile(path, file.content, { flag: "wx" });
    }
  }
}
