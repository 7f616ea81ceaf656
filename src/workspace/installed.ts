import type { CheckResult } from "../checks/verify.js";
import type { Snapshot } from "../transcript/workspace-records.js";
import { outermost } from "./byte-paths.js";
import type { Copy } from "./copy.js";
import type { SourceFolder } from "./source.js";
import { Lock } from "../base/lock.js";
import type { Pool } from "./pool.js";

const MAX_KEPT = 3;

export class SetupFailed extends Error {
  constructor(readonly result: CheckResult & { command: string }) {
    super(`\`${result.command}\` failed.`);
  }
}

/** The copies that `--setup` has run in, one for each state of the manifests. Other copies get their ignored files. */
export class Installed {
  readonly #pool: Pool;
  /** In the order of last use. */
  readonly #byKey = new Map<string, { copy: Copy; source: SourceFolder; users: number }>();
  /** Package managers share caches, and whoever waits may find that the last one has done its work. */
  readonly #installing = new Lock();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** A copy of `snapshot`, and of `tree` on top of it, with what `install` makes of `source` for the state `key`. */
  async take(
    key: string,
    install: (copy: Copy) => Promise<void>,
    ...[source, snapshot, tree]: Parameters<Pool["take"]>
  ): Promise<Copy> {
    const entry =
      this.#use(key) ??
      (await this.#installing.run(async () => this.#use(key) ?? this.#install(key, install, source, snapshot)));
    try {
      return await this.#pool.take({ ...source, ...entry.source }, snapshot, tree);
    } finally {
      entry.users--;
    }
  }

  #use(key: string): { source: SourceFolder; users: number } | undefined {
    const entry = this.#byKey.get(key);
    if (!entry) return undefined;
    this.#byKey.delete(key);
    this.#byKey.set(key, entry);
    entry.users++;
    return entry;
  }

  async #install(
    key: string,
    install: (copy: Copy) => Promise<void>,
    from: SourceFolder,
    snapshot: Snapshot,
  ): Promise<{ source: SourceFolder; users: number }> {
    for (const [old, { copy, users }] of [...this.#byKey].slice(0, 1 - MAX_KEPT)) {
      if (users > 0) continue;
      this.#byKey.delete(old);
      this.#pool.release(copy);
    }
    const copy = await this.#pool.take(from, snapshot);
    try {
      await install(copy);
      const ignored = outermost(await copy.folder.others("ignored"));
      // It holds no secret of the user's but those that copies are to have.
      const entry = { copy, source: { root: copy.root, ignored, tree: snapshot.tree, includes: () => true }, users: 1 };
      this.#byKey.set(key, entry);
      return entry;
    } catch (error) {
      this.#pool.release(copy);
      throw error;
    }
  }
}
