import { readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { escapePattern } from "../base/text.js";
import { isSecretPath } from "../policy/secrets.js";
import { type BytePath, onDisk, outermost, statIn, toBytePath } from "./byte-paths.js";
import type { FileTools } from "./file-tools.js";

/** A `.pem` in a published package, such as a list of authorities, is a part of that package and no secret. */
const IN_PACKAGE = /(^|\/)(node_modules|site-packages)\/[^/]+\//;
const GIT_FOLDER = /(^|\/)\.git$/;
/** Launchers and editable installs, which name the folder that they were installed in. */
const NAMES_ITS_FOLDER = /(^|\/)(\.?bin\/[^/]+|pyvenv\.cfg|__editable__[^/]*\.py)$|\.(pth|egg-link)$/;
const MAX_LAUNCHER_BYTES = 256 * 1024;

export function staysOutOfCopies(path: BytePath): boolean {
  return GIT_FOLDER.test(path) || (!IN_PACKAGE.test(path) && isSecretPath(path));
}

async function relocateLink(from: string, to: string, path: BytePath): Promise<void> {
  const target = await readlink(onDisk(to, path), "latin1");
  const oldRoot = toBytePath(from);
  const meant = resolve(oldRoot, dirname(path), target);
  const wanted = `${meant}/`.startsWith(`${oldRoot}/`) ? toBytePath(to) + meant.slice(oldRoot.length) : meant;
  if (resolve(toBytePath(to), dirname(path), target) === wanted) return;
  await rm(onDisk(to, path));
  await symlink(Buffer.from(wanted, "latin1"), onDisk(to, path));
}

async function relocateText(from: string, to: string, path: BytePath): Promise<void> {
  const stats = await statIn(to, path);
  if (!stats?.isFile() || stats.size > MAX_LAUNCHER_BYTES) return;
  const text = await readFile(onDisk(to, path), "latin1");
  const oldRoot = new RegExp(`${escapePattern(toBytePath(from))}(?![\\w.-])`, "g");
  const moved = text.replace(oldRoot, () => toBytePath(to));
  if (moved === text || text.includes("\0")) return;
  await rm(onDisk(to, path));
  await writeFile(onDisk(to, path), moved, { encoding: "latin1", mode: stats.mode });
}

/** Makes `paths`, just copied from the folder `from`, at home in `to`: no secrets, and nothing that leads back. */
export async function relocate(tools: FileTools, from: string, to: string, paths: readonly BytePath[]): Promise<void> {
  const [all, links] = await Promise.all([tools.find(to, paths, []), tools.find(to, paths, ["-type", "l"])]);
  for (const link of links) await relocateLink(from, to, link);
  await tools.remove(to, outermost(all.filter(staysOutOfCopies)));
  for (const path of all) if (NAMES_ITS_FOLDER.test(path)) await relocateText(from, to, path);
}
