import { copyFile, rm } from "node:fs/promises";
import { type BytePath, foldCase, joinWithNul, splitAtNul, statIn, withoutEndSlash } from "./byte-paths.js";
import { Lock } from "../base/lock.js";
import type { Output } from "./programs.js";
import type { Store, StoreOptions } from "./store.js";

/** A file can vanish between git listing it and reading it. */
const READ_ATTEMPTS = 3;
/** Git tests every file against every name. */
const MAX_NAMED = 32;
const HEED_CASE = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "core.ignorecase", GIT_CONFIG_VALUE_0: "false" };

export interface Contents {
  tree: string;
  /** Repositories inside the folder, which are left out of the tree. */
  nestedRepositories: BytePath[];
}

/** A folder, seen through a private index. The index remembers what was read, so only changed files are read again. */
export class Folder {
  readonly #store: Store;
  readonly #index: string;
  readonly #lock = new Lock();
  readonly #skipUnreadable: boolean;
  readonly #withIgnored: boolean;
  /** The tree that the index holds, if that is known. */
  #tree: string | undefined;
  #toTrack: BytePath[] = [];
  #treeToAssume: string | undefined;

  constructor(
    store: Store,
    readonly root: string,
    options: { skipUnreadable?: boolean; withIgnored?: boolean; assume?: string } = {},
  ) {
    this.#store = store;
    this.#index = store.scratchPath();
    this.#skipUnreadable = options.skipUnreadable ?? false;
    this.#withIgnored = options.withIgnored ?? false;
    this.#treeToAssume = options.assume;
  }

  /** From now on these files count, even where a pattern ignores them. */
  track(paths: readonly BytePath[]): void {
    this.#toTrack = this.#toTrack.concat(paths);
  }

  /** Stores the files as they are now, all but the ignored ones. */
  read(): Promise<Contents> {
    return this.#lock.run(async () => {
      if (this.#treeToAssume) await this.#git(["read-tree", this.#treeToAssume]);
      this.#treeToAssume = undefined;
      await this.#addTracked();
      for (let attempt = 1; ; attempt++) {
        try {
          return await this.#read();
        } catch (error) {
          if (attempt === READ_ATTEMPTS) throw error;
        }
      }
    });
  }

  /** Overwrites the files with those of `tree`. For copies only. */
  checkOut(tree: string): Promise<void> {
    return this.#lock.run(async () => {
      this.#tree = this.#treeToAssume = undefined;
      this.#toTrack = [];
      await this.#git(["read-tree", "--reset", "-u", tree]);
      this.#tree = tree;
    });
  }

  /** For a folder that will not be read again. */
  forget(): Promise<void> {
    return this.#lock.run(() => rm(this.#index, { force: true }));
  }

  copyIndexTo(path: string): Promise<void> {
    return copyFile(this.#index, path);
  }

  /** What the last `read` or `checkOut` left out. A folder stands for all that is in it. */
  async others(which: "all" | "ignored"): Promise<BytePath[]> {
    const filter = which === "ignored" ? ["--ignored", "--exclude-standard"] : [];
    const { raw } = await this.#git(["ls-files", "-z", "--others", "--directory", ...filter]);
    return splitAtNul(raw).map(withoutEndSlash);
  }

  /** The outermost folders that the last `read` found no file in, nor an ignore pattern for. */
  async emptyFolders(): Promise<BytePath[]> {
    const { raw } = await this.#git(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]);
    return splitAtNul(raw)
      .filter((path) => path.endsWith("/"))
      .map(withoutEndSlash);
  }

  async #read(): Promise<Contents> {
    const filter = this.#withIgnored ? [] : ["--exclude-standard"];
    const changed = splitAtNul((await this.#git(["ls-files", "-z", "-mo", ...filter], { env: HEED_CASE })).raw);
    const nestedRepositories = changed.filter((path) => path.endsWith("/")).map(withoutEndSlash);
    if (changed.length > nestedRepositories.length) {
      this.#tree = undefined;
      if (this.#store.settings.ignoreCase) await this.#forgetOtherSpellings(changed);
      // Naming the files spares git a second look through the whole folder. A name may lie in an ignored one.
      const areNamed = await this.#areFewFiles(changed);
      const input = joinWithNul(
        areNamed
          ? changed.map((path) => `:(literal)${path}`)
          : [".", ...nestedRepositories.map((path) => `:(exclude,literal)${path}`)],
      );
      const args = ["add", "--all", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"];
      if (this.#withIgnored || areNamed) args.push("--force");
      await this.#git(args, { input, accept: this.#skipUnreadable ? [1] : [] });
    }
    this.#tree ??= (await this.#git(["write-tree"])).raw;
    return { tree: this.#tree, nestedRepositories };
  }

  async #areFewFiles(paths: readonly BytePath[]): Promise<boolean> {
    if (paths.length > MAX_NAMED || this.#store.settings.ignoreCase) return false;
    const found = await Promise.all(paths.map((path) => statIn(this.root, path).catch(() => undefined)));
    return found.every((stats) => stats?.isFile());
  }

  /** Where the file system ignores case, a file still answers to its old name, and git would keep that. */
  async #forgetOtherSpellings(paths: readonly BytePath[]): Promise<void> {
    const known = splitAtNul((await this.#git(["ls-files", "-z"])).raw);
    const unknown = new Set(paths);
    for (const path of known) unknown.delete(path);
    const folded = new Set([...unknown].map(foldCase));
    const old = known.filter((path) => folded.has(foldCase(path)));
    if (old.length > 0)
      await this.#git(["update-index", "--force-remove", "-z", "--stdin"], { input: joinWithNul(old) });
  }

  async #addTracked(): Promise<void> {
    const files: BytePath[] = [];
    for (const path of this.#toTrack.splice(0)) {
      const stats = await statIn(this.root, path);
      if (stats?.isFile() || stats?.isSymbolicLink()) files.push(path);
    }
    if (files.length === 0) return;
    this.#tree = undefined;
    await this.#git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input: joinWithNul(files) });
  }

  #git(args: readonly string[], options: StoreOptions = {}): Promise<Output> {
    return this.#store.git(args, { ...options, index: this.#index, workTree: this.root });
  }
}
