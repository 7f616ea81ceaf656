import { mkdir, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Snapshot } from "../transcript/workspace-records.js";
import { type BytePath, isWithin, splitAtNul, statIn, toBytePath, toText } from "./byte-paths.js";
import { Dependencies, type Source } from "./dependencies.js";
import type { FileTools } from "./file-tools.js";
import { Folder } from "./folder.js";
import type { Places } from "./places.js";
import { gitIn, hasOwnObjects } from "./side-work.js";
import type { Store } from "./store.js";

/**
 * A checkout for one agent or one check at a time. It is a repository of its own, because in a linked worktree the
 * agent's branches, stash and configuration would be the user's too. brood never relies on that repository's state.
 */
export class Copy {
  readonly root: string;
  readonly cwd: string;
  readonly folder: Folder;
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
    this.#store = store;
    this.#tools = tools;
    this.#dependencies = new Dependencies(tools, this.root, places.stampsOf(name));
    this.#gitDir = join(this.root, ".git");
  }

  /** Discards all that is in the copy. It then holds `tree`, as uncommitted work on top of `head`. */
  async reset(source: Source, head: Snapshot, tree = head.tree): Promise<void> {
    await this.places.prepare(this.name);
    await rm(this.#gitDir, { recursive: true, force: true });
    const checkOut = (): Promise<void> => this.folder.checkOut(tree);
    await checkOut();
    await this.#dependencies.refresh(source, await this.folder.others("all"), checkOut);
    this.sourceRoot = source.root;
    await mkdir(this.cwd, { recursive: true });
    await this.#store.writeGitFolder(this.#gitDir, head.commit);
    if (tree === head.tree) await this.folder.copyIndexTo(join(this.#gitDir, "index"));
    else await this.moveHead(head);
  }

  /** Makes `git diff` in the copy show how its files differ from `head`. */
  async moveHead(head: Snapshot): Promise<void> {
    if (!(await this.#hasRepository())) {
      await rm(this.#gitDir, { force: true });
      await this.#store.writeGitFolder(this.#gitDir, head.commit);
    }
    for (const name of ["HEAD", "index", "index.lock"]) {
      await rm(join(this.#gitDir, name), { recursive: true, force: true });
    }
    await writeFile(join(this.#gitDir, "HEAD"), `${head.commit}\n`);
    await this.#store.git(["read-tree", head.tree], { index: join(this.#gitDir, "index") });
  }

  /** The commit that the agent is on, if it may have made any. */
  async ownHead(): Promise<string | undefined> {
    return (await this.#listCommits(["HEAD"]).catch(() => "")) || undefined;
  }

  /** Whether a stash or another branch holds commits that the files do not show. Rejects if git cannot tell. */
  async hasSideCommits(known: readonly string[]): Promise<boolean> {
    return (await this.#listCommits(["--ignore-missing", "--all", "--not", "HEAD", ...known])) !== "";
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

  /** Empties the copy, for when it cannot be reset. */
  wipe(): Promise<void> {
    return this.#tools.remove(dirname(this.root), [toBytePath(basename(this.root))]);
  }

  async #hasRepository(): Promise<boolean> {
    return (await statIn(this.root, ".git"))?.isDirectory() ?? false;
  }

  /** The first commit in the range. */
  async #listCommits(range: readonly string[]): Promise<string> {
    if (!(await this.#hasRepository()) || !(await hasOwnObjects(this.root))) return "";
    return (await gitIn(this.#store, this.root, ["rev-list", "--max-count=1", ...range, "--"])).raw;
  }
}
