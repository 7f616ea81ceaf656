import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CheckContext } from "../../checks/judgement.js";
import type { Fleet } from "../../orchestrator/fleet/fleet.js";
import type { Placement, Site } from "../../orchestrator/fleet/placement.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { FolderOffer } from "../../worker/queue/messages.js";
import { digestOf } from "../../worker/queue/variables.js";
import { statIn, toText } from "../../workspace/byte-paths.js";
import { FileTools } from "../../workspace/file-tools.js";
import { Folder } from "../../workspace/folder.js";
import { GitFolder } from "../../workspace/git-folder.js";
import { Original } from "../../workspace/original.js";
import { gitIn, readNested } from "../../workspace/side-work.js";
import type { Task } from "./task.js";

interface Where {
  root: string;
  name: string;
  suiteName: string;
  runDir: string;
}

/** An attempt's workspace on a worker, where its set-up, its agents and its checks of files and commands run. */
export class RemoteWorkspace {
  readonly placement: Placement;
  readonly #fleet: Fleet;
  readonly #task: Task;
  readonly #where: Where;
  readonly #warn: Warn;
  #original: Original | undefined;
  #isNew = false;

  constructor(fleet: Fleet, task: Task, where: Where, warn: Warn) {
    this.#fleet = fleet;
    this.#task = task;
    this.#where = where;
    this.#warn = warn;
    const { models, policy, plan } = task.session;
    const commands = task.case.checks.flatMap((check) => (check.kind === "command" ? [check.command] : []));
    const digests = Object.entries(plan.inCode.env ?? {}).map(([name, value]) => [name, digestOf(value, where.runDir)]);
    const needs = {
      models: [...models.configured],
      sandbox: policy.sandbox,
      commands,
      variables: Object.fromEntries(digests),
    };
    this.placement = fleet.place({ needs, describe: () => this.#describe() });
  }

  /** Has a worker run the case's set-up on the files as they are now. */
  async setUp(signal: AbortSignal): Promise<void> {
    const original = await this.#open();
    await writeFile(
      await this.#startPath(),
      [await original.offer(), (await this.#readGitFolder(original)) ?? []].flat().join(" "),
    );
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
    // A suite with a file that must stay was refused, and what an attempt makes is its own.
    this.#original ??= new Original(
      store,
      new Folder(store, this.#where.root, { withIgnored: true }),
      () => false,
      this.#warn,
    );
    return this.#original;
  }

  async #describe(): ReturnType<Site["describe"]> {
    const { root, suiteName } = this.#where;
    const { workspace } = this.#task.case;
    const original = await this.#open();
    const tree = await original.offer();
    const gitFolder = await this.#readGitFolder(original);
    const startPath = await this.#startPath();
    const command = existsSync(startPath) ? workspace.setup : undefined;
    const [start = tree, startGitFolder] = command ? (await readFile(startPath, "utf8")).split(" ") : [tree, gitFolder];
    const timeoutMs = this.#task.session.plan.settings.verifyTimeout * 1000;
    const folder = {
      kind: "workspace" as const,
      project: this.#fleet.projectOf(`suite ${suiteName}`),
      root,
      prefix: "",
      excludes: "",
      start,
      tree,
      nested: await readNested(original.store, root, original.leftOut.repositories),
      startGitFolder,
      gitFolder,
      author: gitFolder === undefined ? undefined : await this.#author(original),
      beyondTree: await this.#beyondTree(original),
      setup: command ? { command, timeoutMs, isNew: this.#isNew } : undefined,
    };
    return { original, folder };
  }

  async #readGitFolder({ store }: Original): Promise<string | undefined> {
    const folder = new GitFolder(store, this.#where.root);
    return folder.read().finally(() => folder.forget());
  }

  /** Of the repository's configuration, only this travels. */
  async #author({ store }: Original): Promise<FolderOffer["author"]> {
    const query = ["config", "--local", "--get-regexp", "^user\\.(name|email)$"];
    const listed = (await gitIn(store, this.#where.root, query, { accept: [1, 128] })).bytes.toString();
    const [name, email] = [/^user\.name (.+)/m.exec(listed)?.[1], /^user\.email (.+)/m.exec(listed)?.[1]];
    return name && email ? { name, email } : undefined;
  }

  async #beyondTree({ store }: Original): Promise<FolderOffer["beyondTree"]> {
    const { root } = this.#where;
    const tests = "-mindepth 1 -name .git -prune -o ( -type d -empty -o -type f ! -perm -044 )".split(" ");
    const entries = [];
    for (const path of await new FileTools(store.repository.programs).find(root, ["."], tests)) {
      const stats = await statIn(root, path);
      if (stats) entries.push({ path: toText(path), isFolder: stats.isDirectory(), mode: stats.mode & 0o777 });
    }
    return entries;
  }
}
