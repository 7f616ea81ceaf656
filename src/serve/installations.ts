import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { outermost, splitAtNul } from "../workspace/byte-paths.js";
import type { SourceFolder } from "../workspace/source.js";
import type { FileTools } from "../workspace/file-tools.js";
import { Folder } from "../workspace/folder.js";
import { Lock } from "../base/lock.js";
import { inputsOfSetup } from "../workspace/manifests.js";
import type { Store, TreeFile } from "../workspace/store.js";

const KEPT = 3;
/** A failure may be the network's. */
const RETRY_MS = 60_000;

export interface Installer {
  command: string;
  /** Throws if the command fails in the folder at `root`. */
  run(root: string): Promise<void>;
}

/** A project's dependencies, installed once for each state of its manifests. Copies get them as they get ignored files. */
export class Installations {
  readonly #store: Store;
  readonly #tools: FileTools;
  readonly #dir: string;
  /** In the order of last use. */
  readonly #byKey = new Map<string, { source: Promise<SourceFolder>; users: number }>();
  readonly #removing = new Lock();
  #last: { tree: string; files: Promise<TreeFile[]> } | undefined;

  private constructor(store: Store, tools: FileTools, dir: string) {
    this.#store = store;
    this.#tools = tools;
    this.#dir = dir;
  }

  /** Removes all but the newest. */
  static async open(store: Store, tools: FileTools, projectDir: string): Promise<Installations> {
    const dir = join(projectDir, "installed");
    await mkdir(dir, { recursive: true });
    const dated = await Promise.all(
      (await readdir(dir)).map(async (key) => ({ key, at: (await stat(join(dir, key))).mtimeMs })),
    );
    const old = dated.sort((a, b) => b.at - a.at).slice(KEPT);
    await tools.remove(
      dir,
      old.map(({ key }) => key),
    );
    return new Installations(store, tools, dir);
  }

  /** The dependencies of `tree` stay in place until `copy` has ended. */
  async withSource<Result>(
    tree: string,
    prefix: string,
    installer: Installer,
    copy: (source: SourceFolder) => Promise<Result>,
  ): Promise<Result> {
    const key = await this.#keyOf(tree, prefix, installer.command);
    const entry = this.#byKey.get(key) ?? { source: this.#begin(key, tree, installer), users: 0 };
    this.#byKey.delete(key);
    this.#byKey.set(key, entry);
    entry.users++;
    try {
      const source = await entry.source;
      await this.#removeUnused();
      return await copy(source);
    } finally {
      entry.users--;
    }
  }

  async #keyOf(tree: string, prefix: string, command: string): Promise<string> {
    if (this.#last?.tree !== tree) this.#last = { tree, files: this.#store.filesOf(tree) };
    const inputs = [command, prefix, ...inputsOfSetup(command, prefix, await this.#last.files)];
    return createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 16);
  }

  #begin(key: string, tree: string, installer: Installer): Promise<SourceFolder> {
    // Its folder may be on its way out.
    const source = this.#removing.run(async () => undefined).then(() => this.#install(key, tree, installer));
    const forget = (): unknown => this.#byKey.get(key)?.source === source && this.#byKey.delete(key);
    source.catch(() => setTimeout(forget, RETRY_MS).unref());
    return source;
  }

  async #removeUnused(): Promise<void> {
    const keys = [...this.#byKey].slice(0, -KEPT).flatMap(([key, { users }]) => (users === 0 ? [key] : []));
    for (const key of keys) this.#byKey.delete(key);
    if (keys.length === 0) return;
    // The lists go first, so that a half-removed folder is not taken for a whole one.
    const paths = [...keys.map((key) => `${key}/ignored`), ...keys];
    await this.#removing.run(() => this.#tools.remove(this.#dir, paths));
  }

  async #install(key: string, tree: string, installer: Installer): Promise<SourceFolder> {
    const root = join(this.#dir, key, "files");
    const listPath = join(this.#dir, key, "ignored");
    // A `.env` that the command made is the worker's own.
    const includes = (): boolean => true;
    const listed = await readFile(listPath, "latin1").catch(() => undefined);
    if (listed !== undefined) return { root, ignored: splitAtNul(listed), includes };

    await this.#tools.remove(this.#dir, [key]);
    await mkdir(root, { recursive: true });
    const folder = new Folder(this.#store, root);
    await folder.checkOut(tree);
    // Or git would take the worker's store, further up, for this folder's repository.
    await this.#store.writeGitFolder(join(root, ".git"), this.#store.commit(tree, [], "Files to install for").commit);
    await installer.run(root);
    const ignored = outermost(await folder.others("ignored"));
    await writeFile(listPath, ignored.map((path) => `${path}\0`).join(""), "latin1");
    return { root, ignored, includes };
  }
}
