import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Change, Entry, Snapshot } from "../transcript/workspace-records.js";
import { type BytePath, joinWithNul, splitAtNul } from "./byte-paths.js";
import { writeCommit } from "./commits.js";
import type { Output, Programs, RunOptions } from "./programs.js";
import { BROOD_IDENTITY, Repository, readIfThere } from "./repository.js";

/** These outrank every `.gitattributes`, so that git converts nothing and runs nothing. */
const RAW_BYTES = "* -text -eol -filter -ident -working-tree-encoding !merge !diff !conflict-marker-size\n";
const OWN_MARKER = "^(<{7} current|>{7} yours)-[0-9a-f]{8}";

export type { Change, Entry };

export interface TreeFile extends Entry {
  path: BytePath;
}

export interface Merge {
  /** Holds markers where there are conflicts. */
  tree: string;
  conflicts: BytePath[];
}

/** The list of other repositories' objects, in which a path with a line break must be quoted. */
function alternatesFor(gitDir: string): string {
  const objects = join(gitDir, "objects");
  return `${objects.includes("\n") ? JSON.stringify(objects) : objects}\n`;
}

type Settings = Awaited<ReturnType<Repository["settings"]>>;
export type StoreOptions = Partial<RunOptions> & { index?: string; workTree?: string };

/** Reads what `git diff-tree -z` prints. Each line of input that git repeats starts another list. */
function changesIn(output: string): Change[][] {
  const entry = (mode = "", id = ""): Entry | undefined => (mode === "000000" ? undefined : { mode, id });
  const lists: Change[][] = [[]];
  // oxlint-disable-next-line no-control-regex
  const parts = output.matchAll(/\w+ \w+\n|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/gy);
  for (const [, oldMode, newMode, oldId, newId, path] of parts) {
    if (path === undefined) lists.push([]);
    else lists.at(-1)?.push({ path, before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return lists;
}

/**
 * A git folder of brood's own, on top of the user's objects. It reads none of their configuration, so a tree holds the
 * exact bytes of the files. All that is in it can be made again, and each process starts it afresh.
 */
export class Store {
  #scratchCount = 0;

  private constructor(
    readonly repository: Repository,
    readonly dir: string,
    readonly settings: Settings,
  ) {}

  static async create(repository: Repository, dir: string, env: Record<string, string>): Promise<Store> {
    const store = new Store(repository, dir, await repository.settings(env));
    await rm(dir, { recursive: true, force: true });
    await store.writeGitFolder(dir, "ref: refs/heads/none");
    return store;
  }

  /** A store for folders that are in no repository. Its objects stay in `dir`, and nobody's personal settings apply. */
  static async standingAlone(programs: Programs, dir: string, objectFormat = "sha1"): Promise<Store> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await programs.git(["init", "--quiet", "--template=", `--object-format=${objectFormat}`], { cwd: dir });
    const repository = await Repository.find(programs, dir);
    const store = await Store.create(repository, join(dir, "git"), {});
    await store.setExcludes(Buffer.alloc(0));
    return store;
  }

  /** A store that reads the user's objects and follows their patterns, and writes nothing to their repository. */
  static async beside(repository: Repository, dir: string, env: Record<string, string>): Promise<Store> {
    const store = await Store.standingAlone(repository.programs, dir, repository.objectFormat);
    const alternates = join(store.repository.commonDir, "objects", "info", "alternates");
    await writeFile(alternates, alternatesFor(repository.commonDir));
    await store.setExcludes((await repository.settings(env)).excludes);
    return store;
  }

  /** Makes a repository that sees the user's objects, and shares nothing else with theirs. */
  async writeGitFolder(dir: string, head: string, { commonDir, objectFormat } = this.repository): Promise<void> {
    const config = [
      `[core]\nrepositoryformatversion = 1\nfilemode = true\nsymlinks = true\nignorecase = ${this.settings.ignoreCase}`,
      "autocrlf = false\nhooksPath = /dev/null\nfsmonitor = false\nexcludesFile = /dev/null",
      `[extensions]\nobjectformat = ${objectFormat}`,
      `[user]\nname = ${BROOD_IDENTITY.name}\nemail = ${BROOD_IDENTITY.email}`,
      "[commit]\ngpgsign = false\n[gc]\nauto = 0\n[merge]\ndirectoryRenames = false\n",
    ];
    const shallow = await readIfThere(join(commonDir, "shallow"));
    const files = {
      HEAD: `${head}\n`,
      config: config.join("\n"),
      "info/attributes": RAW_BYTES,
      "info/exclude": this.settings.excludes,
      "objects/info/alternates": alternatesFor(commonDir),
      ...(shallow.length > 0 && { shallow }),
    };
    for (const folder of ["info", "objects/info", "refs/heads"]) await mkdir(join(dir, folder), { recursive: true });
    await Promise.all(Object.entries(files).map(([name, content]) => writeFile(join(dir, name), content)));
  }

  async ignore(paths: readonly BytePath[]): Promise<void> {
    const escape = (path: BytePath): string => path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?");
    const lines = Buffer.from(paths.map((path) => `/${escape(path)}\n`).join(""), "latin1");
    await this.setExcludes(Buffer.concat([this.settings.excludes, lines]));
  }

  /** Git may be reading the list, so it changes in one step. */
  async setExcludes(excludes: Buffer): Promise<void> {
    this.settings.excludes = excludes;
    const next = this.scratchPath();
    await writeFile(next, excludes);
    await rename(next, join(this.dir, "info", "exclude"));
  }

  /** A path that nothing else uses. */
  scratchPath(): string {
    return join(this.dir, `scratch-${++this.#scratchCount}`);
  }

  git(args: readonly string[], { index, workTree, env, ...options }: StoreOptions = {}): Promise<Output> {
    const cwd = workTree ?? join(this.dir, "info");
    return this.repository.programs.git(args, {
      ...options,
      cwd,
      env: {
        GIT_DIR: this.dir,
        GIT_WORK_TREE: cwd,
        GIT_OBJECT_DIRECTORY: join(this.repository.commonDir, "objects"),
        GIT_CONFIG_GLOBAL: "/dev/null",
        GIT_CONFIG_NOSYSTEM: "1",
        ...(index && { GIT_INDEX_FILE: index }),
        ...env,
      },
    });
  }

  commit(tree: string, parents: readonly string[], message: string, author = BROOD_IDENTITY): Snapshot {
    return { commit: writeCommit(this.repository, { tree, parents, message, author }), tree };
  }

  /** Adds to the tree `current` what changed from `base` to `work`, which must be a child of `base`. */
  async merge(base: Snapshot, current: string, work: Snapshot): Promise<Merge> {
    if (current === base.tree || current === work.tree) return { tree: work.tree, conflicts: [] };
    // git finds the base from the history, and labels conflicts with the names that it is given.
    const sibling = this.commit(current, [base.commit], "Current files");
    const names = [await this.#name("current", sibling), await this.#name("yours", work)];
    const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...names];
    const [tree, ...conflicts] = splitAtNul((await this.git(args, { accept: [1] })).raw);
    if (tree === undefined) throw new Error(`git could not merge ${work.commit}.`);
    return { tree, conflicts };
  }

  /** Takes out of the tree `current` what changed from the tree `before` to `after`. */
  async revert(before: string, after: Snapshot, current: string): Promise<Merge> {
    if (current === after.tree) return { tree: before, conflicts: [] };
    return this.merge(after, current, this.commit(before, [after.commit], "Revert"));
  }

  async filesOf(tree: string): Promise<TreeFile[]> {
    return splitAtNul((await this.git(["ls-tree", "-r", "-z", tree])).raw).map((line) => {
      const tab = line.indexOf("\t");
      const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
      return { path: line.slice(tab + 1), mode, id };
    });
  }

  async changes(from: string, to: string): Promise<Change[]> {
    if (from === to) return [];
    return changesIn((await this.git(["diff-tree", "-r", "-z", "--no-renames", from, to])).raw)[0] ?? [];
  }

  /** The changes between each pair of trees, by one call of git. */
  async changesOfEach(pairs: readonly (readonly [string, string])[]): Promise<Change[][]> {
    const input = pairs.map(([from, to]) => `${from} ${to}\n`).join("");
    const { bytes } = await this.git(["diff-tree", "--stdin", "-r", "-z", "--no-renames"], { input });
    return changesIn(bytes.toString("latin1")).slice(1);
  }

  /** The files in which `to` has gained markers that `merge` wrote. */
  async filesWithMarkers(from: string, to: string): Promise<BytePath[]> {
    const args = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=AM", `-G${OWN_MARKER}`, from, to];
    return splitAtNul((await this.git(args)).raw);
  }

  /** `tree` with these paths set, or removed. */
  async withEntries(tree: string, entries: readonly (readonly [BytePath, Entry | undefined])[]): Promise<string> {
    const absent = { mode: "0", id: "0".repeat(tree.length) };
    return this.#withIndex(async (index) => {
      await this.git(["read-tree", tree], { index });
      await this.#enter(
        index,
        entries.map(([path, entry = absent]) => [path, entry]),
      );
      return (await this.git(["write-tree", "--missing-ok"], { index })).raw;
    });
  }

  /** Writes these files into the empty `folder`. */
  extract(files: readonly (readonly [BytePath, Entry])[], folder: string): Promise<unknown> {
    const input = joinWithNul(files.map(([path]) => path));
    return this.#withIndex(async (index) => {
      await this.#enter(index, files);
      return this.git(["checkout-index", "-z", "--stdin"], { index, input, workTree: folder });
    });
  }

  #enter(index: string, entries: readonly (readonly [BytePath, Entry])[]): Promise<Output> {
    const input = joinWithNul(entries.map(([path, { mode, id }]) => `${mode} ${id}\t${path}`));
    return this.git(["update-index", "--replace", "-z", "--index-info"], { index, input });
  }

  async #withIndex<Result>(job: (index: string) => Promise<Result>): Promise<Result> {
    const index = this.scratchPath();
    try {
      return await job(index);
    } finally {
      await rm(index, { force: true });
    }
  }

  async #name(label: string, { commit }: Snapshot): Promise<string> {
    const name = `${label}-${commit.slice(0, 8)}`;
    await writeFile(join(this.dir, "refs", "heads", name), `${commit}\n`);
    return name;
  }
}
