import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../base/errors.js";
import { isInside } from "../policy/paths.js";
import type { FolderOffer, RunApi } from "../worker/queue/messages.js";
import type { Takes } from "../worker/queue/peer.js";
import { type BytePath, isWithin, outermost, toBytePath, toText } from "../workspace/byte-paths.js";
import { FileTools } from "../workspace/file-tools.js";
import { FileUpdate } from "../workspace/file-update.js";
import type { Folder } from "../workspace/folder.js";
import { GitFolder } from "../workspace/git-folder.js";
import { Lock } from "../base/lock.js";
import { type Nested, readNested, readSideCommits, type SideCommit, treesOf } from "../workspace/side-work.js";
import { packChanges } from "../workspace/transfer.js";
import { trackIgnored } from "../workspace/work.js";
import type { Project, RunPeer } from "./project.js";

const MAX_IGNORED_KIB = 10 * 1024;

type Changes = Pick<Takes<RunApi, "sync">, "pack" | "gitFolder" | "nested" | "side" | "leftBehind">;

interface SyncOptions {
  /** Records of the call that made the changes, which are stored with them or not at all. */
  around?: Takes<RunApi, "sync">["around"];
  /** Also fetches what has changed at the run's end. With `over`, that replaces whatever is in its way. */
  pull?: boolean | "over";
}

/** A folder on a worker that is kept equal to its original on the run's machine. */
export class Replica {
  readonly gitFolder: GitFolder;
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
  #savesSideWork = true;
  /** What the run has of a workspace's own repository. */
  #history: string | undefined;
  /** Ignored folders that are too large to save. */
  readonly #large = new Set<BytePath>();
  readonly #edited = new Set<string>();

  constructor(project: Project, folder: Folder, peer: RunPeer, offer: FolderOffer) {
    this.#project = project;
    this.#folder = folder;
    this.#peer = peer;
    this.#offer = offer;
    this.#base = offer.tree;
    this.#nested = offer.nested ?? [];
    this.#history = offer.gitFolder;
    this.gitFolder = new GitFolder(project.store, folder.root);
  }

  /** Has the files that a file tool wrote saved even if git ignores them. Gives the ignored ones that stay here. */
  async noteWritten(paths: readonly string[], byFileTool: boolean): Promise<string[]> {
    const { root } = this.#folder;
    const fresh = paths.filter((path) => isInside(root, path) && !this.#edited.has(path) && existsSync(path));
    if (fresh.length === 0 || this.#offer.kind !== "copy") return [];
    if (byFileTool) for (const path of fresh) this.#edited.add(path);
    const written = fresh.map((path) => toBytePath(relative(root, path)));
    const { leftOut } = await trackIgnored(this.#folder, written, new Set(byFileTool ? written : []));
    return leftOut.map(toText);
  }

  /** Saves what has changed here. Whether there was any need to talk to the run. */
  sync({ around, pull }: SyncOptions = {}): Promise<boolean> {
    return this.#lock.run(async () => {
      const base = this.#base;
      if (this.#offer.kind === "workspace") await this.#trackSmallIgnored();
      const { tree, nestedRepositories } = await this.#folder.read();
      const changes = await this.#changesTo(tree, nestedRepositories);
      const { pack, gitFolder, nested, side, leftBehind } = changes;
      if (!pack && !side && !leftBehind && !pull) return false;
      const merged = await this.#peer.ask("sync", { base, tree, ...changes, around, pull: Boolean(pull) });
      this.#nested = nested ?? this.#nested;
      this.#history = gitFolder ?? this.#history;
      this.#sideCommits = side?.commits ?? this.#sideCommits;
      if (merged !== tree) await this.#become(merged, tree, pull === "over");
      this.#base = merged;
      return true;
    });
  }

  async forget(): Promise<void> {
    await Promise.all([this.#folder.forget(), this.gitFolder.forget()]);
  }

  /** A check on the run's machine, or the next worker, may need what an attempt wrote there. Dependencies stay. */
  async #trackSmallIgnored(): Promise<void> {
    const { programs } = this.#project.store.repository;
    const folder = this.#folder;
    const ignored = outermost(await folder.others("ignored")).filter((path) => !isWithin(path, this.#large));
    for (const path of ignored) {
      const { raw } = await programs.run("du", ["-sk", `./${toText(path)}`], { cwd: folder.root, accept: [1] });
      if (Number.parseInt(raw, 10) > MAX_IGNORED_KIB) this.#large.add(path);
    }
    const small = ignored.filter((path) => !this.#large.has(path));
    folder.track(
      await new FileTools(programs).find(folder.root, small, ["-name", ".git", "-prune", "-o", "!", "-type", "d"]),
    );
  }

  /** Side work that cannot travel, such as a large clone, must not keep the edits from doing so. */
  async #changesTo(tree: string, repositories: BytePath[]): Promise<Changes> {
    if (!this.#savesSideWork) return { pack: await this.#pack(tree) };
    try {
      const sideWork = await this.#newSideWork(repositories);
      return { ...sideWork, pack: await this.#pack(tree, sideWork) };
    } catch (error) {
      const pack = await this.#pack(tree);
      this.#savesSideWork = false;
      return { pack, leftBehind: messageOf(error) };
    }
  }

  async #pack(tree: string, { nested, gitFolder }: Changes = {}): Promise<string | undefined> {
    if (tree === this.#base && !nested && !gitFolder) return undefined;
    const known = [this.#base, this.#history ?? [], treesOf(this.#nested)].flat();
    const wanted = [tree, gitFolder ?? [], treesOf(nested ?? [])].flat();
    return (await packChanges(this.#project.store, known, wanted)).toString("base64");
  }

  async #newSideWork(repositories: BytePath[]): Promise<Changes> {
    const { store } = this.#project;
    const { root } = this.#folder;
    const nested = await readNested(store, root, repositories);
    const news = JSON.stringify(nested) === JSON.stringify(this.#nested) ? {} : { nested };
    if (this.#offer.kind === "workspace") {
      const gitFolder = await this.gitFolder.read();
      return gitFolder === this.#history ? news : { ...news, gitFolder };
    }
    const commits = await readSideCommits(store, root);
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
