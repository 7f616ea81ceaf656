import { homedir } from "node:os";
import { resolve, sep } from "node:path";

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
