import {
  accessSync,
  constants,
  existsSync,
  readFileSync,
  renameSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { ownTurn } from "../base/own-turn.js";
import { MAX_UNTRACKED_BYTES, MAX_UNTRACKED_FILES } from "../policy/undo-limits.js";
import type { Change, Entry, Watch } from "../transcript/workspace-records.js";
import { absolute, type BytePath, foldersAbove, joinWithNul, splitAtNul } from "./byte-paths.js";
import {
  bytesOf,
  FOLDER,
  gitModeOf,
  isFolderPath,
  MAX_SAVED_BYTES,
  permissionsOf,
  sameEntry,
  statter,
  TICK_MS,
} from "./entries.js";
import type { Output } from "./programs.js";
import type { Repository } from "./repository.js";
import type { Store } from "./store.js";

/** A file can vanish between being listed and being read. */
const ATTEMPTS = 3;
export const FILES_AT_A_STRETCH = 500;

export type Baseline = NonNullable<Watch["scan"]>;

export interface Findings {
  /** By absolute path. The content of both sides is in the store. */
  changes: Change[];
  /** Files that are too large or cannot be read, and are left out of the tree. */
  leftOut: BytePath[];
}

function canBeRead(path: BytePath, stats: Stats): boolean {
  try {
    if (stats.isFile() && (stats.mode & 0o444) !== 0o444) accessSync(bytesOf(path), constants.R_OK);
    return stats.size <= MAX_SAVED_BYTES;
  } catch {
    return false;
  }
}

/** Finds what has changed among a repository's tracked and untracked files. An index of its own spares it from reading the others. */
export class RepositoryScan {
  readonly store: Store;
  readonly #repository: Repository;
  readonly #index: string;
  /** Of files and folders, which git does not keep. */
  readonly #permissions = new Map<BytePath, number | undefined>();
  /** The times of files that had only just changed. Git may see no further change to them within the same second. */
  #recent = new Map<BytePath, number>();
  #isFirst = true;
  baseline: Baseline | undefined;
  /** False once it has met too many untracked files. */
  seesUntracked = true;

  /** With a `baseline`, it goes on from the last scan of an earlier process. */
  constructor(repository: Repository, store: Store, baseline?: Baseline) {
    this.#repository = repository;
    this.store = store;
    this.#index = store.scratchPath();
    this.baseline = baseline;
    const saved = baseline && existsSync(this.#privatePaths) ? readFileSync(this.#privatePaths, "utf8") : "[]";
    for (const [path, permissions] of JSON.parse(saved) as [BytePath, number][])
      this.#permissions.set(path, permissions);
  }

  /** What has changed since the last time. */
  async scan(): Promise<Findings> {
    for (let attempt = 1; ; attempt++) {
      try {
        // Git lists a submodule's untracked files only once the index has some of its other files.
        if (!this.baseline && existsSync(join(this.#repository.root, ".gitmodules"))) await this.#scan();
        return await this.#scan();
      } catch (error) {
        if (attempt === ATTEMPTS) throw error;
        this.#isFirst = true;
      }
    }
  }

  async #scan(): Promise<Findings> {
    const last = this.baseline;
    const at = this.#fileSystemTime();
    const stats = await this.#listCandidates();
    const kept: BytePath[] = [];
    const dropped: BytePath[] = [];
    const leftOut: BytePath[] = [];
    for (const [path, found] of stats) {
      const isFile = found && gitModeOf(found);
      if (isFile && canBeRead(this.#absolute(path), found)) kept.push(path);
      else dropped.push(path);
      if (isFile && kept.at(-1) !== path) leftOut.push(this.#absolute(path));
    }
    if (dropped.length > 0) await this.#update(["--force-remove"], dropped);
    if (kept.length > 0) await this.#update(["--add", "--remove", "--replace"], kept);
    const tree = last && stats.size === 0 ? last.tree : (await this.#git(["write-tree", "--missing-ok"])).raw;
    const changes = last ? await this.#changesSince(last, tree, stats) : [];
    if (stats.size > 0) this.#notePermissions(stats);
    for (const [path, found] of stats) if (found) this.#recent.set(path, found.ctimeMs);
    this.#recent = new Map([...this.#recent].filter(([, time]) => at - time < TICK_MS));
    this.baseline = { tree, at };
    return { changes, leftOut };
  }

  /** A list of the files and folders that others may not read, so that they stay private if they are restored after a kill. */
  get #privatePaths(): string {
    return join(this.store.repository.root, "private.json");
  }

  /** Files' times come from a coarser clock than `Date`'s. */
  #fileSystemTime(): number {
    const clock = join(this.store.dir, "clock");
    writeFileSync(clock, "\n");
    return statSync(clock).ctimeMs;
  }

  /** The files whose times have changed or that the index lacks, and what is there now. */
  async #listCandidates(): Promise<Map<BytePath, Stats | undefined>> {
    const isFirst = this.#isFirst;
    this.#isFirst = false;
    if (isFirst && this.baseline) await this.#git(["read-tree", this.baseline.tree]);
    const lists = await Promise.all([
      this.#git(["diff-files", "-z", "--name-only"]),
      isFirst ? this.#repository.git(["ls-files", "-z", "--recurse-submodules"]) : undefined,
      this.seesUntracked ? this.#git(["ls-files", "-z", "--others", "--exclude-standard"]) : undefined,
    ]);
    const [touched = [], tracked = [], others = []] = lists.map((list) => splitAtNul(list?.raw ?? ""));
    const stats = await this.#statAll([...touched, ...tracked]);
    for (const [path, found] of await this.#statAll([...this.#recent.keys()]))
      if (found && found.ctimeMs !== this.#recent.get(path)) stats.set(path, found);
    // A path that ends in a slash is a repository inside this one.
    const untracked = others.filter((path) => !stats.has(path) && !isFolderPath(path));
    const more = untracked.length > MAX_UNTRACKED_FILES ? undefined : await this.#statAll(untracked);
    const sizes = [...(more?.values() ?? [])]
      .map((found) => found?.size ?? 0)
      .filter((size) => size <= MAX_SAVED_BYTES);
    if (more && sizes.reduce((sum, size) => sum + size, 0) <= MAX_UNTRACKED_BYTES) return new Map([...stats, ...more]);
    this.seesUntracked = false;
    return stats;
  }

  async #statAll(paths: readonly BytePath[]): Promise<Map<BytePath, Stats | undefined>> {
    const statOf = statter();
    const stats = new Map<BytePath, Stats | undefined>();
    for (const [count, path] of paths.entries()) {
      if ((count + 1) % FILES_AT_A_STRETCH === 0) await ownTurn();
      stats.set(path, statOf(this.#absolute(path)));
    }
    return stats;
  }

  async #changesSince(last: Baseline, tree: string, stats: Map<BytePath, Stats | undefined>): Promise<Change[]> {
    const inTrees = await this.store.changes(last.tree, tree);
    const removed = new Set(inTrees.flatMap(({ before, after }) => (before && !after ? before.id : [])));
    const changes: Change[] = [];
    for (const { path, before, after } of [...inTrees, ...(await this.#onlyPermissions(inTrees, stats))]) {
      const found = stats.get(path);
      const now = found && gitModeOf(found) ? { mode: gitModeOf(found) as string, id: after?.id ?? "" } : undefined;
      const change: Change = {
        path,
        before: before && { ...before, permissions: this.#permissions.get(path) },
        after: found && now && { ...now, permissions: permissionsOf(found) },
      };
      // An old file that is new here was ignored, or lay elsewhere. An undo must not delete its only copy.
      if (!before && found && now && isOlder(found, last.at) && !removed.has(now.id)) {
        if (found.ctimeMs < last.at) continue;
        if (removed.size === 0) change.before = { mode: now.mode, id: "" };
      }
      if (!sameEntry(change.before, change.after)) changes.push(change);
    }
    return [...changes, ...this.#folderChanges(changes, last)].map((change) => ({
      ...change,
      path: this.#absolute(change.path),
    }));
  }

  /** The files that git finds unchanged, though their permissions are not as they were. */
  async #onlyPermissions(inTrees: readonly Change[], stats: Map<BytePath, Stats | undefined>): Promise<Change[]> {
    const paths = new Set<BytePath>();
    for (const [path, found] of stats) {
      if (found?.isFile() && permissionsOf(found) !== (this.#permissions.get(path) ?? permissionsOf(found)))
        paths.add(path);
    }
    for (const { path } of inTrees) paths.delete(path);
    if (paths.size === 0 || !this.baseline) return [];
    const files = (await this.store.filesOf(this.baseline.tree)).filter(({ path }) => paths.has(path));
    return files.map(({ path, ...entry }) => ({ path, before: entry, after: entry }));
  }

  /** The folders that came or went with these files. */
  #folderChanges(changes: readonly Change[], last: Baseline): Change[] {
    const statOf = statter();
    const entry = (permissions: number | undefined): Entry => ({ mode: FOLDER, id: "", permissions });
    const above = (some: readonly Change[]): Set<BytePath> => new Set(some.flatMap(({ path }) => foldersAbove(path)));
    const existed = above(changes.filter(({ before }) => before));
    return [...above(changes)].flatMap((folder): Change[] => {
      const path = `${folder}/`;
      const found = statOf(this.#absolute(path));
      const permissions = this.#permissions.get(path);
      if (!found?.isDirectory()) {
        this.#permissions.delete(path);
        return [{ path, before: entry(permissions ?? 0o755) }];
      }
      if (permissions !== undefined && permissions !== permissionsOf(found))
        return [{ path, before: entry(permissions), after: entry(permissionsOf(found)) }];
      const isMoved = found.ctimeMs >= last.at && changes.some(({ after }) => !after);
      const isNew = permissions === undefined && !existed.has(folder) && (!isOlder(found, last.at) || isMoved);
      return isNew ? [{ path, after: entry(permissionsOf(found)) }] : [];
    });
  }

  #notePermissions(stats: Map<BytePath, Stats | undefined>): void {
    const statOf = statter();
    for (const [path, found] of stats) this.#permissions.set(path, found && permissionsOf(found));
    const parents = new Set([...stats.keys()].map((path) => `${dirname(path)}/`));
    for (const folder of new Set([...parents].flatMap(foldersAbove))) {
      const found = folder === "." ? undefined : statOf(this.#absolute(folder));
      this.#permissions.set(`${folder}/`, found?.isDirectory() ? permissionsOf(found) : undefined);
    }
    const hidden = [...this.#permissions].filter(([, permissions = 0o4]) => !(permissions & 0o4));
    writeFileSync(`${this.#privatePaths}.new`, JSON.stringify(hidden));
    renameSync(`${this.#privatePaths}.new`, this.#privatePaths);
  }

  #absolute(path: BytePath): BytePath {
    return absolute(this.#repository.root, path);
  }

  #update(flags: readonly string[], paths: readonly BytePath[]): Promise<Output> {
    return this.#git(["update-index", ...flags, "-z", "--stdin"], joinWithNul(paths));
  }

  #git(args: readonly string[], input?: Buffer): Promise<Output> {
    return this.store.git(args, { index: this.#index, workTree: this.#repository.root, input });
  }
}

/** Whether it was made before `time`. Some file systems do not say, and then its last change has to do. */
function isOlder(stats: Stats, time: number): boolean {
  return (stats.birthtimeMs || stats.ctimeMs) < time;
}
