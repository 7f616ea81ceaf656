import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { codeOf } from "../../base/errors.js";

/** The absolute form of a path that a model gave, with links not yet followed. */
export function resolvePath(path: string, cwd: string): string {
  return resolve(cwd, path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path);
}

/** How results name an absolute path: relative to `cwd` when inside it, else as it is. */
export function displayPath(path: string, cwd: string): string {
  if (path === cwd) return ".";
  const prefix = cwd.endsWith(sep) ? cwd : cwd + sep;
  return path.startsWith(prefix) ? path.slice(prefix.length) : path;
}

/** Where a write to `path` would land, even if the file, its folders or a link's target do not exist yet. */
export function realTarget(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  const folder = realTarget(dirname(path));
  const target = join(folder, basename(path));
  let link: string;
  try {
    link = readlinkSync(target);
  } catch {
    return target;
  }
  return realTarget(resolve(folder, link));
}
