import { readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { escapePattern } from "../base/text.js";
import { isInside, realPath } from "../policy/paths.js";
import { isSecretPath } from "../policy/secrets.js";
import { type BytePath, onDisk, outermost, statIn, toBytePath, toText } from "./byte-paths.js";
import type { FileTools } from "./file-tools.js";
import { leadsInto } from "./outside.js";
import type { SourceFolder } from "./source.js";

/** A `.pem` in a published package, such as a list of authorities, is a part of that package and no secret. */
const IN_PACKAGE = /(^|\/)(node_modules|site-packages)\/[^/]+\//;
const GIT_FOLDER = /(^|\/)\.git$/;
/** Launchers, editable installs and build folders' settings, which name the folder that they were made in. */
const NAMES_ITS_FOLDER = new RegExp(
  [
    String.raw`(^|/)(\.?bin/[^/]+|pyvenv\.cfg|_[^/]*editable[^/]*\.py|go\.work|\.pnpm-workspace-state[^/]*|package_config\.json)$`,
    String.raw`(^|/)(CMakeCache\.txt|Makefile2?|config\.status|compile_commands\.json|link\.txt|\.cargo/config\.toml)$`,
    String.raw`\.(pth|egg-link|cmake|make|ninja|o\.d)$|(^|/)compiler_depend\.internal$`,
  ].join("|"),
);
const MAX_LAUNCHER_BYTES = 256 * 1024;
const MAX_RELOCATED_BYTES = 16 * 1024 * 1024;

export function isGitFolder(path: BytePath): boolean {
  return GIT_FOLDER.test(path);
}

/** `includes` tells which files of secrets the user wants in copies. */
export function staysOutOfCopies(path: BytePath, includes?: SourceFolder["includes"]): boolean {
  return isGitFolder(path) || (!IN_PACKAGE.test(path) && isSecretPath(path) && !includes?.(toText(path)));
}

export async function relocateLink(from: string, to: string, path: BytePath): Promise<void> {
  const target = await readlink(onDisk(to, path), "latin1");
  const oldRoot = toBytePath(from);
  const named = resolve(oldRoot, dirname(path), target);
  // A link may leave the folder and come back by another, as those of `npm link` do.
  const comesBack = !isInside(oldRoot, named) && leadsInto(from, toText(named));
  const meant = comesBack ? toBytePath(realPath(toText(named))) : named;
  const wanted = isInside(oldRoot, meant) ? toBytePath(to) + meant.slice(oldRoot.length) : meant;
  if (resolve(toBytePath(to), dirname(path), target) === wanted) return;
  await rm(onDisk(to, path));
  await symlink(Buffer.from(wanted, "latin1"), onDisk(to, path));
}

async function relocateText(from: string, to: string, path: BytePath): Promise<void> {
  const stats = await statIn(to, path);
  if (!stats?.isFile() || stats.size > (path.includes("bin/") ? MAX_LAUNCHER_BYTES : MAX_RELOCATED_BYTES)) return;
  const text = await readFile(onDisk(to, path), "latin1");
  const oldRoot = new RegExp(`(?<=^|[^\\w.-]|\\s-\\w+)${escapePattern(toBytePath(from))}(?![\\w.-])`, "g");
  const moved = text.replace(oldRoot, () => toBytePath(to));
  if (moved === text || text.includes("\0")) return;
  await rm(onDisk(to, path));
  await writeFile(onDisk(to, path), moved, { encoding: "latin1", mode: stats.mode });
}

/** Makes `paths`, just copied from the folder `from`, at home in `to`: no secrets, and nothing that leads back. */
export async function relocate(
  tools: FileTools,
  source: SourceFolder,
  to: string,
  paths: readonly BytePath[],
): Promise<void> {
  const { root: from, includes } = source;
  const [all, links] = await Promise.all([tools.find(to, paths, []), tools.find(to, paths, ["-type", "l"])]);
  for (const link of links) await relocateLink(from, to, link);
  await tools.remove(to, outermost(all.filter((path) => staysOutOfCopies(path, includes))));
  for (const path of all) if (NAMES_ITS_FOLDER.test(path)) await relocateText(from, to, path);
}
