import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  authorsOf,
  type Change,
  isMerged,
  type Landing,
  type MergedLanding,
  type WorkspaceState,
} from "../transcript/workspace-records.js";
import { absolute, type BytePath, toBytePath, toText } from "./byte-paths.js";
import type { HistoryOptions } from "./options.js";
import { type Programs, withPrograms } from "./programs.js";
import { Repository } from "./repository.js";
import { SavedFiles } from "./saved-files.js";
import { Store } from "./store.js";

export type ReadingOptions = Pick<HistoryOptions, "cwd" | "runDir" | "env" | "state">;

/** The work of `agents`, or of the whole run, that still stands, oldest first. Work that is a part of its parent's is left out. */
export function standing({ landings }: WorkspaceState, agents?: readonly string[]): Landing[] {
  const names = agents && new Set(agents);
  const isChosen = (name: string): boolean => names?.has(name) ?? true;
  return landings.filter(
    (landing) => !landing.undone && authorsOf(landing).some(isChosen) && !(landing.into && isChosen(landing.into)),
  );
}

/** The landings that took this work from its parent's copy onward. Undefined if it never reached the user. */
export function carriersOf({ landings }: WorkspaceState, landing: Landing): Landing[] | undefined {
  const carriers: Landing[] = [];
  let { into } = landing;
  for (const later of into === undefined ? [] : landings.slice(landings.indexOf(landing) + 1)) {
    if (later.agent !== into || !isMerged(later)) continue;
    carriers.push(later);
    into = later.into;
  }
  return into === undefined ? carriers : undefined;
}

/** For each landing that stands, the children's work in it that was taken back by itself, oldest first. */
function partsTakenOut(state: WorkspaceState): Map<Landing, MergedLanding[]> {
  const parts = new Map<Landing, MergedLanding[]>();
  for (const landing of state.landings.filter(isMerged)) {
    const carriers = landing.undone ? (carriersOf(state, landing) ?? []) : [];
    if (carriers.some(({ undone }) => undone)) continue;
    for (const carrier of carriers) if (!parts.get(carrier)?.push(landing)) parts.set(carrier, [landing]);
  }
  return parts;
}

/** A run's landings as changes to files, whether they were merged or made directly. Git is started only where it is needed. */
export class History {
  readonly files: SavedFiles;
  /** What paths are given from: the repository, or else the working folder. */
  readonly root: string;
  readonly #env: Record<string, string>;
  readonly #state: WorkspaceState;
  #scratch: string | undefined;
  #store: Promise<Store> | undefined;

  private constructor(
    readonly programs: Programs,
    readonly repository: Repository | undefined,
    { cwd, runDir, env, state }: ReadingOptions,
  ) {
    this.files = new SavedFiles(runDir, repository?.objectFormat);
    this.root = repository?.root ?? cwd;
    this.#env = env;
    this.#state = state;
  }

  static with<Result>(options: ReadingOptions, job: (history: History) => Promise<Result>): Promise<Result> {
    const { cwd, env, state } = options;
    return withPrograms(env, async (programs) => {
      const repository = await (state.stays.size > 0
        ? Repository.find(programs, cwd)
        : Repository.findIfAny(programs, cwd));
      const history = new History(programs, repository, options);
      try {
        return await job(history);
      } finally {
        if (history.#scratch) await rm(history.#scratch, { recursive: true, force: true });
      }
    });
  }

  /** A store for the moment, which leaves nothing in the user's repository. */
  readonly store = (): Promise<Store> => {
    this.#store ??= mkdtemp(join(tmpdir(), "brood-")).then((dir) => {
      this.#scratch = dir;
      return this.repository ? Store.beside(this.repository, dir, this.#env) : Store.standingAlone(this.programs, dir);
    });
    return this.#store;
  };

  /** What each landing changed, by absolute path. */
  async changesOf(landings: readonly Landing[]): Promise<Change[][]> {
    const trees: [string, string][] = [];
    const takenOut = partsTakenOut(this.#state);
    for (const landing of landings.filter(isMerged))
      trees.push([landing.before, await this.#treeWithout(landing, takenOut.get(landing) ?? [])]);
    const merged = await this.changesBetween(trees);
    merged.reverse();
    return landings.map((landing) => (isMerged(landing) ? (merged.pop() ?? []) : landing.changes));
  }

  async #treeWithout({ after }: MergedLanding, parts: readonly MergedLanding[]): Promise<string> {
    let { tree } = after;
    for (const part of parts.toReversed()) {
      const reverted = await (await this.store()).revert(part.before, part.after, tree);
      if (reverted.conflicts.length === 0) tree = reverted.tree;
    }
    return tree;
  }

  async changesBetween(trees: readonly (readonly [string, string])[]): Promise<Change[][]> {
    const lists = trees.length === 0 ? [] : await (await this.store()).changesOfEach(trees);
    return lists.map((list) => list.map((change) => ({ ...change, path: absolute(this.root, change.path) })));
  }

  /** The path from the root, if a tree of git's can hold it. */
  pathInTree(path: BytePath): BytePath | undefined {
    const top = absolute(this.root, "");
    return path.startsWith(top) && !/\/\.git(\/|$)/i.test(path.slice(top.length - 1))
      ? path.slice(top.length)
      : undefined;
  }

  /** Relative to the root, when inside it. */
  display(path: BytePath): string {
    const top = toBytePath(`${this.root}/`);
    return toText(path.startsWith(top) ? path.slice(top.length) : path);
  }

  /** Gives git the saved files among `ids`, and gives git's id for each of `ids`. */
  async share(ids: readonly string[]): Promise<(id: string) => string> {
    const own = [...new Set(ids)].filter((id) => this.files.has(id));
    const input = own.map((id) => `${id}\n`).join("");
    const args = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
    const store = await this.store();
    const made =
      own.length > 0 ? (await store.git(args, { input, workTree: this.files.pathOf("") })).raw.split("\n") : [];
    const idsInGit = new Map(own.map((id, at) => [id, made[at]]));
    return (id) => idsInGit.get(id) ?? id;
  }
}
