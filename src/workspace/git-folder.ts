import { join } from "node:path";
import { entryAt } from "../policy/paths.js";
import { FileUpdate } from "./file-update.js";
import { Folder } from "./folder.js";
import { restoreRepository } from "./side-work.js";
import type { Store } from "./store.js";
import { historyIn } from "./transfer.js";

/** The history in the `.git` of a folder that travels, as a tree. */
export class GitFolder {
  readonly #store: Store;
  readonly #root: string;
  readonly #folder: Folder;
  #last: { whole: string; history: string } | undefined;

  constructor(store: Store, root: string) {
    this.#store = store;
    this.#root = root;
    this.#folder = new Folder(store, join(root, ".git"), { withIgnored: true });
  }

  /** Undefined if the folder is no repository. */
  async read(): Promise<string | undefined> {
    if (!entryAt(this.#folder.root)?.isDirectory()) return undefined;
    const { tree: whole } = await this.#folder.read();
    if (this.#last?.whole !== whole) this.#last = { whole, history: await historyIn(this.#store, whole) };
    return this.#last.history;
  }

  /** Makes the changes from one history to another. */
  async update(from: string | undefined, to: string): Promise<void> {
    const store = this.#store;
    const entry = entryAt(this.#folder.root);
    if (!entry) return restoreRepository(store, this.#root, to);
    if (!from || !entry.isDirectory()) return;
    await new FileUpdate(store, this.#folder.root, await store.changes(from, await historyIn(store, to))).write();
  }

  forget(): Promise<void> {
    return this.#folder.forget();
  }
}
