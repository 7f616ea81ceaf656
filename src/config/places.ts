import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { realPath } from "../policy/paths.js";
import { statOf } from "./files/text-file.js";
import type { FileKind, Plugin } from "./plugins/plugin.js";

export type SettingSource = "managed" | "user" | "project" | "local";

/** A folder such as `.claude` that exists, and may hold settings, agents, skills and rules. */
export interface ConfigDir {
  path: string;
  /** For a plugin, whose settings enabled it. */
  source: "managed" | "user" | "project";
  plugin?: Plugin;
}

/** Where a folder keeps one kind of file. A plugin may list several folders, and single files too. */
export function placesOf({ path, plugin }: ConfigDir, kind: FileKind): string[] {
  return plugin?.places[kind] ?? [join(path, kind)];
}

/** All as real paths. */
export interface Project {
  cwd: string;
  root: string;
  /** From the root down to the working folder. */
  folders: string[];
}

const SYSTEM_DIR = process.platform === "darwin" ? "/Library/Application Support" : "/etc";
export const MANAGED_BROOD_DIR = join(SYSTEM_DIR, "brood");
export const MANAGED_CLAUDE_DIR = join(SYSTEM_DIR, process.platform === "darwin" ? "ClaudeCode" : "claude-code");

export function claudeHome(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

/** From the top of the file system down to `folder`. */
export function foldersDownTo(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...foldersDownTo(dirname(folder)), folder];
}

/** The root is the repository's, or else the nearest folder with settings. A project never takes in the home folder. */
export function projectAt(workingFolder: string): Project {
  const cwd = realPath(resolve(workingFolder));
  const all = foldersDownTo(cwd);
  const candidates = all.slice(statOf(homedir()) ? all.indexOf(realPath(resolve(homedir()))) + 1 : 0);
  const nearestWith = (...names: string[]): string | undefined =>
    candidates.findLast((folder) => names.some((name) => statOf(join(folder, name))));
  const root = nearestWith(".git") ?? nearestWith(".brood", ".claude", ".mcp.json") ?? cwd;
  return { cwd, root, folders: all.slice(all.indexOf(root)) };
}

/** In this and the next two, a later folder overrides an earlier one. */
export function userDirs(home: string): ConfigDir[] {
  return existing([claudeHome(), resolve(home)], "user");
}

export function managedDirs(): ConfigDir[] {
  return existing([join(MANAGED_CLAUDE_DIR, ".claude"), MANAGED_BROOD_DIR], "managed");
}

export function projectDirs(folders: readonly string[], home?: string): ConfigDir[] {
  const paths = folders.flatMap((folder) => [join(folder, ".claude"), join(folder, ".brood")]);
  return existing(paths, "project").filter(({ path }) => !isUsersOwn(path, home));
}

/** In the home folder, the user's own settings stand where a project's would. */
export function isUsersOwn(dir: string, home?: string): boolean {
  const own = [claudeHome(), join(homedir(), ".claude"), join(homedir(), ".brood"), ...(home ? [home] : [])];
  return own.some((path) => statOf(path) && realPath(resolve(path)) === realPath(dir));
}

function existing(paths: string[], source: ConfigDir["source"]): ConfigDir[] {
  return [...new Set(paths)].filter((path) => statOf(path)?.isDirectory()).map((path) => ({ path, source }));
}
