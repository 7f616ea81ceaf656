import { join, relative } from "node:path";
import { messageOf } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { fillItem, namesItem } from "../base/fill-item.js";
import { outputNote } from "../checks/verify.js";
import type { Surroundings } from "../loop/agent.js";
import type { Obstacle } from "../loop/host.js";
import { sandboxCommand } from "../policy/sandbox.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { isFinal, type Outcome } from "../transcript/outcome.js";
import type { EnteredCopy, Isolation, LandResult } from "../workspace/isolation.js";
import { firstCheck } from "./first-check.js";
import type { LiveAgent } from "./live-agent.js";
import type { RunContext } from "./run-context.js";

const isIsolated = (node: AgentNode): boolean => node.spawn?.isolated === true;

/** `problem` may become the child's error, so it names no copy: that is soon another's. */
function obstacleOf(landing: Exclude<LandResult, { kind: "merged" }>, copy: EnteredCopy): Obstacle {
  if (landing.kind === "conflict") {
    const files = landing.files.map((path) => relative(copy.cwd, path));
    return {
      problem: `it conflicts with other changes in ${oneLine(files.join(", "), 300)}`,
      advice:
        "Your copy now has those changes, with conflict markers. Read the files again, keep what both sides meant, and remove the markers.",
    };
  }
  const output = landing.output.replaceAll(`${copy.mainRoot}/`, () => `${copy.root}/`);
  return {
    problem: `\`${oneLine(landing.command, 200)}\` ${landing.timedOut ? "timed out" : "fails"} with it`,
    advice: `Your copy now holds your work merged with everyone else's. Mend it so that the command passes. ${outputNote(output)}`,
  };
}

/** Ties the agents of a run to their copies of the files. Git is loaded when the first needs one. */
export class Copies {
  readonly #run: RunContext;
  #isolation: Promise<Isolation> | undefined;
  readonly #entered = new Map<string, EnteredCopy>();
  /** From handing work in until it is sent back or the copy is free. */
  readonly #waitingWithoutSlot = new Set<AgentNode>();

  constructor(run: RunContext) {
    this.#run = run;
  }

  checkBaseline(signal: AbortSignal): Promise<void> {
    return firstCheck(this.#run, () => this.#open(), signal);
  }

  /** The parent works in the user's own folder, so no merge has checked its edits. Gives what is wrong with them, if anything. */
  async checkParentsEdits(signal: AbortSignal): Promise<string | undefined> {
    const { verify } = this.#run.plan.settings;
    const { status, filesChanged = [], untrackedCalls } = this.#run.state.root.outcome ?? {};
    if (!verify || namesItem(verify) || status !== "completed" || (filesChanged.length === 0 && !untrackedCalls))
      return undefined;
    this.#run.emit({ type: "notice", message: `Checking that \`${verify}\` passes with the parent's own edits.` });
    const { ok, output } = await (await this.#open()).checkBaseline(verify, signal);
    return ok
      ? undefined
      : `\`${verify}\` fails with the parent's own edits, which are in your folder. ${outputNote(output)}`;
  }

  /** The surroundings of an agent that works in a copy, its own or an ancestor's; nothing for one that does not. */
  async surroundingsOf(node: AgentNode, { policy, env }: Surroundings): Promise<Surroundings | undefined> {
    let holder: AgentNode | undefined;
    for (const next of node.lineage().filter(isIsolated).reverse()) {
      if (!this.#entered.has(next.name))
        this.#entered.set(next.name, await (await this.#open()).enter(next.name, holder?.name));
      holder = next;
    }
    const copy = holder && this.#entered.get(holder.name);
    if (!copy) return undefined;
    const checks = this.#checksOf(node).map((command) => fillItem(command, node.item));
    const { cwd, root, mainRoot } = copy;
    const { environmentIn } = await import("../workspace/isolation.js");
    return {
      policy: { ...policy, cwd, copy: { root, mainRoot }, checks: [...checks, ...(policy.checks ?? [])] },
      env: environmentIn(env, mainRoot, root),
    };
  }

  /** The copy of an agent that has one, or the user's folder, for workers to mirror. */
  async originalOf(holder: AgentNode | undefined): ReturnType<Isolation["original"]> {
    return (await this.#open()).original(holder?.name, () => !holder || holder.children.length > 0);
  }

  async land(agent: LiveAgent): Promise<Obstacle | undefined> {
    const { node, signal } = agent;
    const { item, spawn } = node;
    const isolation = await this.#open();
    const description = spawn?.description ?? "";
    const message =
      item === undefined || description.includes("{item}")
        ? description.replaceAll("{item}", () => item ?? "")
        : `${description}: ${item}`;
    const handedIn = isolation.land(node.name, { verify: this.#checksOf(node), item, message, signal });
    const landing = await this.#waitFor(agent, handedIn);
    this.#run.emit({
      type: "merge",
      agentId: node.id,
      outcome: landing.kind,
      files: "files" in landing ? landing.files.length : 0,
    });
    if (landing.kind === "merged") return undefined;
    this.#waitingWithoutSlot.delete(node);
    return obstacleOf(landing, await this.#copyOf(node));
  }

  /** Frees the copy of an agent that has ended, and puts git's word on what it changed in place of its tools'. */
  leave(node: AgentNode, outcome: Outcome): Promise<Outcome> {
    return this.#leave(node, outcome).finally(() => this.#waitingWithoutSlot.delete(node));
  }

  async #leave(node: AgentNode, outcome: Outcome): Promise<Outcome> {
    const { workspace } = this.#run.state;
    if (!isIsolated(node)) return this.#inUsersTerms(node, outcome);
    if (!workspace.activeStay(node.name)) return outcome;
    const isolation = await this.#open();
    const copy = await this.#copyOf(node);
    const filesChanged = workspace.mergedFiles(node.name).map((path) => join(copy.mainRoot, path));
    const facts = { filesChanged, isolation: { base: copy.base } };
    if (!isFinal(outcome.status)) return { ...outcome, ...facts };
    this.#entered.delete(node.name);
    const { kept } = await isolation.leave(node.name).catch((error: unknown) => {
      this.#run.emit({
        type: "warning",
        agentId: node.id,
        message: `Its copy could not be freed, and stays as it is: ${messageOf(error)}`,
      });
      return { kept: { path: copy.root, files: [] } };
    });
    const unmerged = kept && { ...kept, files: kept.files.map((path) => join(copy.mainRoot, path)) };
    return { ...outcome, ...facts, isolation: { base: copy.base, unmerged } };
  }

  async close(hurry: AbortSignal): Promise<void> {
    const isolation = this.#isolation;
    this.#isolation = undefined;
    await (await isolation)?.close(hurry);
  }

  /** For an agent that holds a copy, perhaps since an earlier process. */
  async #copyOf({ name }: AgentNode): Promise<EnteredCopy> {
    const parent = this.#run.state.workspace.activeStay(name)?.parent;
    return this.#entered.get(name) ?? (await this.#open()).enter(name, parent);
  }

  /**
   * An agent that waits to be merged frees its slot, but not its copy. So only as many do that as there are slots, or a
   * slow check would let every child of the run take a copy.
   */
  async #waitFor(agent: LiveAgent, landing: Promise<LandResult>): Promise<LandResult> {
    if (this.#waitingWithoutSlot.size < this.#run.plan.settings.concurrency) {
      this.#waitingWithoutSlot.add(agent.node);
      agent.giveUpSlot();
      return landing;
    }
    // A stop ends this wait, but only the landing can say whether files have changed.
    const offTheClock = agent.offTheClock<unknown>((settled) => {
      landing.then(settled, settled);
      return () => undefined;
    }, true);
    await Promise.allSettled([offTheClock, landing]);
    return landing;
  }

  /** A path in an ancestor's copy means nothing once that copy is reused. */
  #inUsersTerms(node: AgentNode, outcome: Outcome): Outcome {
    const copy = this.#entered.get(node.lineage().find(isIsolated)?.name ?? "");
    if (!copy) return outcome;
    const moved = (path: string): string =>
      path.startsWith(`${copy.root}/`) ? copy.mainRoot + path.slice(copy.root.length) : path;
    return { ...outcome, filesChanged: outcome.filesChanged.map(moved) };
  }

  /** The user's check always runs. A model's runs beside it. */
  #checksOf(node: AgentNode): string[] {
    return isIsolated(node)
      ? [...new Set([this.#run.plan.settings.verify ?? [], node.spawn?.verify ?? []].flat())]
      : [];
  }

  #open(): Promise<Isolation> {
    const run = this.#run;
    const { settings } = run.plan;
    const { env, policy } = run.session;
    this.#isolation ??= import("../workspace/isolation.js").then(
      ({ Isolation }) =>
        new Isolation({
          cwd: settings.cwd,
          runDir: run.dir,
          runId: run.state.header.id,
          env,
          branch: settings.branch,
          // Hooks run here, in the agent's copy.
          bareCopies: run.plan.queueUrl !== undefined && run.plan.hooks.length === 0,
          verifyTimeoutMs: settings.verifyTimeout * 1000,
          state: run.state.workspace,
          record: (step) => run.record({ type: "workspace", step }),
          warn: (message) => run.warn(message),
          wrap: settings.sandbox
            ? (command, folder) => sandboxCommand(command, { ...policy, cwd: folder, addedDirs: [] })
            : undefined,
        }),
    );
    return this.#isolation;
  }
}
