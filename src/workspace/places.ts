import { randomUUID } from "node:crypto";
import { mkdir, readdir, rename, rm, rmdir, stat, symlink } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { codeOf } from "../base/errors.js";
import { foldersDownTo } from "../config/places.js";
import { entryAt, isInside, realPath } from "../policy/paths.js";
import { toBytePath } from "./byte-paths.js";
import type { FileTools } from "./file-tools.js";
import { makeWorkFolder, workArea } from "./work-area.js";

/** A folder with more is no place where projects lie side by side. */
const MAX_NEIGHBOURS = 1000;
/** An outer repository, and the builds of an outer Cargo workspace. */
const NEVER_SHARED = new Set([".git", "target"]);
const STICKY = 0o1000;

/** What a run's folder holds for its copies. */
export const copyPaths = {
  store: (runDir: string): string => join(runDir, "git"),
  /** Has an entry for each copy, by its number: a link to it, or the copy itself. */
  all: (runDir: string): string => join(runDir, "copies"),
  root: (runDir: string, name: string): string => realPath(join(runDir, "copies", name)),
  stamps: (runDir: string, name: string): string => join(runDir, "git-stamps", name),
};

/** Where numbered copies lie. */
export interface Places {
  rootOf(name: string): string;
  stampsOf(name: string): string;
  /** For builds that the copy shares with no other, and that outlast a reset. */
  cacheOf(name: string): string;
  /** Makes the copy's folder, and what surrounds it, unless they are there. */
  prepare(name: string): Promise<unknown>;
}

/** Links what lies beside the checkout, and beside the folders above it, to the same place around its copy. */
async function linkNeighbours(top: string, checkout: string, slot: string): Promise<void> {
  for (const onTheWay of foldersDownTo(checkout).filter((path) => path !== top && isInside(top, path))) {
    const folder = dirname(onTheWay);
    const isEveryones = folder === "/" || ((await stat(folder)).mode & STICKY) !== 0;
    const names = isEveryones && onTheWay !== checkout ? [] : await readdir(folder).catch(() => []);
    if (names.length > MAX_NEIGHBOURS) continue;
    const neighbours = names.filter((name) => !NEVER_SHARED.has(name)).map((name) => join(folder, name));
    const wanted = neighbours.filter((path) => path !== onTheWay && !isInside(path, slot));
    await Promise.all(wanted.map((path) => symlink(path, join(slot, relative(top, path))).catch(() => undefined)));
  }
}

/**
 * A run's copies, in the work area. Each has a numbered slot, which stands for the nearest folder that the checkout and
 * the area share. So a copy has the checkout's name, and `../sibling` or a setting further up is found as it is there.
 */
export class RunPlaces implements Places {
  readonly #runDir: string;
  readonly #home: string;
  /** Holds the slots of all runs. */
  readonly allRuns: string;
  readonly slots: string;
  readonly trash: string;

  constructor(
    runDir: string,
    private readonly checkout = "",
  ) {
    this.#runDir = runDir;
    this.#home = basename(dirname(runDir)) === "runs" ? dirname(dirname(runDir)) : join(runDir, "home");
    this.allRuns = join(workArea(this.#home), "copies");
    this.slots = join(this.allRuns, basename(runDir));
    this.trash = join(this.allRuns, "trash");
  }

  rootOf(name: string): string {
    return entryAt(this.#entry(name))
      ? copyPaths.root(this.#runDir, name)
      : join(this.slots, name, relative(this.#top(), this.checkout));
  }

  stampsOf(name: string): string {
    return copyPaths.stamps(this.#runDir, name);
  }

  cacheOf(name: string): string {
    return join(this.slots, name, "brood-cache");
  }

  async prepare(name: string): Promise<void> {
    const root = this.rootOf(name);
    if (entryAt(root) && entryAt(this.#entry(name))) return;
    const slot = makeWorkFolder(this.#home, "copies", basename(this.#runDir), name);
    await mkdir(copyPaths.all(this.#runDir), { recursive: true });
    if (!entryAt(this.#entry(name))) await symlink(root, this.#entry(name));
    await mkdir(root, { recursive: true, mode: 0o700 });
    await linkNeighbours(this.#top(), this.checkout, slot);
  }

  /** Moves copies out of the way, which takes no time however large they are. */
  async discard(names: readonly string[]): Promise<void> {
    for (const name of names) {
      // The stamps go first, so that what is left after a kill is not taken for a whole copy.
      await rm(this.stampsOf(name), { recursive: true, force: true });
      await mkdir(this.trash, { recursive: true, mode: 0o700 });
      await rename(join(this.slots, name), join(this.trash, randomUUID())).catch((error: unknown) => {
        if (codeOf(error) !== "ENOENT") throw error;
      });
      await rm(this.#entry(name), { recursive: true, force: true });
    }
    for (const folder of [this.slots, copyPaths.all(this.#runDir), this.stampsOf("")])
      await rmdir(folder).catch(() => undefined);
  }

  /** Deletes what any run has discarded. It can be cut short, and the next run goes on with it. */
  async emptyTrash(tools: FileTools): Promise<void> {
    const names = await readdir(this.trash).catch(() => []);
    // Deleting mostly waits for the disk, so many at once take a fraction of the time.
    await Promise.all(names.map((name) => tools.remove(this.trash, [toBytePath(name)])));
  }

  #entry(name: string): string {
    return join(copyPaths.all(this.#runDir), name);
  }

  #top(): string {
    return foldersDownTo(dirname(this.checkout)).findLast((folder) => isInside(folder, this.slots)) ?? "/";
  }
}
