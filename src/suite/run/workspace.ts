import { mkdir, readdir, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { deleteTree } from "../../base/delete-tree.js";
import { runSetup } from "../../checks/verify.js";
import { entryAt, realPath } from "../../policy/paths.js";
import { runPaths } from "../../transcript/run-paths.js";
import { makeWorkFolder, workArea } from "../../workspace/work-area.js";
import type { Case } from "../suite.js";
import { copyInto, placeFiles } from "./files.js";
import { checkOut, markStart } from "./git.js";

export interface Making {
  env: Record<string, string>;
  setupTimeoutMs: number;
  signal: AbortSignal;
  /** Runs the case's set-up on a worker. */
  setUpElsewhere?(): Promise<void>;
}

/** Apart from the runs, so that no path a few steps up from a workspace leads to a record. The last is for new runs. */
export function workspacesIn(home: string): string[] {
  return [...new Set([home, workArea(home)].map((area) => realPath(join(area, "workspaces"))))];
}

/** The real paths that no copy may hold. */
export function withheldPaths(secretPaths: readonly string[], home: string): string[] {
  return [...secretPaths, runPaths.runs(home), ...workspacesIn(home)].map((path) => realPath(path));
}

/** The folders of one run's attempts. Each is named for its agent, never for its case. */
export class Workspaces {
  readonly root: string;
  readonly #withheld: readonly string[];
  /** Settles once all that has been discarded so far is gone. */
  #removed = Promise.resolve();

  constructor(home: string, runId: string, withheld: readonly string[]) {
    // A run's workspaces stay where it began them.
    const begun = workspacesIn(home)
      .map((folder) => join(folder, runId))
      .find((folder) => entryAt(folder));
    this.root = begun ?? realPath(makeWorkFolder(home, "workspaces", runId));
    this.#withheld = withheld;
  }

  pathOf(agentId: string): string {
    return join(this.root, agentId);
  }

  has(agentId: string): boolean {
    return entryAt(this.pathOf(agentId))?.isDirectory() ?? false;
  }

  async make(agentId: string, { workspace: source, isSweBench }: Case, making: Making): Promise<void> {
    const { env, setupTimeoutMs: timeoutMs, signal } = making;
    const cwd = this.pathOf(agentId);
    // Or a slow disk would let the old ones pile up.
    await this.#removed;
    await deleteTree(cwd);
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    if (source.git) await checkOut(cwd, source.git, this.#withheld, env);
    if (source.folder) await copyInto(source.folder, cwd, this.#withheld);
    await placeFiles(cwd, source.files, this.#withheld);
    if (source.setup) await (making.setUpElsewhere?.() ?? runSetup(source.setup, { cwd, env, timeoutMs, signal }));
    if (isSweBench) await markStart(cwd, env);
  }

  discard(name: string, onFailure: (error: unknown) => void): void {
    const removal = deleteTree(this.pathOf(name)).catch(onFailure);
    this.#removed = this.#removed.then(() => removal);
  }

  list(): Promise<string[]> {
    return readdir(this.root).catch(() => []);
  }

  async close(): Promise<void> {
    await this.#removed;
    // It stays if it holds any.
    await rmdir(this.root).catch(() => undefined);
  }

  /** `env` for commands in a workspace, where git must not find a repository further up. */
  environment(env: Record<string, string>): Record<string, string> {
    const kept = Object.entries(env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name));
    return { ...Object.fromEntries(kept), GIT_CEILING_DIRECTORIES: dirname(this.root) };
  }
}
