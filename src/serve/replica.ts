import type { RunApi } from "../worker/queue/messages.js";
import type { Takes } from "../worker/queue/peer.js";
import { FileUpdate } from "../workspace/file-update.js";
import type { Folder } from "../workspace/folder.js";
import { Lock } from "../workspace/lock.js";
import { packChanges } from "../workspace/transfer.js";
import type { Project, RunPeer } from "./project.js";

interface SyncOptions {
  /** Records of the call that made the changes, which are stored with them or not at all. */
  around?: Takes<RunApi, "sync">["around"];
  /** Also fetches what has changed at the run's end. With `over`, that replaces whatever is in its way. */
  pull?: boolean | "over";
}

/** A folder on a worker that is kept equal to its original on the run's machine. */
export class Replica {
  readonly #project: Project;
  readonly #folder: Folder;
  readonly #peer: RunPeer;
  readonly #lock = new Lock();
  /** The tree that both ends last held. */
  #base: string;

  constructor(project: Project, folder: Folder, peer: RunPeer, base: string) {
    this.#project = project;
    this.#folder = folder;
    this.#peer = peer;
    this.#base = base;
  }

  /** Saves what has changed here. Whether there was any need to talk to the run. */
  sync({ around, pull }: SyncOptions = {}): Promise<boolean> {
    return this.#lock.run(async () => {
      const { store } = this.#project;
      const base = this.#base;
      const { tree } = await this.#folder.read();
      if (tree === base && !pull) return false;
      const pack = tree === base ? undefined : (await packChanges(store, base, tree)).toString("base64");
      const merged = await this.#peer.ask("sync", { base, tree, pack, around, pull: Boolean(pull) });
      if (merged !== tree) await this.#become(merged, tree, pull === "over");
      this.#base = merged;
      return true;
    });
  }

  async #become(tree: string, from: string, overwrites: boolean): Promise<void> {
    const { store } = this.#project;
    await this.#project.fetch(this.#peer, tree, from);
    if (overwrites) return this.#folder.checkOut(tree);
    const changes = await store.changes(from, tree);
    await new FileUpdate(store, this.#folder.root, changes).write();
    this.#folder.track(changes.filter(({ before }) => !before).map(({ path }) => path));
  }
}
