import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { codeOf } from "../base/errors.js";

const MAX_LINKS = 40;
/** More than the longest folder and the longest path in it that the system takes. */
const MAX_PATH_LENGTH = 10_000;

/** Where an absolute path leads once links are followed, even if a link dangles or the file is yet to be made. */
export function realPath(path: string, linksFollowed = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!isMissing(error) || linksFollowed > MAX_LINKS) throw error;
  }
  if (path.length > MAX_PATH_LENGTH) throw new Error(`a path is over ${MAX_PATH_LENGTH} characters long`);
  const folder = realPath(dirname(path), linksFollowed);
  const entry = join(folder, basename(path));
  return entryAt(entry)?.isSymbolicLink() ? realPath(locate(folder, readlinkSync(entry)), linksFollowed + 1) : entry;
}

/** For a path that another machine chose along with the files on the way, where a link could lead anywhere. */
export function refuseLinks(path: string, name: string): void {
  if (realPath(path) !== resolve(path)) throw new Error(`${name} lies behind a link.`);
}

/** Like `resolve`, but keeps `..`, which the system applies after following links and not before. */
export function locate(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** What is at the path, without following a last link. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function isFolder(path: string): boolean {
  return entryAt(realPath(path))?.isDirectory() ?? false;
}

/** The root of the repository that holds the folder, if one does. */
export function topOf(folder: string): string | undefined {
  return entryAt(join(folder, ".git")) ? folder : folder === "/" ? undefined : topOf(dirname(folder));
}

/** Whether `path` is `folder` or lies under it. Both must be real paths. */
export function isInside(folder: string, path: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}

function isMissing(error: unknown): boolean {
  const code = codeOf(error);
  return code === "ENOENT" || code === "ENOTDIR";
}
