import { constants } from "node:fs";
import { chmod, copyFile, mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { deleteTree } from "../../base/delete-tree.js";
import { entryAt, isInside } from "../../policy/paths.js";
import type { Files } from "../suite.js";
import { entriesOf } from "./fixture.js";

/** Makes every step from `root` to `folder` a real folder, whatever link or file an agent left there. */
export async function makeFolder(root: string, folder: string): Promise<void> {
  if (folder !== root) await makeFolder(root, dirname(folder));
  const entry = entryAt(folder);
  if (entry?.isDirectory()) return (entry.mode & 0o700) === 0o700 ? undefined : chmod(folder, entry.mode | 0o700);
  await deleteTree(folder);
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
    await deleteTree(path);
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
      await deleteTree(path);
      await writeFile(path, file.content, { flag: "wx" });
    }
  }
}
