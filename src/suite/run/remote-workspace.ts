import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CheckContext } from "../../checks/judgement.js";
import type { Fleet } from "../../orchestrator/fleet/fleet.js";
import type { Placement, Site } from "../../orchestrator/fleet/placement.js";
import { entryAt } from "../../policy/paths.js";
import type { Warn } from "../../transcript/jsonl.js";
import { toText } from "../../workspace/byte-paths.js";
import { Folder } from "../../workspace/folder.js";
import { Original } from "../../workspace/original.js";
import { historyIn } from "../../workspace/transfer.js";
import type { Task } from "./attempts.js";

/** An attempt's workspace on a worker, where its set-up, its agents and its checks of files and commands run. */
export class RemoteWorkspace {
  readonly placement: Placement;
  readonly #fleet: Fleet;
  readonly #task: Task;
  readonly #where: { root: string; name: string; suiteName: string };
  readonly #warn: Warn;
  #original: Original | undefined;
  #isNew = false;

  constructor(fleet: Fleet, task: Task, where: { root: string; name: string; suiteName: string }, warn: Warn) {
    this.#fleet = fleet;
    this.#task = task;
    this.#where = where;
    this.#warn = warn;
    const { models, policy } = task.session;
    const commands = task.case.checks.flatMap((check) => (check.kind === "command" ? [check.command] : []));
    const needs = { models: [...models.configured], sandbox: policy.sandbox, commands };
    this.placement = fleet.place({ needs, describe: () => this.#describe() });
  }

  /** Has a worker run the case's set-up on the files as they are now. */
  async setUp(signal: AbortSignal): Promise<void> {
    await writeFile(await this.#startPath(), await (await this.#open()).offer());
    this.#isNew = true;
    await this.placement.ready(signal).finally(() => (this.#isNew = false));
  }

  readonly judge: NonNullable<CheckContext["elsewhere"]> = (check, { answer, hiddenPaths = [], signal }) => {
    const { sandbox } = this.#task.session.policy;
    return this.placement.judge({ check, answer, hiddenPaths: [...hiddenPaths], sandbox }, signal);
  };

  async close(): Promise<void> {
    this.placement.release();
    await this.#original?.folder.forget();
  }

  /** A worker that takes over repeats the set-up on the files as they were, for the sake of what git ignores. */
  async #startPath(): Promise<string> {
    return join((await this.#fleet.store).repository.root, `start-${this.#where.name}`);
  }

  async #open(): Promise<Original> {
    const store = await this.#fleet.store;
    this.#original ??= new Original(store, new Folder(store, this.#where.root, { withIgnored: true }), this.#warn);
    return this.#original;
  }

  async #describe(): ReturnType<Site["describe"]> {
    const { root, suiteName } = this.#where;
    const { workspace } = this.#task.case;
    const original = await this.#open();
    const tree = await original.offer();
    const [nested] = original.leftOut.repositories;
    if (nested) this.#warn(`Workers get no nested repository, such as ${toText(nested)}.`);
    const startPath = await this.#startPath();
    const command = existsSync(startPath) ? workspace.setup : undefined;
    const timeoutMs = this.#task.session.plan.settings.verifyTimeout * 1000;
    const folder = {
      kind: "workspace" as const,
      project: this.#fleet.projectOf(`suite ${suiteName}`),
      root,
      prefix: "",
      excludes: "",
      start: command ? await readFile(startPath, "utf8") : tree,
      tree,
      withheld: original.leftOut.secrets.map(toText),
      gitFolder: await this.#readGitFolder(original),
      setup: command ? { command, timeoutMs, isNew: this.#isNew } : undefined,
    };
    return { original, folder };
  }

  async #readGitFolder({ store }: Original): Promise<string | undefined> {
    const path = join(this.#where.root, ".git");
    if (!entryAt(path)?.isDirectory()) return undefined;
    const folder = new Folder(store, path, { withIgnored: true });
    const { tree } = await folder.read().finally(() => folder.forget());
    return historyIn(store, tree);
  }
}
