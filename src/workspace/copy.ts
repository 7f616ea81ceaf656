import { lutimes, mkdir, readdir, readlink, rm, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Snapshot } from "../transcript/workspace-records.js";
import { type BytePath, foldersAbove, isWithin, onDisk, splitAtNul, statIn, toBytePath, toText } from "./byte-paths.js";
import { Dependencies } from "./dependencies.js";
import type { FileTools } from "./file-tools.js";
import { Folder } from "./folder.js";
import type { Places } from "./places.js";
import { relocate, relocateLink } from "./relocate.js";
import { gitIn, hasOwnObjects } from "./side-work.js";
import type { SourceFolder } from "./source.js";
import type { Store } from "./store.js";
import { showAsHead, type UserHistory, writeHistory } from "./user-history.js";

const OWN_DIR = ".git/brood";
const VIRTUALENV = `${OWN_DIR}/venv`;

/**
 * A checkout for one agent or one check at a time. It is a repository of its own, because in a linked worktree the
 * agent's branches, stash and configuration would be the user's too. brood never relies on that repository's state.
 */
export class Copy {
  readonly root: string;
  readonly cwd: string;
  readonly folder: Folder;
  /** For the files that its commands' variables name. Git sees none of them. */
  readonly ownDir: string;
  readonly virtualenv: string;
  readonly cacheDir: string;
  /** The variables of its commands, once they have been worked out. */
  environment: Promise<Record<string, string>> | undefined;
  /** The folder whose ignored files it holds. */
  sourceRoot: string | undefined;
  readonly #store: Store;
  readonly #tools: FileTools;
  readonly #dependencies: Dependencies;
  readonly #gitDir: string;

  /** `assume` is the tree that a copy from an earlier process was made from. */
  constructor(
    store: Store,
    tools: FileTools,
    private readonly places: Places,
    readonly name: string,
    assume?: string,
  ) {
    this.root = places.rootOf(name);
    this.cwd = join(this.root, store.repository.prefix);
    this.folder = new Folder(store, this.root, { assume });
    this.ownDir = join(this.root, OWN_DIR);
    this.virtualenv = join(this.root, VIRTUALENV);
    this.cacheDir = places.cacheOf(name);
    this.#store = store;
    this.#tools = tools;
    this.#dependencies = new Dependencies(tools, this.root, places.stampsOf(name));
    this.#gitDir = join(this.root, ".git");
  }

  /** Discards all that is in the copy. It then holds `tree`, as uncommitted work on top of `head`. */
  async reset(source: SourceFolder, head: Snapshot, tree = head.tree): Promise<void> {
    const { history } = source;
    this.environment = undefined;
    await this.places.prepare(this.name);
    await rm(this.#gitDir, { recursive: true, force: true });
    const isNew = (await readdir(this.root)).length === 0;
    await this.folder.checkOut(tree);
    await this.#dependencies.refresh(source, isNew ? [] : await this.folder.others("all"), async () => {
      await this.folder.checkOut(tree);
      await this.#outdateBuilds(source.tree ?? tree, tree);
    });
    this.sourceRoot = source.root;
    for (const folder of [toBytePath(this.#store.repository.prefix), ...(source.emptyFolders ?? [])])
      await this.#makeFolder(folder);
    await this.#store.writeGitFolder(this.#gitDir, head.commit);
    await this.#inheritVirtualenv(source);
    if (history) await writeHistory(this.#store, this.root, history);
    if (tree !== head.tree || history?.submodules.length) return this.moveHead(head, history);
    await this.folder.copyIndexTo(join(this.#gitDir, "index"));
    if (history) await showAsHead(this.#gitDir, history, tree);
  }

  /** Makes `git diff` in the copy show how its files differ from `head`. */
  async moveHead(head: Snapshot, history: UserHistory | undefined): Promise<void> {
    if (!(await this.#hasRepository())) {
      await rm(this.#gitDir, { force: true });
      await this.#store.writeGitFolder(this.#gitDir, head.commit);
    }
    for (const name of ["HEAD", "index", "index.lock"]) {
      await rm(join(this.#gitDir, name), { recursive: true, force: true });
    }
    await writeFile(join(this.#gitDir, "HEAD"), `${head.commit}\n`);
    const tree = history?.submodules.length ? await this.#store.withEntries(head.tree, history.submodules) : head.tree;
    await this.#store.git(["read-tree", tree], { index: join(this.#gitDir, "index") });
    // An agent may have left its refs in any state, and `head` alone shows the right files too.
    if (history)
      await showAsHead(this.#gitDir, history, tree).catch(() =>
        writeFile(join(this.#gitDir, "HEAD"), `${head.commit}\n`),
      );
  }

  /**
   * For a copy whose files will not be read back. What is uncommitted shows as such, for checks that test only what has
   * changed; and those of `trackedLinks` that lead into the checkout lead into the copy.
   */
  async readyForCheck({ history }: SourceFolder, trackedLinks: readonly BytePath[]): Promise<void> {
    if (history) await showAsHead(this.#gitDir, history, history.committedTree);
    const { root } = this.#store.repository;
    for (const path of trackedLinks) {
      const isLink = (await statIn(this.root, path))?.isSymbolicLink();
      if (isLink && isAbsolute(await readlink(onDisk(this.root, path)))) await relocateLink(root, this.root, path);
    }
  }

  /** The commit that the agent is on, if it may have made any. */
  async ownHead(): Promise<string | undefined> {
    return (await this.#listCommits(["HEAD"]).catch(() => "")) || undefined;
  }

  /** Whether a stash or another branch holds commits that the files do not show. Rejects if git cannot tell. */
  async hasSideCommits(known: readonly string[]): Promise<boolean> {
    const range = ["--ignore-missing", "--exclude=refs/replace/*", "--all", "--stdin", "--not", "HEAD"];
    return (await this.#listCommits(range, known.map((commit) => `^${commit}\n`).join(""))) !== "";
  }

  /** Files that were edited or added in the copies of the user's nested repositories. */
  async editsIn(repositories: readonly BytePath[]): Promise<BytePath[]> {
    const changed = new Set(await this.#dependencies.changedInCopy(repositories));
    const edits: BytePath[][] = [];
    for (const repository of repositories) {
      if (![...changed].some((path) => isWithin(path, new Set([repository])))) continue;
      const where = { index: this.#store.scratchPath(), workTree: join(this.root, toText(repository)) };
      const { raw } = await this.#store.git(["ls-files", "-z", "--others", "--exclude-standard"], where);
      edits.push(splitAtNul(raw).map((path) => `${repository}/${path}`));
    }
    return edits.flat().filter((path) => changed.has(path));
  }

  /** Clears the way for files that were ignored when the copy was made, unless its agent has changed them. */
  makeRoomFor(paths: readonly BytePath[]): Promise<void> {
    return this.#dependencies.removeUnchanged(paths);
  }

  /** Empties the copy, for when it cannot be reset. */
  wipe(): Promise<void> {
    return this.#tools.remove(dirname(this.root), [toBytePath(basename(this.root))]);
  }

  /** Build tools go by times, so a build that came from the source must not look newer than a file that differs from it. */
  async #outdateBuilds(builtFrom: string, tree: string): Promise<void> {
    const now = new Date();
    for (const { path, after } of await this.#store.changes(builtFrom, tree))
      if (after) await lutimes(onDisk(this.root, path), now, now);
  }

  /** Not where the tree has a file or a link on the way. */
  async #makeFolder(folder: BytePath): Promise<void> {
    for (const path of [...foldersAbove(folder), folder]) {
      const stats = await statIn(this.root, path);
      if (!stats) await mkdir(onDisk(this.root, path));
      else if (!stats.isDirectory()) return;
    }
  }

  /** What was installed in the copy that this one is made from. */
  async #inheritVirtualenv(source: SourceFolder): Promise<void> {
    if (!source.root || !(await statIn(source.root, `${VIRTUALENV}/pyvenv.cfg`))) return;
    await this.#tools.copy(source.root, this.root, [VIRTUALENV]);
    await relocate(this.#tools, source, this.root, [VIRTUALENV]);
  }

  async #hasRepository(): Promise<boolean> {
    return (await statIn(this.root, ".git"))?.isDirectory() ?? false;
  }

  /** The first commit in the range. */
  async #listCommits(range: readonly string[], input?: string): Promise<string> {
    if (!(await this.#hasRepository()) || !(await hasOwnObjects(this.root))) return "";
    return (await gitIn(this.#store, this.root, ["rev-list", "--max-count=1", ...range, "--"], { input })).raw;
  }
}
