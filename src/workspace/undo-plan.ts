import type { Change, Entry } from "../transcript/workspace-records.js";
import { absolute, type BytePath, foldCase } from "./byte-paths.js";
import { idsOf, LINK, sameContent, sameEntry, statter } from "./entries.js";
import { Folder } from "./folder.js";
import type { History } from "./history.js";
import { mergeText } from "./merge-text.js";

/** What is wanted, unless it has been changed since. */
function pick<Value>(expected: Value, now: Value, wanted: Value): Value {
  return now === expected ? wanted : now;
}

/** Works out what files will hold once changes are applied on top of whatever they hold now. It writes none of them. */
export class UndoPlan {
  readonly #history: History;
  readonly #statOf = statter();
  /** From what is on disk to what is planned. */
  readonly #planned = new Map<BytePath, Change>();
  #folder: Folder | undefined;

  constructor(history: History) {
    this.#history = history;
  }

  get changes(): Change[] {
    return [...this.#planned.values()].filter(({ before, after }) => !sameEntry(before, after));
  }

  /** Adds all of one landing's changes, or none. Returns the files that conflict. */
  async add(changes: readonly Change[]): Promise<BytePath[]> {
    const results = new Map<BytePath, Entry | undefined>();
    const conflicts: Change[] = [];
    this.#freeOtherSpellings(changes);
    for (const change of changes) {
      const result = await this.#merge(change, this.#of(change.path).after);
      if (result === "conflict") conflicts.push(change);
      else results.set(change.path, result);
    }
    const renamed = conflicts.length > 0 ? await this.#followRenames(changes, conflicts) : [];
    if (!renamed) return conflicts.map(({ path }) => path);
    for (const [path, entry] of [...results, ...renamed]) this.#of(path).after = entry;
    return [];
  }

  /** On a file system that ignores case, a renamed file answers to its old name too, and would seem to be in the way. */
  #freeOtherSpellings(changes: readonly Change[]): void {
    const going = new Map(changes.filter(({ after }) => !after).map(({ path }) => [foldCase(path), path]));
    for (const { path, before } of changes) {
      const other = before || this.#planned.has(path) ? undefined : going.get(foldCase(path));
      if (other && this.#statOf(other)?.ino === this.#statOf(path)?.ino) this.#planned.set(path, { path });
    }
  }

  #of(path: BytePath): Change {
    const known = this.#planned.get(path);
    if (known) return known;
    const entry = this.#history.files.save(path, this.#statOf(path));
    const change = { path, before: entry, after: entry };
    this.#planned.set(path, change);
    return change;
  }

  async #merge({ before, after }: Change, now: Entry | undefined): Promise<Entry | undefined | "conflict"> {
    if (!before || !after || !now || [before, after, now].some(({ mode }) => mode === LINK)) {
      if (sameContent(now, before)) return after;
      return sameContent(now, after) ? now : "conflict";
    }
    const mode = pick(before.mode, now.mode, after.mode);
    const isKnown =
      before.permissions !== undefined && after.permissions !== undefined && now.permissions !== undefined;
    const kept = mode === now.mode ? now.permissions : undefined;
    const permissions = isKnown ? pick(before.permissions, now.permissions, after.permissions) : kept;
    const isPlain = now.id === before.id || now.id === after.id || before.id === after.id;
    const id = isPlain ? pick(before.id, now.id, after.id) : await this.#mergeContent(before.id, now.id, after.id);
    return id ? { mode, id, permissions } : "conflict";
  }

  async #mergeContent(base: string, now: string, wanted: string): Promise<string | undefined> {
    const { files, store } = this.#history;
    if (now === "") return undefined;
    await files.fetch([base, now, wanted], store);
    const merged = mergeText(await files.read(base), await files.read(now), await files.read(wanted));
    return merged && files.add(merged);
  }

  /** A file that came or went may have been renamed, which git can tell from the whole repository. Undefined if that is no help. */
  async #followRenames(
    changes: readonly Change[],
    conflicts: readonly Change[],
  ): Promise<[BytePath, Entry | undefined][] | undefined> {
    const history = this.#history;
    const isInTree = ({ path }: Change): boolean => history.pathInTree(path) !== undefined;
    const cameOrWent = (change: Change): boolean => !change.before || !change.after || !this.#of(change.path).after;
    const isUnsaved = ({ path }: Change): boolean => this.#of(path).after?.id === "";
    if (!history.repository || !conflicts.every(isInTree) || conflicts.some(isUnsaved)) return undefined;
    if (!conflicts.every(cameOrWent)) return undefined;
    const store = await history.store();
    const planned = [...this.#planned.values()].filter((change) => isInTree(change) && !isUnsaved(change));
    const moves = changes.filter((change) => isInTree(change) && cameOrWent(change));
    await history.share(idsOf([...planned, ...moves]));
    const treeOf = (start: string, some: readonly Change[], side: "before" | "after"): Promise<string> =>
      store.withEntries(
        start,
        some.map((change) => [history.pathInTree(change.path) ?? "", change[side]]),
      );
    this.#folder ??= new Folder(store, history.root, { skipUnreadable: true });
    const now = await treeOf((await this.#folder.read()).tree, planned, "after");
    const { raw: empty } = await store.git(["mktree"]);
    const base = store.commit(await treeOf(empty, moves, "before"), [], "Before");
    // A git that is too old for this leaves the conflict as it is.
    const merged = await store.revert(await treeOf(empty, moves, "after"), base, now).catch(() => undefined);
    if (!merged || merged.conflicts.length > 0) return undefined;
    return (await store.changes(now, merged.tree)).map(({ path, after }) => [absolute(history.root, path), after]);
  }
}
