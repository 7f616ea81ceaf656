import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Snapshot } from "../transcript/workspace-records.js";
import type { FolderOffer, RunApi, WorkerApi } from "../worker/queue/messages.js";
import type { Peer } from "../worker/queue/peer.js";
import type { Copy } from "../workspace/copy.js";
import type { SourceFolder } from "../workspace/source.js";
import { prepareEnvironment } from "../workspace/environment.js";
import { FileTools } from "../workspace/file-tools.js";
import { Lock } from "../base/lock.js";
import { lookOutside, type Outside } from "../workspace/outside.js";
import { copyPaths, type Places } from "../workspace/places.js";
import { Pool } from "../workspace/pool.js";
import type { Programs } from "../workspace/programs.js";
import { Store } from "../workspace/store.js";
import { findMissing, unpack } from "../workspace/transfer.js";
import { Installations } from "./installations.js";

export type RunPeer = Peer<RunApi, WorkerApi>;

const MAX_TREES_REMEMBERED = 10_000;

/** A folder that a seat works in, and what gives it back. */
export interface FolderLease {
  copy: Copy;
  giveBack: () => void;
}

/** Each copy has the name of the user's folder. That name comes from another machine, so it must lead nowhere else. */
function placesIn(dir: string, folderName: string): Places {
  const rootOf = (name: string): string =>
    join(dir, "slots", name, /^\.{0,2}$/.test(folderName) ? "files" : folderName);
  return {
    rootOf,
    stampsOf: (name) => copyPaths.stamps(dir, name),
    cacheOf: (name) => join(dir, "caches", name),
    prepare: (name) => mkdir(rootOf(name), { recursive: true }),
  };
}

/** What a worker keeps of one project, from run to run: its objects, its dependencies, and copies to use again. */
export class Project {
  readonly store: Store;
  readonly installations: Installations;
  readonly #pool: Pool;
  readonly #fetching = new Lock();
  /** Trees that the store holds whole. */
  readonly #held = new Set<string>();
  readonly #outsides = new WeakMap<SourceFolder, Promise<Outside>>();
  #newest: string | undefined;
  readonly #views = new Map<string, { copy: Promise<Copy>; users: number }>();

  private constructor(store: Store, pool: Pool, installations: Installations) {
    this.store = store;
    this.#pool = pool;
    this.installations = installations;
  }

  static async open(programs: Programs, dir: string, objectFormat: string, name: string): Promise<Project> {
    const store = await Store.standingAlone(programs, dir, objectFormat);
    const tools = new FileTools(programs);
    const names = await readdir(join(dir, "slots")).catch(() => []);
    const pool = new Pool(store, tools, placesIn(dir, name), { free: names, all: names });
    return new Project(store, pool, await Installations.open(store, tools, dir));
  }

  /** Gets what the store lacks of `tree`, which is nothing that any earlier tree had. `near` is one that it holds. */
  async fetch(peer: RunPeer, tree: string, near?: string): Promise<void> {
    if (this.#held.has(tree)) return;
    await this.#fetching.run(async () => {
      if (this.#held.has(tree)) return;
      const ids = await peer.ask("listObjects", { tree, have: near ?? this.#newest });
      for (let wanted = await findMissing(this.store, ids); wanted.length > 0; ) {
        const { count, pack } = await peer.ask("packObjects", { wanted });
        await unpack(this.store, Buffer.from(pack, "base64"));
        wanted = wanted.slice(count);
      }
      if (this.#held.size >= MAX_TREES_REMEMBERED) this.#held.clear();
      this.#held.add(tree);
      this.#newest = tree;
    });
  }

  /** A copy that holds `tree`, as uncommitted work on top of `start`. */
  async lendCopy(source: SourceFolder, start: string, tree: string): Promise<FolderLease> {
    const copy = await this.#pool.take(source, this.#commit(start), tree);
    return { copy, giveBack: () => this.#pool.release(copy) };
  }

  /** One copy serves all who only read the same files. It stays until other files are wanted. */
  async lendView(source: SourceFolder, start: string, tree: string): Promise<FolderLease> {
    const key = `${start} ${tree} ${source.root}`;
    for (const [other, { copy, users }] of this.#views) {
      if (other === key || users > 0) continue;
      this.#views.delete(other);
      this.#pool.release(await copy);
    }
    const view = this.#views.get(key) ?? { copy: this.#pool.take(source, this.#commit(start), tree), users: 0 };
    this.#views.set(key, view);
    view.users++;
    try {
      return { copy: await view.copy, giveBack: () => view.users-- };
    } catch (error) {
      this.#views.delete(key);
      throw error;
    }
  }

  /** The variables for commands in a copy. What `--setup` installed outside its folder leads to that folder, not the copy. */
  environmentOf(
    copy: Copy,
    source: SourceFolder,
    { tree, prefix }: FolderOffer,
    env: Record<string, string>,
  ): Promise<Record<string, string>> {
    const installed = source.root || join(this.store.repository.root, "installed");
    const outside =
      this.#outsides.get(source) ?? lookOutside(this.store, installed, tree, { env, cwd: join(installed, prefix) });
    this.#outsides.set(source, outside);
    copy.environment ??= outside.then((found) => prepareEnvironment(env, found, copy));
    return copy.environment;
  }

  #commit(tree: string): Snapshot {
    return this.store.commit(tree, [], "Files as brood found them");
  }
}
