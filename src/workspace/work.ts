import type { Written } from "../transcript/outcome.js";
import type { Snapshot, Stay } from "../transcript/workspace-records.js";
import { type BytePath, isWithin, statIn, toBytePath, toText } from "./byte-paths.js";
import type { Folder } from "./folder.js";
import { staysOutOfCopies } from "./relocate.js";
import type { Change, Store } from "./store.js";
import type { Workspace } from "./workspace.js";

export interface LandOptions {
  verify: string[];
  item?: string;
  message: string;
  signal: AbortSignal;
  /** The work as it was read and let through. Otherwise it is what the agent's copy holds now. */
  work?: Work;
}

/** A patch to an installed package would pass the check here, and be gone at the next install. */
const NO_WORK = /(^|\/)(node_modules|site-packages|\.git)\//;
const FATAL = 128;

/** What an agent has changed, at one moment. Paths are relative to the repository. */
export class Work {
  readonly #store: Store;
  readonly #texts = new Map<string, Promise<string | undefined>>();

  private constructor(
    store: Store,
    readonly base: Snapshot,
    readonly tree: string,
    readonly changes: readonly Change[],
    readonly files: ReadonlySet<string>,
  ) {
    this.#store = store;
  }

  static async between(store: Store, base: Snapshot, tree: string): Promise<Work> {
    const changes = await store.changes(base.tree, tree);
    return new Work(store, base, tree, changes, new Set(changes.map(({ path }) => toText(path))));
  }

  /** Those of `files` that it did not delete. */
  get filesLeft(): string[] {
    return this.changes.filter(({ after }) => after).map(({ path }) => toText(path));
  }

  /** Undefined if there is no such file. */
  read(side: "before" | "after", path: string): Promise<string | undefined> {
    const name = `${side === "after" && this.files.has(path) ? this.tree : this.base.tree}:${path}`;
    const text =
      this.#texts.get(name) ??
      this.#store
        .git(["cat-file", "blob", name], { accept: [FATAL] })
        .then(({ code, bytes }) => (code === 0 ? bytes.toString() : undefined));
    this.#texts.set(name, text);
    return text;
  }
}

/** Whether a file that git ignores is merged all the same, when an agent has written it. */
function landsThoughIgnored(path: BytePath): boolean {
  return !NO_WORK.test(path) && !staysOutOfCopies(path);
}

/**
 * Has the folder count those of the `written` files that git ignores and that were `edited` by a file tool. What a
 * command writes there is too often a dependency or a build's output, and is left out.
 */
export async function trackIgnored(
  folder: Folder,
  written: readonly BytePath[],
  edited: ReadonlySet<BytePath>,
  nestedRepositories: readonly BytePath[] = [],
): Promise<{ tracked: BytePath[]; leftOut: BytePath[] }> {
  const [ignored, repositories] = [new Set(await folder.others("ignored")), new Set(nestedRepositories)];
  const hidden = written.filter((path) => isWithin(path, ignored) && !isWithin(path, repositories));
  const lands = (path: BytePath): boolean => edited.has(path) && landsThoughIgnored(path);
  const tracked = hidden.filter(lands);
  folder.track(tracked);
  return { tracked, leftOut: hidden.filter((path) => !lands(path)) };
}

/** What the agent wrote with file tools, and what its children merged into its copy. */
function editedFor({ state }: Workspace, agent: string, { filesEdited = [] }: Written): Set<BytePath> {
  const fromChildren = state.filesMergedInto(agent);
  return new Set([...filesEdited, ...fromChildren].map(toBytePath));
}

/** Reads an agent's copy. `leftOut` are the ignored files that it wrote, and that are no part of its work. */
export async function readCopy(
  workspace: Workspace,
  agent: string,
  stay: Stay,
  written: Written,
): Promise<{ work: Work; leftOut: string[] }> {
  const { store } = workspace;
  const { folder, root } = workspace.pool.of(stay);
  const read = async (): Promise<Work> => Work.between(store, stay.base, (await folder.read()).tree);
  const work = await read();
  const edited = editedFor(workspace, agent, written);
  const unseen: BytePath[] = [];
  for (const path of new Set([...edited, ...written.filesChanged.map(toBytePath)])) {
    const stats = work.files.has(toText(path)) ? undefined : await statIn(root, path);
    if (stats && !stats.isDirectory()) unseen.push(path);
  }
  if (unseen.length === 0) return { work, leftOut: [] };

  const { tracked, leftOut } = await trackIgnored(folder, unseen, edited, workspace.nestedRepositories);
  return { work: tracked.length > 0 ? await read() : work, leftOut: leftOut.map(toText) };
}

/**
 * No tree holds the target's ignored files, so work that changes one seems to add it. This has the target count such a
 * file from now on, and bases the work on it if the copy was made from that very version. Otherwise the two conflict.
 */
export async function basedOnIgnored(
  workspace: Workspace,
  agent: string,
  stay: Stay,
  work: Work,
  written: Written,
): Promise<Work> {
  const { store, state } = workspace;
  const target = workspace.targetFor(stay.parent);
  if (target === undefined && state.branch) return work;
  const folder = workspace.folderOf(target);
  const [present, unchanged]: [BytePath[], Set<BytePath>] = [[], new Set()];
  const hasIgnored = !workspace.isBare(agent);
  const own = editedFor(workspace, agent, written);
  for (const { path, before } of work.changes) {
    const mayBeIgnored = !before && own.has(path) && landsThoughIgnored(path);
    const stats = mayBeIgnored ? await statIn(folder.root, path) : undefined;
    if (!stats?.isFile()) continue;
    present.push(path);
    if (hasIgnored && stats.ctimeMs < (stay.since ?? 0)) unchanged.add(path);
  }
  folder.track(present);
  if (unchanged.size === 0) return work;
  const { snapshot } = await workspace.view(target);
  const originals = (await store.changes(work.base.tree, snapshot.tree)).filter(({ path }) => unchanged.has(path));
  const tree = await store.withEntries(
    work.base.tree,
    originals.map(({ path, after }) => [path, after]),
  );
  return Work.between(store, store.commit(tree, [work.base.commit], "With ignored files"), work.tree);
}
