import { join } from "node:path";
import { messageOf } from "../../base/errors.js";
import { fillItem } from "../../base/fill-item.js";
import { rewriting } from "../../base/rewrite-paths.js";
import { firstNames } from "../../base/text.js";
import type { WorkingEnvironment } from "../../loop/agent.js";
import { keysOf } from "../../model/connection.js";
import { inMainCheckout } from "../../policy/copy.js";
import { sandboxCommand } from "../../policy/sandbox.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal, type Outcome, type Written } from "../../transcript/outcome.js";
import type { EnteredCopy, Isolation, IsolationOptions, LandResult, LeaveResult } from "../../workspace/isolation.js";
import { type LiveAgent, whenSettled } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { firstCheck, progressOfChecks } from "./first-check.js";
import { checksOf, hasOwnCopy, holdersOf, verifiesAtEnd } from "./ownership.js";

const NAMES_SHOWN = 10;

/** Ties the agents of a run to their copies of the files. Git is loaded when the first needs one. */
export class Copies {
  readonly #run: RunContext;
  #isolation: Promise<Isolation> | undefined;
  readonly #entered = new Map<string, EnteredCopy>();
  /** From handing work in until it is sent back or the copy is free. */
  readonly #waitingWithoutSlot = new Set<AgentNode>();

  constructor(
    run: RunContext,
    private readonly unwatched: IsolationOptions["unwatched"],
  ) {
    this.#run = run;
  }

  checkBaseline(signal: AbortSignal): Promise<void> {
    return firstCheck(this.#run, () => this.open(), signal);
  }

  /** The environment of an agent that works in a copy, its own or an ancestor's; nothing for one that does not. */
  async environmentOf(node: AgentNode, { policy }: WorkingEnvironment): Promise<WorkingEnvironment | undefined> {
    let holder: AgentNode | undefined;
    for (const next of holdersOf(node, this.#run).reverse()) {
      if (!this.#entered.has(next.name))
        this.#entered.set(next.name, await (await this.open()).enter(next.name, holder?.name));
      holder = next;
    }
    const copy = holder && this.#entered.get(holder.name);
    if (!copy) return undefined;
    const checks = checksOf(node, this.#run).map((command) => fillItem(command, node.item));
    const { cwd, root, mainRoot } = copy;
    return {
      policy: { ...policy, cwd, copy: { root, mainRoot }, checks: [...checks, ...(policy.checks ?? [])] },
      env: copy.env,
    };
  }

  /** The copy of an agent that has one, or the user's folder, for workers to mirror. */
  async originalOf(
    holder: AgentNode | undefined,
    withholdsIn: Parameters<Isolation["original"]>[2],
  ): ReturnType<Isolation["original"]> {
    return (await this.open()).original(holder?.name, () => !holder || holder.children.length > 0, withholdsIn);
  }

  /**
   * An agent that waits to be merged frees its slot, but not its copy. So only as many do that as there are slots, or a
   * slow check would let every child of the run take a copy.
   */
  async waitForLanding(agent: LiveAgent, landing: Promise<LandResult>): Promise<LandResult> {
    const { node } = agent;
    if (!node.parent) return agent.whileClockStands(landing);
    if (this.#waitingWithoutSlot.size < this.#run.plan.settings.concurrency) {
      this.#waitingWithoutSlot.add(node);
      agent.giveUpSlot();
    } else {
      // A stop ends this wait, but only the landing can say whether files have changed.
      await Promise.allSettled([agent.offTheClock(whenSettled(landing), true), landing]);
    }
    const result = await landing;
    if (result.kind !== "merged") this.#waitingWithoutSlot.delete(node);
    return result;
  }

  /** Frees the copy of an agent that has ended, and puts git's word on what it changed in place of its tools'. */
  leave(node: AgentNode, outcome: Outcome, written: Written): Promise<Outcome> {
    return this.#leave(node, outcome, written).finally(() => this.#waitingWithoutSlot.delete(node));
  }

  /** The files that the agent has landed, and where those are that it has not. */
  factsOf(
    { name }: AgentNode,
    mainRoot: string,
    kept?: LeaveResult["kept"],
  ): Pick<Outcome, "filesChanged" | "isolation"> {
    const { workspace } = this.#run.state;
    const inFolder = (paths: readonly string[]): string[] => paths.map((path) => join(mainRoot, path));
    const unmerged = kept && { ...kept, files: inFolder(kept.files) };
    return {
      filesChanged: inFolder(workspace.mergedFiles(name)),
      isolation: { base: workspace.stays.get(name)?.head ?? "", ...(unmerged && { unmerged }) },
    };
  }

  async #leave(node: AgentNode, outcome: Outcome, written: Written): Promise<Outcome> {
    if (!hasOwnCopy(node, this.#run)) return this.#inUsersTerms(node, outcome);
    if (!this.#run.state.workspace.activeStay(node.name)) return outcome;
    const isolation = await this.open();
    const { root, mainRoot } = await this.copyOf(node);
    // The user reads the parent's answer, when its copy is gone.
    const summary = node.parent ? outcome.summary : rewriting(new Map([[root, mainRoot]]))(outcome.summary);
    // Children that outlive an interrupted turn must not find themselves landing in the user's folder unchecked.
    const isInUse = verifiesAtEnd(this.#run.plan) && node.children.some(({ status }) => !isFinal(status));
    if (!isFinal(outcome.status) || isInUse) return { ...outcome, summary, ...this.factsOf(node, mainRoot) };
    this.#entered.delete(node.name);
    const { kept, setAside } = await isolation.leave(node.name, written).catch((error: unknown): LeaveResult => {
      this.#warnOf(node, `Its copy could not be freed, and stays as it is: ${messageOf(error)}`);
      return { kept: { path: root, files: [] } };
    });
    if (setAside)
      this.#warnOf(
        node,
        `It wrote ignored files that are never merged: ${firstNames(setAside.files, NAMES_SHOWN)}. They are saved in ${setAside.path}`,
      );
    return { ...outcome, summary, ...this.factsOf(node, mainRoot, kept ?? setAside) };
  }

  #warnOf({ id }: AgentNode, message: string): void {
    this.#run.emit({ type: "warning", agentId: id, message });
  }

  async close(hurry: AbortSignal): Promise<void> {
    const isolation = this.#isolation;
    this.#isolation = undefined;
    await (await isolation)?.close(hurry);
  }

  /** For an agent that holds a copy, perhaps since an earlier process. */
  async copyOf({ name }: AgentNode): Promise<EnteredCopy> {
    const parent = this.#run.state.workspace.activeStay(name)?.parent;
    return this.#entered.get(name) ?? (await this.open()).enter(name, parent);
  }

  /** A path in an ancestor's copy means nothing once that copy is reused. */
  #inUsersTerms(node: AgentNode, outcome: Outcome): Outcome {
    const copy = this.#entered.get(holdersOf(node, this.#run)[0]?.name ?? "");
    return { ...outcome, filesChanged: outcome.filesChanged.map((path) => inMainCheckout(path, { copy })) };
  }

  open(): Promise<Isolation> {
    const run = this.#run;
    const { settings } = run.plan;
    const { env, policy } = run.session;
    this.#isolation ??= import("../../workspace/isolation.js").then(
      ({ Isolation }) =>
        new Isolation({
          cwd: settings.cwd,
          runDir: run.dir,
          runId: run.state.header.id,
          env,
          keys: keysOf(run.models.connections),
          branch: settings.branch,
          // Hooks run here, in the agent's copy.
          bareCopies: run.plan.queueUrl !== undefined && run.plan.hooks.length === 0,
          verifyTimeoutMs: settings.verifyTimeout * 1000,
          verify: settings.verify,
          // Workers install for the agents.
          setup: settings.setup
            ? { command: settings.setup, onlyForChanges: run.plan.queueUrl !== undefined }
            : undefined,
          onProgress: progressOfChecks(run),
          state: run.state.workspace,
          record: (step) => run.record({ type: "workspace", step }),
          warn: (message) => run.warn(message),
          unwatched: this.unwatched,
          wrap: settings.sandbox
            ? (command, cwd, copy) => sandboxCommand(command, { ...policy, cwd, copy, addedDirs: [] })
            : undefined,
        }),
    );
    return this.#isolation;
  }
}
