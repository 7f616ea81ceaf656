import { createHash } from "node:crypto";
import { rm } from "node:fs/promises";
import { hostname } from "node:os";
import { join, relative } from "node:path";
import { UsageError } from "../../base/errors.js";
import { fileOf } from "../../base/item.js";
import type { AgentSetup } from "../../loop/agent.js";
import type { Policy } from "../../policy/access.js";
import { isInside, realPath } from "../../policy/paths.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { FolderOffer, Needs } from "../../worker/queue/messages.js";
import type { QueueServer } from "../../worker/queue/server.js";
import { toBytePath, toText } from "../../workspace/byte-paths.js";
import { Folder } from "../../workspace/folder.js";
import { namesOf, Original } from "../../workspace/original.js";
import { Programs } from "../../workspace/programs.js";
import { checkRepository } from "../../workspace/repository.js";
import { readNested } from "../../workspace/side-work.js";
import { Store } from "../../workspace/store.js";
import { secretByContent, type Withholds, withholding } from "../../workspace/withholding.js";
import type { Copies } from "../merging/copies.js";
import { holdersOf } from "../merging/ownership.js";
import type { RunContext } from "../run-context.js";
import { Placement, type Site } from "./placement.js";
import { Seating } from "./seating.js";
import { unsentFiles } from "./unsent-files.js";

/** A run's workers on other machines, and the folders here that they mirror. */
export class Fleet {
  readonly #run: RunContext;
  readonly #seating: Seating;
  readonly #copies: Copies;
  readonly #programs: Programs;
  readonly #storeDir: string;
  #store: Promise<Store> | undefined;
  #usersFolder: Promise<Original> | undefined;

  constructor(run: RunContext, server: QueueServer, copies: Copies) {
    this.#run = run;
    this.#seating = new Seating(run, server);
    this.#copies = copies;
    this.#programs = new Programs(run.session.env);
    this.#storeDir = join(run.dir, "saved-files");
    if (run.plan.settings.addDir.length > 0) run.warn("Workers get only the working folder, and nothing of --add-dir.");
  }

  /** For folders that are in no repository. */
  get store(): Promise<Store> {
    this.#store ??= Store.standingAlone(this.#programs, this.#storeDir);
    return this.#store;
  }

  /** Tells one project on this machine from all others, in this run and the next. */
  projectOf(name: string): string {
    return createHash("sha256").update(`${hostname()}\0${name}`).digest("hex").slice(0, 16);
  }

  place(site: Site): Placement {
    return new Placement(this.#run, this.#seating, site);
  }

  /** An agent with a copy of its own changes that. Any other only reads, and sees its folder as it is when it starts. */
  placeChild(node: AgentNode, { model, smallModel }: AgentSetup, policy: Policy): Placement {
    const [holder] = holdersOf(node, this.#run);
    const { setup: command, verifyTimeout } = this.#run.plan.settings;
    const needs: Needs = { models: [model.id, smallModel.id], sandbox: policy.sandbox, commands: [] };
    const describe: Site["describe"] = async () => {
      const { original, start } = holder
        ? await this.#copies.originalOf(holder, this.#withholdsIn)
        : { original: await this.#users() };
      const { root } = original.folder;
      const { repository, settings } = original.store;
      const tree = await original.offer();
      const { secrets, repositories } = original.leftOut;
      const folder: FolderOffer = {
        kind: holder === node ? "copy" : "view",
        project: this.projectOf(`${policy.copy?.mainRoot ?? root} ${repository.objectFormat}`),
        root,
        prefix: policy.cwd.slice(root.length + 1),
        excludes: settings.excludes.toString("latin1"),
        start: start && start !== tree ? await original.show(start) : tree,
        tree,
        nested: holder === node ? await readNested(original.store, root, repositories) : undefined,
        withheld: secrets.map(toText),
        setup: command ? { command, timeoutMs: verifyTimeout * 1000, isNew: false } : undefined,
      };
      return { original, folder };
    };
    return this.place({ needs, describe });
  }

  /** A child would be paid for only to find that its file is missing. */
  async checkItems(): Promise<void> {
    const { cwd, setup } = this.#run.plan.settings;
    const items = this.#run.state.items.flatMap(({ item, status }) =>
      isFinal(status) ? [] : (fileOf(item ?? "") ?? []),
    );
    const missing = await unsentFiles(items, cwd, () => this.#users());
    if (missing.length === 0) return;
    const problem = `Workers get no file that git ignores or that is in a nested repository, and so would lack ${namesOf(missing)}.`;
    if (setup) return this.#run.warn(`${problem} Children find only what --setup makes.`);
    throw new UsageError(
      `${problem} Leave such items out, add them with \`git add --force\`, or run with --queue none.`,
    );
  }

  async close(): Promise<void> {
    await this.#seating.close();
    await this.#programs.close();
    // A suite's workspace that is scored again starts from what is in there.
    if (!this.#run.state.kind.hasAttempts) await rm(this.#storeDir, { recursive: true, force: true });
  }

  readonly #withholdsIn = (root: string): Withholds =>
    withholding(this.#run.session.policy, root, this.#run.plan.settings.queueSend, secretByContent(root));

  #users(): Promise<Original> {
    const { cwd } = this.#run.plan.settings;
    this.#usersFolder ??= checkRepository(cwd).then(
      async () => (await this.#copies.originalOf(undefined, this.#withholdsIn)).original,
      async () => {
        const store = await this.store;
        // The run's own folder may lie inside.
        await store.ignore(insideOf(cwd, this.#run.plan.home));
        return new Original(store, new Folder(store, cwd, { skipUnreadable: true }), this.#withholdsIn(cwd), (text) =>
          this.#run.warn(text),
        );
      },
    );
    return this.#usersFolder;
  }
}

function insideOf(folder: string, home: string): string[] {
  const runs = realPath(runPaths.runs(home));
  return isInside(folder, runs) ? [toBytePath(relative(folder, runs))] : [];
}
