import { createHash } from "node:crypto";
import { firstNames } from "../base/text.js";
import type { Warn } from "../transcript/jsonl.js";
import { type BytePath, toText } from "./byte-paths.js";
import { FileUpdate } from "./file-update.js";
import type { Folder } from "./folder.js";
import { Lock } from "../base/lock.js";
import type { Store } from "./store.js";
import type { Withholds } from "./withholding.js";

const NAMES_SHOWN = 5;

/** The tree that a store last showed to a worker, from which the next is only a few changes away. */
const lastShown = new WeakMap<Store, string>();

export function namesOf(paths: readonly BytePath[]): string {
  return firstNames(paths.map(toText), NAMES_SHOWN);
}

/** A folder on the run's machine that workers mirror. What is in it is what has been saved. No file that it withholds leaves it. */
export class Original {
  readonly store: Store;
  readonly folder: Folder;
  readonly withholds: Withholds;
  readonly #warn: Warn;
  readonly #lock: Pick<Lock, "run">;
  #queuedOffer: Promise<string> | undefined;
  /** What the last offer left out: files of secrets, and repositories inside the folder. */
  leftOut: { secrets: BytePath[]; repositories: BytePath[] } = { secrets: [], repositories: [] };

  /** `lock` is held by whoever else writes to the folder. */
  constructor(store: Store, folder: Folder, withholds: Withholds, warn: Warn, lock: Pick<Lock, "run"> = new Lock()) {
    this.store = store;
    this.folder = folder;
    this.withholds = withholds;
    this.#warn = warn;
    this.#lock = lock;
  }

  /** The files as they are now. Those who ask while another waits its turn share one answer. */
  offer(): Promise<string> {
    this.#queuedOffer ??= this.#lock.run(async () => {
      this.#queuedOffer = undefined;
      const { tree, nestedRepositories } = await this.folder.read();
      const { shown, withheld } = await this.#show(tree);
      this.leftOut = { secrets: withheld, repositories: nestedRepositories };
      return shown;
    });
    return this.#queuedOffer;
  }

  /** `tree` without its secrets. */
  async show(tree: string): Promise<string> {
    return (await this.#show(tree)).shown;
  }

  async #show(tree: string): Promise<{ shown: string; withheld: BytePath[] }> {
    const { store } = this;
    const last = lastShown.get(store);
    const empty = createHash(store.repository.objectFormat).update("tree 0\0").digest("hex");
    const { shown, withheld } = await this.#withSecretsOf(last ?? empty, tree);
    if (!last && withheld.length > 0)
      this.#warn(
        `Workers get no file that may hold secrets or that a rule denies reading: ${namesOf(withheld)}. --queue-send names those that may travel.`,
      );
    lastShown.set(store, shown);
    return { shown, withheld };
  }

  /**
   * Adds to the folder what a worker changed from `base` to `work`. Gives what the worker's folder should then hold, and
   * the changes that could not be made.
   * Reading the folder is most of the cost, so what changed here is left out, unless it is in the way or `pull` is set.
   */
  save(base: string, work: string, pull: boolean): Promise<{ tree: string; skipped: BytePath[] }> {
    return this.#lock.run(async () => {
      if (!pull && (await this.#write(base, work)).length === 0) return { tree: work, skipped: [] };
      const { shown: current } = await this.#withSecretsOf(base, (await this.folder.read()).tree);
      if (work === base) return { tree: current, skipped: [] };
      const tree = current === base ? work : await this.#merge(base, current, work);
      return { tree, skipped: await this.#write(current, tree) };
    });
  }

  async #write(from: string, to: string): Promise<BytePath[]> {
    const changes = await this.store.changes(from, to);
    const update = new FileUpdate(this.store, this.folder.root, changes);
    await update.removeHalfWritten();
    const skipped = await update.write();
    // The worker counts them from now on, even if a later change has git ignore them.
    this.folder.track(changes.filter(({ path, before }) => !before && !skipped.includes(path)).map(({ path }) => path));
    return skipped;
  }

  /** A conflict stays as markers, which keep the work from being merged until its agent has removed them. */
  async #merge(base: string, current: string, work: string): Promise<string> {
    const { store } = this;
    const start = store.commit(base, [], "Files as last saved");
    const { tree, conflicts } = await store.merge(start, current, store.commit(work, [start.commit], "Work"));
    if (conflicts.length > 0) this.#warn(`${namesOf(conflicts)} changed on a worker and here at once, and conflict.`);
    return tree;
  }

  /** `tree`, but with every file of secrets as `base` has it. */
  async #withSecretsOf(base: string, tree: string): Promise<{ shown: string; withheld: BytePath[] }> {
    const changes = await this.store.changes(base, tree);
    const secrets = changes.filter(({ path }) => this.withholds(path));
    const withheld = secrets.map(({ path }) => path);
    if (secrets.length === 0) return { shown: tree, withheld };
    if (secrets.length === changes.length) return { shown: base, withheld };
    const undone = secrets.map(({ path, before }) => [path, before] as const);
    return { shown: await this.store.withEntries(tree, undone), withheld };
  }
}
