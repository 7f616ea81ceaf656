import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Policy } from "./access.js";
import { entryAt, isFolder, isInside, realPath } from "./paths.js";

const SETTINGS = [".brood", ".claude", ".mcp.json"];
const GIT_SETTINGS = ["commondir", "config", "config.worktree", "modules", "worktrees"];
const CREDENTIALS =
  `.aws .azure .cargo/credentials.toml .claude.json .claude/.credentials.json .config/gcloud .config/gh
  .docker .git-credentials .gnupg .kube .netrc .npmrc .password-store .pgpass .pypirc .ssh .vault-token`.split(/\s+/);
/** Replaced by empty folders, since they hold other programs' sockets and files. */
const PRIVATE = ["/tmp", "/run", "/var/tmp"];

export interface SandboxLayout {
  /** Arguments for bubblewrap. */
  mounts: string[];
  /** Each writable folder, with the protected paths in it that must exist while the command runs. */
  guarded: { folder: string; placeholders: string[] }[];
  /** Files that no mount can guard, and that are removed if the command makes them. */
  forbidden: string[];
}

interface Mount {
  path: string;
  args: string[];
}

const bind = (option: string, path: string): Mount => ({ path, args: [option, path, path] });
const readOnly = (path: string): Mount => bind("--ro-bind-try", path);
const empty = (path: string): Mount => ({ path, args: ["--tmpfs", path] });

/** What a sandboxed command sees, over a read-only view of the whole system. */
export function sandboxLayout(policy: Policy): SandboxLayout {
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
  const protectedPaths = [
    ...guarded.flatMap(({ placeholders }) => placeholders),
    ...repositories.flatMap((git) => GIT_SETTINGS.map((name) => join(git, name))),
    // In a worktree this is a file, which says where the repository is.
    ...gitEntries.filter((git) => !repositories.includes(git)),
  ]
    .map((path) => realPath(path))
    .filter((path) => writable.some((folder) => isInside(folder, path)));
  const visible = [...savedDirs, ...(mainRoot ? [mainRoot] : []), ...gitFolders(cwd)].filter(isPlainFolder);

  const mounts = [
    ...PRIVATE.filter(isPlainFolder).map(empty),
    // NixOS keeps its programs there.
    ...[...visible, "/run/current-system"].map(readOnly),
    // As a mount of its own, `.git` cannot be swapped for another.
    ...[...writable, ...repositories].map((path) => bind("--bind", path)),
    ...(policy.scratchDir && isPlainFolder(policy.scratchDir) ? [bind("--bind", policy.scratchDir)] : []),
    ...protectedPaths.map(readOnly),
    ...hidden([...CREDENTIALS.map((name) => join(homedir(), name)), ...hiddenPaths]),
  ];
  return {
    mounts: argumentsOf(mounts),
    guarded,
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
