import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { FolderOffer, RunApi } from "../worker/queue/messages.js";
import type { Takes } from "../worker/queue/peer.js";
import type { BytePath } from "../workspace/byte-paths.js";
import { FileUpdate } from "../workspace/file-update.js";
import type { Folder } from "../workspace/folder.js";
import { Lock } from "../workspace/lock.js";
import { type Nested, readNested, readSideCommits, type SideCommit, treesOf } from "../workspace/side-work.js";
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
  readonly #offer: FolderOffer;
  /** What the run has of a copy's side work. */
  #nested: Nested[];
  #sideCommits: SideCommit[] = [];

  constructor(project: Project, folder: Folder, peer: RunPeer, offer: FolderOffer) {
    this.#project = project;
    this.#folder = folder;
    this.#peer = peer;
    this.#offer = offer;
    this.#base = offer.tree;
    this.#nested = offer.nested ?? [];
  }

  /** Saves what has changed here. Whether there was any need to talk to the run. */
  sync({ around, pull }: SyncOptions = {}): Promise<boolean> {
    return this.#lock.run(async () => {
      const { store } = this.#project;
      const base = this.#base;
      const { tree, nestedRepositories } = await this.#folder.read();
      const { nested, side } = this.#offer.kind === "copy" ? await this.#newSideWork(nestedRepositories) : {};
      const hasFiles = tree !== base || nested !== undefined;
      if (!hasFiles && !side && !pull) return false;
      const [known, wanted] = [
        [base, ...treesOf(this.#nested)],
        [tree, ...treesOf(nested ?? [])],
      ];
      const pack = hasFiles ? (await packChanges(store, known, wanted)).toString("base64") : undefined;
      const merged = await this.#peer.ask("sync", { base, tree, pack, nested, side, around, pull: Boolean(pull) });
      this.#nested = nested ?? this.#nested;
      this.#sideCommits = side?.commits ?? this.#sideCommits;
      if (merged !== tree) await this.#become(merged, tree, pull === "over");
      this.#base = merged;
      return true;
    });
  }

  async #newSideWork(repositories: BytePath[]): Promise<Pick<Takes<RunApi, "sync">, "nested" | "side">> {
    const { store } = this.#project;
    const { root } = this.#folder;
    const [nested, commits] = [await readNested(store, root, repositories), await readSideCommits(store, root)];
    const news = JSON.stringify(nested) === JSON.stringify(this.#nested) ? {} : { nested };
    if (isDeepStrictEqual(commits, this.#sideCommits)) return news;
    const tips = commits.map(({ id }) => id);
    const pack = await packChanges(store, [this.#offer.start], tips, join(root, ".git", "objects"));
    return { ...news, side: { commits, pack: pack.toString("base64") } };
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
