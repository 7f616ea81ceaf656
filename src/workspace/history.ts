import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  authorsOf,
  type Change,
  isMerged,
  type Landing,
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

/** A run's landings as changes to files, whether they were merged or made directly. Git is started only where it is needed. */
export class History {
  readonly files: SavedFiles;
  /** What paths are given from: the repository, or else the working folder. */
  readonly root: string;
  readonly #env: Record<string, string>;
  #scratch: string | undefined;
  #store: Promise<Store> | undefined;

  private constructor(
    readonly programs: Programs,
    readonly repository: Repository | undefined,
    { cwd, runDir, env }: ReadingOptions,
  ) {
    this.files = new SavedFiles(runDir, repository?.objectFormat);
    this.root = repository?.root ?? cwd;
    this.#env = env;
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
    const merged = await this.changesBetween(
      landings.filter(isMerged).map(({ before, after }) => [before, after.tree]),
    );
    merged.reverse();
    return landings.map((landing) => (isMerged(landing) ? (merged.pop() ?? []) : landing.changes));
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
