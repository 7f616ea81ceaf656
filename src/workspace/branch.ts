import { UsageError } from "../base/errors.js";
import type { Snapshot, Write } from "../transcript/workspace-records.js";
import { type BytePath, joinWithNul, splitAtNul, toText } from "./byte-paths.js";
import type { Change, Entry, Store } from "./store.js";

export type BranchMove = NonNullable<Write["branchMove"]>;

/** Commits for the run's branch, made ahead of the one step that moves it. */
export class BranchDraft {
  readonly #store: Store;
  readonly #from: string | undefined;
  #tip: { commit: string | undefined; tree: string };

  private constructor(store: Store, from: string | undefined, commit: string | undefined, tree: string) {
    this.#store = store;
    this.#from = from;
    this.#tip = { commit, tree };
  }

  /** `head` is where the branch starts, if it is not there yet. */
  static async open(store: Store, { name, head }: { name: string; head: string | undefined }): Promise<BranchDraft> {
    const found = await store.repository.branch(name);
    if (found?.checkedOut) {
      throw new UsageError(`The branch ${name} is checked out, so brood will not move it. Switch to another first.`);
    }
    return BranchDraft.on(store, found?.tip ?? head, found?.tip);
  }

  /** Commits on top of `commit`. `from` is where the branch is now, if it exists. */
  static async on(store: Store, commit: string | undefined, from?: string): Promise<BranchDraft> {
    const { raw } = await (commit ? store.git(["rev-parse", `${commit}^{tree}`]) : store.git(["mktree"]));
    return new BranchDraft(store, from, commit, raw);
  }

  get move(): BranchMove | undefined {
    const to = this.#tip.commit;
    return to === undefined ? undefined : { from: this.#from, to };
  }

  /**
   * Commits the changes that were made to `tree`, without the user's uncommitted work that `tree` also holds. Where the
   * two cannot be told apart, the file goes in whole and is listed as `mixed`.
   */
  async add(tree: string, changes: readonly Change[], message: string): Promise<{ commit: string; mixed: BytePath[] }> {
    const store = this.#store;
    const tip = this.#tip.tree;
    const onBranch = new Map((await store.changes(tree, tip)).map(({ path, after }) => [path, after]));
    const starts: [BytePath, Entry | undefined][] = [];
    const ends = new Map<BytePath, Entry | undefined>();
    const filtered = await this.#filteredAmong(changes.map(({ path }) => path));
    for (const { path, before, after } of changes) {
      const asCommitted = (entry: Entry | undefined, stored?: Entry): Promise<Entry | undefined> =>
        this.#asCommitted(path, entry, filtered.has(path), stored);
      if (onBranch.has(path)) starts.push([path, await asCommitted(before, onBranch.get(path))]);
      ends.set(path, await asCommitted(after, onBranch.has(path) ? onBranch.get(path) : before));
    }
    const whole = await store.withEntries(tip, [...ends]);
    if (starts.length === 0) return { commit: this.#commit(whole, message), mixed: [] };

    const base = store.commit(await store.withEntries(tip, starts), [], "Before");
    const merged = await store.merge(base, tip, store.commit(whole, [base.commit], "After"));
    // A conflict at a path that the child never touched was named by git itself, and is no file of anyone's.
    const unmarked = merged.conflicts.map((path) => [path, ends.get(path)] as const);
    const result = unmarked.length > 0 ? await store.withEntries(merged.tree, unmarked) : merged.tree;
    return { commit: this.#commit(result, message), mixed: merged.conflicts };
  }

  /** Adds a commit that takes `commit` back, and returns the files that conflict. */
  async revert(commit: string, message: string): Promise<BytePath[]> {
    const store = this.#store;
    const { raw } = await store.git(["log", "--first-parent", "-z", "-2", "--format=%T", commit, "--"]);
    const [tree = "", before = (await store.git(["mktree"])).raw] = splitAtNul(raw);
    const after: Snapshot = { commit, tree };
    const merged = await store.revert(before, after, this.#tip.tree);
    if (merged.conflicts.length === 0) this.#commit(merged.tree, message);
    return merged.conflicts;
  }

  #commit(tree: string, message: string): string {
    const parents = this.#tip.commit ? [this.#tip.commit] : [];
    const made = this.#store.commit(tree, parents, message, this.#store.settings.author);
    this.#tip = made;
    return made.commit;
  }

  /** The paths in which git converts more than line endings. */
  async #filteredAmong(paths: readonly BytePath[]): Promise<Set<BytePath>> {
    const args = ["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"];
    const { raw } = await this.#store.repository.git(args, { input: joinWithNul(paths) });
    const fields = raw.split("\0");
    return new Set(fields.filter((_, at) => at % 3 === 0 && !/^(unspecified|unset)$/.test(fields[at + 2] ?? "unset")));
  }

  /**
   * What `git add` would store over `stored`: the user's line endings and filters apply. A required filter that fails is
   * an error, since the exact bytes may be what it was to encrypt.
   */
  async #asCommitted(
    path: BytePath,
    entry: Entry | undefined,
    isFiltered: boolean,
    stored?: Entry,
  ): Promise<Entry | undefined> {
    const store = this.#store;
    if (!entry?.mode.startsWith("100")) return entry;
    if (!isFiltered) {
      const hasCrlf = async ({ id }: Entry): Promise<boolean> =>
        (await store.git(["grep", "-qIF", "\r", id], { accept: [1] })).code === 0;
      // Git leaves the line endings of a file that it already holds with CRLF.
      if (!(await hasCrlf(entry)) || (stored?.mode.startsWith("100") && (await hasCrlf(stored)))) return entry;
    }
    const input = (await store.git(["cat-file", "blob", entry.id])).bytes;
    const args = ["hash-object", "-w", "--stdin", `--path=${toText(path)}`];
    return { mode: entry.mode, id: (await store.repository.git(args, { input })).raw };
  }
}

/** Safe to repeat, even if commits were added since. */
export async function moveBranch({ repository }: Store, name: string, { from, to }: BranchMove): Promise<void> {
  const tip = (await repository.branch(name))?.tip;
  if (tip !== from && tip !== undefined) {
    const { code } = await repository.git(["merge-base", "--is-ancestor", to, tip], { accept: [1] });
    if (code === 0) return;
  }
  await repository.unlock(`refs/heads/${name}`);
  await repository.moveBranch(name, tip && from, to);
}
