import { mkdir, realpath } from "node:fs/promises";
import { basename, dirname, relative } from "node:path";
import { isInside } from "../policy/paths.js";
import { ROOT_ID } from "../transcript/run-records.js";
import { includedIn } from "../policy/worktree-include.js";
import { isMerged, type Snapshot, type WorkspaceState, type WorkspaceStep } from "../transcript/workspace-records.js";
import { type BytePath, foldersAbove, outermost, pathsIn, toBytePath } from "./byte-paths.js";
import type { SourceFolder } from "./source.js";
import type { Copy } from "./copy.js";
import { prepareEnvironment } from "./environment.js";
import { FileTools } from "./file-tools.js";
import { Folder } from "./folder.js";
import { Installed } from "./installed.js";
import { Lock } from "../base/lock.js";
import type { IsolationOptions } from "./options.js";
import { lookOutside, type Outside } from "./outside.js";
import { copyPaths, RunPlaces } from "./places.js";
import { Pool, surveyCopies } from "./pool.js";
import type { Programs } from "./programs.js";
import { staysOutOfCopies } from "./relocate.js";
import { Repository } from "./repository.js";
import { Store } from "./store.js";
import { readHistory, type UserHistory } from "./user-history.js";

/** The agent whose copy is meant. Undefined is the user's folder, or the run's branch. */
export type Target = string | undefined;

/** A target at one moment. */
export interface View {
  snapshot: Snapshot;
  /** The user's HEAD under it. */
  head: string | undefined;
  source: SourceFolder;
}

/** What the parts of isolation share in one process: the repository, the folders and the journal. */
export class Workspace {
  readonly state: WorkspaceState;
  userFolder: Folder;
  /** Held while a target is read or written, so that nobody sees half of a merge. */
  readonly lock = new Lock();
  /** The user's submodules and the like. Copies get their files as if they were ignored. */
  readonly nestedRepositories: BytePath[] = [];
  /** Trees on which a check has failed. */
  readonly refusedTrees = new Set<string>();
  journalFailed = false;
  readonly installed: Installed;
  /** The user's files before any work landed. */
  firstTree = "";
  #userTree = "";
  #outside: Promise<Outside> | undefined;
  readonly #includes: SourceFolder["includes"];
  readonly #histories = new Map<string, UserHistory>();
  readonly #commits = new Map<string, Snapshot>();
  readonly #kept = new Set<string>();
  readonly #queuedViews = new Map<Target, Promise<View>>();
  /** Those of brood's own folders that lie inside the repository. */
  #ownFolders: BytePath[] = [];

  private constructor(
    readonly options: IsolationOptions,
    readonly store: Store,
    readonly pool: Pool,
    readonly places: RunPlaces,
  ) {
    this.installed = new Installed(pool);
    // Read once, so that no work that lands can ask for a secret.
    this.#includes = includedIn(store.repository.root);
    this.state = options.state;
    this.userFolder = new Folder(store, store.repository.root, { skipUnreadable: true });
  }

  /** `copiers` does the slow work on whole folders, which can be cut short at any point without harm. */
  static async open(options: IsolationOptions, programs: Programs, copiers = programs): Promise<Workspace> {
    const repository = await Repository.find(programs, options.cwd);
    await mkdir(options.runDir, { recursive: true });
    const runDir = await realpath(options.runDir);
    const store = await Store.create(repository, copyPaths.store(runDir), options.env);
    const places = new RunPlaces(runDir, repository.root);
    const found = await surveyCopies(runDir, options.state);
    // One that lies in the run's folder would not behave as the checkout does.
    const free = found.free.filter((name) => isInside(places.slots, places.rootOf(name)));
    const pool = new Pool(store, new FileTools(copiers), places, { ...found, free });
    const workspace = new Workspace(options, store, pool, places);

    workspace.#ownFolders = [basename(dirname(runDir)) === "runs" ? dirname(runDir) : runDir, places.allRuns]
      .filter((folder) => isInside(repository.root, folder))
      .map((folder) => toBytePath(relative(repository.root, folder)));
    await store.ignore([...workspace.#ownFolders, ...options.state.products]);
    await workspace.#startReading();
    return workspace;
  }

  /** For the rest of the run, these count as ignored files do. */
  async ignoreProducts(paths: readonly BytePath[]): Promise<void> {
    if (paths.length === 0) return;
    this.record({ kind: "built", paths: [...paths] });
    await this.lock.run(async () => {
      await this.store.ignore(paths);
      const products = new Set(paths);
      if (!(await this.store.filesOf(this.#userTree)).some(({ path }) => products.has(path))) return;
      // An index goes on counting a file that it has once read.
      this.userFolder = new Folder(this.store, this.userFolder.root, { skipUnreadable: true });
      await this.#startReading();
    });
  }

  /** After one failure the state may be ahead of the disk, so nothing more is done on its word. */
  record(step: WorkspaceStep): void {
    this.journalFailed ||= !this.options.record(step);
    this.checkJournal();
  }

  checkJournal(): void {
    if (this.journalFailed) throw new Error("The run's journal could not be written, so no more work is merged.");
  }

  async keep(...snapshots: Snapshot[]): Promise<void> {
    const commits = [...new Set(snapshots.map(({ commit }) => commit))].filter((commit) => !this.#kept.has(commit));
    if (commits.length > 0) await this.store.repository.keep(this.options.runId, commits);
    for (const commit of commits) this.#kept.add(commit);
  }

  /** The nearest agent, from `parent` up, that still has a copy. */
  targetFor(parent: string | undefined): Target {
    let agent = parent;
    while (agent !== undefined && !this.state.activeStay(agent)) agent = this.state.stays.get(agent)?.parent;
    return agent;
  }

  /** Whether the agent's copy gets no ignored files. The parent of all always works here. */
  isBare(agent: string): boolean {
    return (this.options.bareCopies ?? false) && agent !== ROOT_ID;
  }

  folderOf(target: Target): Folder {
    const stay = this.state.activeStay(target);
    return stay ? this.pool.of(stay).folder : this.userFolder;
  }

  /** The target as it is now. Those who ask while another waits its turn share one answer. */
  view(target: Target): Promise<View> {
    const queued =
      this.#queuedViews.get(target) ??
      this.lock.run(() => {
        this.#queuedViews.delete(target);
        return this.viewWhileLocked(target);
      });
    this.#queuedViews.set(target, queued);
    return queued;
  }

  async viewWhileLocked(target: Target): Promise<View> {
    const stay = this.state.activeStay(target);
    const folder = this.folderOf(target);
    const [tree, head] = stay
      ? [(await folder.read()).tree, stay.head || undefined]
      : await Promise.all([this.#readUserFolder(), this.store.repository.head()]);
    const supplier = this.options.bareCopies ? this.userFolder : folder;
    const { branch } = this.state;
    const [ignored, emptyFolders, history] = await Promise.all([
      supplier.others("ignored").then((paths) => this.#forCopies(supplier, paths)),
      supplier
        .emptyFolders()
        .then((paths) =>
          new FileTools(this.store.repository.programs).find(supplier.root, paths, [
            "-name",
            ".git",
            "-prune",
            "-o",
            "-type",
            "d",
          ]),
        ),
      this.#historyAt(!stay && branch ? branch.head : head),
    ]);
    const built = supplier === folder ? tree : this.#userTree;
    const source = { root: supplier.root, ignored, emptyFolders, history, tree: built, includes: this.#includes };
    if (!stay && branch) return { snapshot: branch.view, head: branch.head, source };
    const snapshot = this.#commitOnce(tree, stay?.base.commit ?? head);
    return { snapshot, head, source };
  }

  /** What the agent's copy has of the user's repository. */
  async historyOf(agent: Target): Promise<UserHistory | undefined> {
    const stay = this.state.activeStay(agent);
    return stay && !this.isBare(agent ?? "") ? this.#historyAt(stay.head) : undefined;
  }

  outside(): Promise<Outside> {
    this.#outside ??= lookOutside(this.store, this.store.repository.root, this.#userTree, this.options);
    return this.#outside;
  }

  /** The variables for commands in a copy. */
  environmentOf(copy: Copy): Promise<Record<string, string>> {
    copy.environment ??= this.outside().then((outside) => prepareEnvironment(this.options.env, outside, copy));
    return copy.environment;
  }

  async #historyAt(head: string | undefined): Promise<UserHistory | undefined> {
    if (!head) return undefined;
    const history =
      this.#histories.get(head) ?? (await readHistory(this.store, head, this.#userTree, this.nestedRepositories));
    this.#histories.set(head, history);
    return history;
  }

  #commitOnce(tree: string, parent: string | undefined): Snapshot {
    const key = `${tree} ${parent}`;
    const snapshot =
      this.#commits.get(key) ?? this.store.commit(tree, parent ? [parent] : [], "Files as brood found them");
    this.#commits.set(key, snapshot);
    return snapshot;
  }

  async #startReading(): Promise<void> {
    this.userFolder.track(await this.store.repository.trackedButIgnored());
    await this.#readUserFolder();
    this.firstTree = this.state.landings.find(isMerged)?.before ?? this.#userTree;
  }

  async #readUserFolder(): Promise<string> {
    const { tree, nestedRepositories } = await this.userFolder.read();
    if (nestedRepositories.length > 0) await this.store.ignore(nestedRepositories);
    this.nestedRepositories.push(...nestedRepositories);
    this.#userTree = tree;
    return tree;
  }

  /** Leaves out secrets, and brood's own folder, which would be copied into itself. */
  async #forCopies(folder: Folder, ignored: readonly BytePath[]): Promise<BytePath[]> {
    let paths = outermost(ignored);
    for (const above of this.#ownFolders.flatMap(foldersAbove)) {
      if (!paths.includes(above)) continue;
      paths = [...paths.filter((path) => path !== above), ...(await pathsIn(folder.root, above))];
    }
    return paths.filter((path) => !this.#ownFolders.includes(path) && !staysOutOfCopies(path, this.#includes));
  }
}
