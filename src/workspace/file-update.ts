import { constants, createReadStream } from "node:fs";
import { access, chmod, copyFile, lstat, mkdir, readlink, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import type { Modes } from "../transcript/workspace-records.js";
import { type BytePath, foldCase, foldersAbove, onDisk, pathsIn, statIn, toBytePath } from "./byte-paths.js";
import { blobHash, gitModeOf, LINK } from "./entries.js";
import type { Change, Entry, Store } from "./store.js";

/** Always the same, so that a resume removes the one that a kill left. */
const HALF_WRITTEN = ".brood-writing";

/** Where the new content comes from. `prefix` leads to the run's folder, which is never removed. */
export type Contents = Pick<Store, "scratchPath" | "extract"> & { repository: { prefix: string } };

export function succeeds(job: Promise<unknown>): Promise<boolean> {
  return job.then(() => true).catch(() => false);
}

/** The permissions of the changed files, and of the folders above them. */
export async function modesOf(root: string, changes: readonly Change[]): Promise<Modes> {
  const folders = new Set(changes.flatMap(({ path }) => foldersAbove(path)));
  const modeOf = async (path: BytePath, kind: "isFile" | "isDirectory"): Promise<number | null> => {
    const stats = await statIn(root, path);
    return stats?.[kind]() ? stats.mode & 0o7777 : null;
  };
  const modes: Modes = [];
  for (const folder of folders) modes.push([`${folder}/`, await modeOf(folder, "isDirectory")]);
  for (const { path } of changes) modes.push([path, await modeOf(path, "isFile")]);
  return modes;
}

/** Changes files in a folder that someone else may be editing. Each changes at once, and only if it is as expected. */
export class FileUpdate {
  readonly #store: Contents;
  readonly #root: string;
  readonly #changes: readonly Change[];
  readonly #removed: Set<BytePath>;

  constructor(store: Contents, root: string, changes: readonly Change[]) {
    this.#store = store;
    this.#root = root;
    this.#changes = changes;
    this.#removed = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  }

  /** The changes that cannot be made, since the file is not as expected or something is in the way. */
  async obstacles(): Promise<BytePath[]> {
    const blocked: BytePath[] = [];
    const respelled = await this.#respelled();
    for (const change of this.#changes)
      if (!respelled.has(change.path) && !(await this.#canMake(change))) blocked.push(change.path);
    return blocked;
  }

  /** Safe to repeat. Returns the files that were neither as before nor as after. */
  async write(restoreModes: Modes = []): Promise<BytePath[]> {
    const modes = new Map(restoreModes);
    const stage = this.#store.scratchPath();
    const skipped: BytePath[] = [];
    try {
      const written = this.#changes.filter(({ after }) => after);
      await this.#stage(stage);
      for (const [path, old] of await this.#respelled())
        if ((await statIn(this.#root, old))?.isDirectory())
          await rename(onDisk(this.#root, old), onDisk(this.#root, path));
      for (const change of [...this.#changes.filter(({ after }) => !after), ...written]) {
        if (await this.#holds(change.path, change.after)) continue;
        if (!(await this.#canMake(change))) skipped.push(change.path);
        else if (change.after) await this.#replace(change.path, change.after, stage, modes);
        else await rm(onDisk(this.#root, change.path));
      }
      await this.#removeEmptyFolders(modes);
    } finally {
      await rm(stage, { recursive: true, force: true });
    }
    return skipped;
  }

  async removeHalfWritten(): Promise<void> {
    for (const folder of new Set(this.#changes.map(({ path }) => dirname(path)))) {
      const path = `${folder}/${HALF_WRITTEN}`;
      if (await statIn(this.#root, path)) await rm(onDisk(this.#root, path));
    }
  }

  /** The new files and folders that are removed ones under another case, on a file system that ignores it; with the old names. */
  async #respelled(): Promise<Map<BytePath, BytePath>> {
    const withFolders = (paths: BytePath[]): Set<BytePath> =>
      new Set(paths.flatMap((path) => [...foldersAbove(path), path]));
    const oldNames = new Map([...withFolders([...this.#removed])].map((path) => [foldCase(path), path]));
    const respelled = new Map<BytePath, BytePath>();
    for (const path of withFolders(this.#changes.filter(({ before }) => !before).map(({ path }) => path))) {
      const old = oldNames.get(foldCase(path));
      if (old === undefined || old === path) continue;
      const [one, other] = [await statIn(this.#root, old), await statIn(this.#root, path)];
      if (one && one.ino === other?.ino) respelled.set(path, old);
    }
    return respelled;
  }

  async #stage(stage: string): Promise<void> {
    const files = this.#changes.flatMap(({ path, after }) => (after ? [[path, after] as const] : []));
    if (files.length === 0) return;
    await mkdir(stage, { mode: 0o700 });
    await this.#store.extract(files, stage);
  }

  async #holds(path: BytePath, entry: Entry | undefined): Promise<boolean> {
    const stats = await statIn(this.#root, path);
    if (!stats || !entry) return !entry && (!stats || stats.isDirectory());
    if (gitModeOf(stats) !== entry.mode) return false;
    if (entry.permissions !== undefined && entry.permissions !== (stats.mode & 0o7777)) return false;
    const hash = blobHash(entry.id.length === 64 ? "sha256" : "sha1", stats.size);
    const file = onDisk(this.#root, path);
    if (entry.mode === LINK) hash.update(await readlink(file, "buffer"));
    else for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
    return hash.digest("hex") === entry.id;
  }

  async #canMake({ path, before }: Change): Promise<boolean> {
    let nearest: BytePath = ".";
    for (const folder of foldersAbove(path).reverse()) {
      const stats = await statIn(this.#root, folder);
      if (stats?.isDirectory()) {
        nearest = folder;
        break;
      }
      if (stats && !this.#removed.has(folder)) return false;
    }
    if (!(await succeeds(access(onDisk(this.#root, nearest), constants.W_OK)))) return false;
    return before ? this.#holds(path, before) : this.#willBeGone(path);
  }

  async #willBeGone(path: BytePath): Promise<boolean> {
    const stats = await statIn(this.#root, path);
    if (!stats?.isDirectory()) return !stats || this.#removed.has(path);
    for (const inside of await pathsIn(this.#root, path)) if (!(await this.#willBeGone(inside))) return false;
    return true;
  }

  async #replace(
    path: BytePath,
    entry: Entry,
    stage: string,
    modes: ReadonlyMap<BytePath, number | null>,
  ): Promise<void> {
    const hasFolder = (await statIn(this.#root, dirname(path)))?.isDirectory();
    for (const folder of hasFolder ? [] : foldersAbove(path)) {
      const made = await succeeds(mkdir(onDisk(this.#root, folder)));
      const mode = modes.get(`${folder}/`);
      if (made && mode) await chmod(onDisk(this.#root, folder), mode);
    }
    const staged = onDisk(stage, path);
    const next = onDisk(this.#root, `${dirname(path)}/${HALF_WRITTEN}`);
    const [old, fresh] = [await statIn(this.#root, path), await lstat(staged)];
    if (fresh.isSymbolicLink()) await symlink(await readlink(staged, "buffer"), next);
    else {
      await copyFile(staged, next, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      await chmod(
        next,
        entry.permissions ?? permissionsFor(fresh.mode, old?.isFile() ? old.mode : undefined, modes.get(path)),
      );
    }
    if (old?.isDirectory()) await this.#removeFolderOfFolders(path);
    await rename(next, onDisk(this.#root, path));
  }

  /** Fails, and does no harm, if a file has appeared in it. */
  async #removeFolderOfFolders(path: BytePath): Promise<void> {
    for (const inside of await pathsIn(this.#root, path)) await this.#removeFolderOfFolders(inside);
    await rmdir(onDisk(this.#root, path));
  }

  /** Spares the run's own folder, and those that were there before the work that is being undone. */
  async #removeEmptyFolders(modes: ReadonlyMap<BytePath, number | null>): Promise<void> {
    const runFolder = toBytePath(this.#store.repository.prefix);
    const innermostFirst = [...new Set([...this.#removed].flatMap(foldersAbove))].sort().reverse();
    for (const folder of innermostFirst) {
      if (folder !== runFolder && !modes.get(`${folder}/`)) await succeeds(rmdir(onDisk(this.#root, folder)));
    }
  }
}

/** git knows only whether a file is executable. The other bits stay, or go back to what they were. */
function permissionsFor(fresh: number, old: number | undefined, restored: number | null | undefined): number {
  const fitting = [old, restored].find((mode) => mode && (mode & 0o100) === (fresh & 0o100));
  if (fitting || old === undefined) return (fitting || fresh) & 0o7777;
  return fresh & 0o100 ? (old & 0o7777) | ((old & 0o444) >> 2) : old & 0o7666;
}
