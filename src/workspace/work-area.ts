// Where projects' files lie while agents work on them. Many tools pass over, or refuse to serve, whatever is under a
// folder such as `.brood`, so that tests which pass in a checkout would fail there.
import { accessSync, constants, mkdirSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../base/errors.js";
import { foldersDownTo } from "../config/places.js";
import { entryAt, realPath } from "../policy/paths.js";

const AREA_NAME = "brood-work";

/** The first folder on the way to `path` that tools treat as hidden or as someone else's code. */
export function shunnedFolderIn(path: string): string | undefined {
  return foldersDownTo(path).find((folder) => /^(\.|node_modules$)/.test(basename(folder)));
}

function canBeOurs(folder: string): boolean {
  try {
    const stats = statSync(folder, { throwIfNoEntry: false });
    accessSync(stats ? folder : dirname(folder), constants.W_OK);
    return !stats || (stats.isDirectory() && stats.uid === process.getuid?.());
  } catch {
    return false;
  }
}

function choose(home: string): string {
  const shunned = shunnedFolderIn(home);
  // Inside a project, tools would find that project's packages and settings further up.
  if (!shunned && !foldersDownTo(home).some((folder) => entryAt(join(folder, ".git")))) return home;
  const candidates = [homedir(), ...(shunned ? [dirname(shunned)] : [])].map((above) => join(above, AREA_NAME));
  return (
    candidates
      .filter(canBeOurs)
      .map((path) => realPath(path))
      .find((path) => !shunnedFolderIn(path)) ?? home
  );
}

/** The real path of the work area of `home`. Once it is in use elsewhere, the link `work` in `home` leads to it. */
export function workArea(home: string): string {
  const link = join(home, "work");
  return entryAt(link)?.isSymbolicLink() ? realPath(link) : choose(realPath(home));
}

/** Makes a folder in the work area that only its owner can enter, and gives its path. */
export function makeWorkFolder(home: string, ...names: string[]): string {
  const area = workArea(home);
  const folder = join(area, ...names);
  for (const each of [home, folder]) mkdirSync(each, { recursive: true, mode: 0o700 });
  try {
    if (area !== realPath(home)) symlinkSync(area, join(home, "work"));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return folder;
}
