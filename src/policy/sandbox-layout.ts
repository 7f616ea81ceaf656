import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { attempt } from "../base/errors.js";
import type { Policy } from "./access.js";
import { HOME_CREDENTIALS } from "./known-secrets.js";
import { entryAt, isFolder, isInside, realPath, topOf } from "./paths.js";
import { withheldIn } from "./sandbox-secrets.js";

/** The descriptor of the first text that stands in for a file. */
export const FIRST_TEXT = 200;

const SETTINGS = [".brood", ".claude", ".mcp.json"];
const GIT_SETTINGS = ["commondir", "config", "config.worktree", "modules", "worktrees"];
/** Replaced by empty folders, since they hold other programs' sockets and files. */
const PRIVATE = ["/tmp", "/run", "/var/tmp"];

export interface SandboxLayout {
  /** Arguments for bubblewrap. */
  mounts: string[];
  /** Each writable folder, with the protected paths in it that must exist while the command runs. */
  guarded: { folder: string; placeholders: string[] }[];
  /** Files that no mount can guard, and that are removed if the command makes them. */
  forbidden: string[];
  /** What the mounts read from descriptors, from `FIRST_TEXT` up. */
  texts: string[];
}

/** What more is kept from a program that runs unasked. All paths are real. */
export interface Precautions {
  /** Files that are saved for `undo` before it starts. A folder's path ends in a slash. */
  saved: string[];
  /** What could not be saved. */
  readOnly: string[];
  /** Folders of git's objects, which it finds empty. */
  stores: string[];
  freezesGit: boolean;
}

interface Mount {
  path: string;
  args: string[];
}

const bind = (option: string, path: string): Mount => ({ path, args: [option, path, path] });
const readOnly = (path: string): Mount => bind("--ro-bind-try", path);
const empty = (path: string): Mount => ({ path, args: ["--tmpfs", path] });

/** What a sandboxed command sees, over a read-only view of the whole system. */
export function sandboxLayout(policy: Policy, precautions?: Precautions): SandboxLayout {
  const { cwd, addedDirs, savedDirs, copy, ceiling, hiddenPaths = [] } = policy;
  // A job must not bring a folder of the worker's into view by naming it.
  const mainRoot = ceiling ? undefined : copy?.mainRoot;
  const added = addedDirs.filter((folder) => !(mainRoot && isInside(mainRoot, folder)));
  const writable = [...new Set([cwd, copy?.root ?? cwd, ...added])].filter(isPlainFolder);
  const gitEntries = writable.map((folder) => join(folder, ".git"));
  const repositories = gitEntries.filter(isPlainFolder);
  const guarded = writable.map((folder) => {
    const names = repositories.includes(join(folder, ".git")) ? [...SETTINGS, ".git/hooks"] : SETTINGS;
    return { folder, placeholders: names.map((name) => join(folder, name)) };
  });
  const isWritable = (path: string): boolean => writable.some((folder) => isInside(folder, path));
  const withheld = withheldIn(
    [...new Set([...writable, topOf(cwd) ?? cwd, mainRoot ?? cwd])].filter(isPlainFolder),
    policy,
  );
  const nested = withheld.repositories.filter((git) => isWritable(git) && !repositories.includes(git));
  const covered = [...PRIVATE, ...hiddenPaths];
  const isShown = (path: string): boolean => isWritable(path) || !hiddenPaths.some((folder) => isInside(folder, path));
  const shut = [...[...withheld.hidden, ...(precautions?.stores ?? [])].filter(isShown), ...socketsOutside(covered)];
  const protectedPaths = [
    ...nested.flatMap((git) => [...GIT_SETTINGS, "hooks"].map((name) => join(git, name))),
    ...guarded.flatMap(({ placeholders }) => placeholders),
    ...repositories.flatMap((git) => GIT_SETTINGS.map((name) => join(git, name))),
    // In a worktree this is a file, which says where the repository is.
    ...gitEntries.filter((git) => !repositories.includes(git)),
  ]
    .map((path) => realPath(path))
    .filter(isWritable);
  const visible = [...savedDirs, ...(mainRoot ? [mainRoot] : []), ...gitFolders(cwd)].filter(isPlainFolder);

  const mounts = [
    ...PRIVATE.filter(isPlainFolder).map(empty),
    // NixOS keeps its programs there.
    ...[...visible, "/run/current-system"].map(readOnly),
    ...writable.map((path) => bind("--bind", path)),
    // As a mount of its own, `.git` cannot be swapped for another.
    ...[...repositories, ...nested].map((path) => bind(precautions?.freezesGit ? "--ro-bind" : "--bind", path)),
    ...(precautions?.readOnly ?? []).map(readOnly),
    ...(policy.scratchDir && isPlainFolder(policy.scratchDir) ? [bind("--bind", policy.scratchDir)] : []),
    ...protectedPaths.map(readOnly),
    ...withheld.readOnly.filter(isWritable).map(readOnly),
    ...hidden([...HOME_CREDENTIALS.map((name) => join(homedir(), name)), ...hiddenPaths]),
    ...shut.map((path) => closed(path, !precautions?.freezesGit)),
    ...otherRuns(savedDirs, covered),
    ...[...withheld.masked.keys()].map((path, index) => ({
      path,
      args: ["--ro-bind-data", String(FIRST_TEXT + index), path],
    })),
  ];
  return {
    mounts: [...argumentsOf(mounts), ...shut.filter(isFolder).flatMap((path) => ["--remount-ro", path])],
    guarded,
    texts: [...withheld.masked.values()],
    // This one would make git take its settings from another folder.
    forbidden: repositories.map((git) => join(git, "commondir")).filter((path) => !entryAt(path)),
  };
}

/** Hides a policy's `hiddenPaths`, but for the agent's own folders in them, and changes nothing else. */
export function maskingMounts({ cwd, savedDirs, scratchDir, hiddenPaths = [] }: Policy): string[] {
  const own = [cwd, ...savedDirs, ...(scratchDir ? [scratchDir] : [])].filter(isPlainFolder);
  const covered = own.filter((folder) => hiddenPaths.some((path) => isInside(path, folder)));
  return argumentsOf([...hidden(hiddenPaths), ...covered.map((folder) => bind("--bind", folder))]);
}

/** A mount hides those made under it before, so outer ones come first. */
function argumentsOf(mounts: Mount[]): string[] {
  return mounts.sort((a, b) => a.path.length - b.path.length).flatMap(({ args }) => args);
}

/** An earlier command may have left a link here, and mounting that would open up wherever it leads. */
function isPlainFolder(path: string): boolean {
  return realPath(path) === path && isFolder(path);
}

function hidden(paths: readonly string[]): Mount[] {
  return paths
    .filter((path) => existsSync(path))
    .map((path) => realPath(path))
    .map((path) => (isFolder(path) ? empty(path) : { path, args: ["--dev-bind", "/dev/null", path] }));
}

/**
 * Opening it fails, so that nobody takes it for empty, or writes to it in vain. Where git `mayCommit`, a folder cannot be
 * entered either, or git would take its files for deleted.
 */
function closed(path: string, mayCommit: boolean): Mount {
  if (!isFolder(path)) return { path, args: ["--ro-bind", "/dev/null", path] };
  return { path, args: [...(mayCommit ? ["--perms", "0444"] : []), "--tmpfs", path] };
}

/** A read-only mount does not keep a command from talking to a daemon. */
function socketsOutside(covered: readonly string[]): string[] {
  const listed = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*/g) : null;
  const sockets = [...new Set(listed)].filter(
    (path) => !covered.some((folder) => isInside(folder, path)) && attempt(() => statSync(path).isSocket()),
  );
  return sockets
    .map((path) => realPath(path))
    .filter((path) => !["/dev", ...covered].some((folder) => isInside(folder, path)));
}

/** Runs keep what their agents were shown and the files that they changed, from any project. */
function otherRuns(savedDirs: readonly string[], covered: readonly string[]): Mount[] {
  const own = savedDirs.filter((folder) => /\/runs\/[^/]+\/outputs$/.test(folder)).map((folder) => dirname(folder));
  const open = own.filter((run) => isPlainFolder(run) && !covered.some((folder) => isInside(folder, run)));
  return open.flatMap((run) => [empty(dirname(run)), readOnly(run), ...hidden([join(run, "brood-history")])]);
}

/** What git needs from outside the working folder, and would not find if it lay in the host's /tmp. */
function gitFolders(folder: string): string[] {
  if (PRIVATE.includes(folder) || folder === "/") return [];
  if (!entryAt(join(folder, ".git"))) return gitFolders(dirname(folder));
  const objects = join(folder, ".git/objects");
  const alternates = join(objects, "info/alternates");
  const borrowed = entryAt(alternates)?.isFile() ? readFileSync(alternates, "utf8").split("\n") : [];
  // A command can write this list, so it must not bring just any folder into view.
  const stores = borrowed.map((line) => realPath(resolve(objects, line))).filter((path) => path.endsWith("/objects"));
  return [folder, ...stores.filter((path) => path !== objects && !isInside("/run", path))];
}
