import { roomFor } from "../base/descriptors.js";
import { messageOf } from "../base/errors.js";
import { Paused } from "../loop/host.js";
import type { AgentNode, Batch } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { Draft } from "../transcript/jsonl.js";
import { blankOutcome, isFinal, type Outcome } from "../transcript/outcome.js";
import type { RunRecordOf } from "../transcript/run-records.js";
import { LiveAgent } from "./live-agent.js";
import type { Halt, RunContext } from "./run-context.js";
import { type Claim, rankOf, Scheduler } from "./scheduler.js";

type Listeners<Subject> = Map<Subject, Set<() => void>>;

function listen<Subject>(listeners: Listeners<Subject>, subject: Subject, listener: () => void): () => void {
  const set = listeners.get(subject) ?? new Set();
  listeners.set(subject, set.add(listener));
  return () => set.delete(listener) && set.size === 0 && listeners.delete(subject);
}

export interface TreeOwner {
  launch(agent: LiveAgent): Promise<Outcome>;
  onAgentEnd(node: AgentNode): void;
  /** Nothing runs, and nothing more will. */
  onIdle(): void;
}

/** The lives of a run's agents: who is queued, who runs, who is stopped, and who is woken by whose end. */
export class Tree {
  readonly live = new Map<AgentNode, LiveAgent>();
  readonly #run: RunContext;
  readonly #owner: TreeOwner;
  readonly #scheduler: Scheduler;
  readonly #lives = new Map<AgentNode, Promise<void>>();
  readonly #queued = new Map<AgentNode, Claim>();
  readonly #endListeners: Listeners<AgentNode | Batch> = new Map();
  readonly #mailListeners: Listeners<AgentNode> = new Map();

  constructor(run: RunContext, owner: TreeOwner) {
    this.#run = run;
    this.#owner = owner;
    this.#scheduler = new Scheduler(run.plan.settings, roomFor("agents"));
  }

  onEnd(subject: AgentNode | Batch, listener: () => void): () => void {
    return listen(this.#endListeners, subject, listener);
  }

  onMail(node: AgentNode, listener: () => void): () => void {
    return listen(this.#mailListeners, node, listener);
  }

  /** Sets `nodes` to work, and sends the reports that an earlier process did not get to send. */
  takeUp(nodes: readonly AgentNode[]): void {
    this.#scheduleAll(nodes);
    for (const node of this.#run.state.agents.values()) {
      for (const batch of node.awaited ?? []) this.#reportIfDone(batch);
      if (node.status === "completed" && node.mail.length > 0) this.#wake(node);
    }
    this.#checkIdle();
  }

  /** Sets to work those of `top` and all below it that are unfinished. A workflow's agents wait for their script to ask. */
  takeUpBranch(top: AgentNode): void {
    this.#scheduleAll(top.subtree().filter((node) => !isFinal(node.status) && !this.isAtWork(node)));
  }

  #scheduleAll(nodes: readonly AgentNode[]): void {
    for (const node of nodes) if (node.stopOrder) this.stop(node, node.stopOrder.cause, node.stopOrder.reason);
    // The scheduler grants as it is asked, so those that had started must ask first.
    const inOrder = nodes.toSorted((a, b) => rankOf(b.started, b.depth) - rankOf(a.started, a.depth));
    for (const node of inOrder) if (!isFinal(node.status)) this.#schedule(node);
  }

  announce(node: AgentNode): void {
    const { id: agentId, number, parent, spawn, item, status, usage, costUsd } = node;
    if (!parent || !spawn) return;
    const { agentType, description } = spawn;
    const model = this.#run.state.modelFor(node);
    this.#run.emit({
      type: "agent_added",
      agentId,
      number,
      parentId: parent.id,
      agentType,
      description,
      item: item ?? null,
      phase: spawn.call?.phase ?? null,
      model,
      status,
      usage: { ...usage },
      costUsd,
    });
  }

  spawn(draft: Draft<RunRecordOf<"spawn">>): void {
    this.#run.record(draft);
    const members = this.#run.state.batches.get(draft.key)?.members ?? [];
    for (const node of members) this.announce(node);
    for (const node of members) this.#schedule(node);
  }

  /** Puts `text` in an agent's mail. One that has ended goes on, and reports to its parent again. */
  send(node: AgentNode, text: string, key: string, background: boolean): void {
    if (isFinal(node.status))
      return this.continue({ type: "continue", key, agentId: node.id, background, message: text }, node);
    this.#run.record({ type: "message", key, agentId: node.id, text });
    this.#wake(node);
  }

  stop(node: AgentNode, cause: Cause, reason: string): void {
    if (isFinal(node.status)) return;
    const claim = this.#queued.get(node);
    this.#queued.delete(node);
    if (claim) this.#scheduler.release(claim);
    // One that holds a copy from before a resume ends as a live agent does, so that its work is saved.
    if (!this.live.has(node) && this.#run.state.workspace.activeStay(node.name)) this.#start(node, undefined);
    const agent = this.live.get(node);
    const stop = { status: "cancelled", cause, error: reason } as const;
    if (!agent) return this.#end(node, { ...(node.outcome ?? blankOutcome("cancelled")), ...stop }, node.runningMs);
    if (!node.stopOrder) this.#run.record({ type: "stop", agentId: node.id, cause, reason });
    agent.stop(stop);
  }

  /** It runs, waits or is queued in this process. */
  isAtWork(node: AgentNode): boolean {
    return this.live.has(node) || this.#queued.has(node);
  }

  reschedule(): void {
    this.#scheduler.dispatch();
  }

  /** Ends the turn of the parent of all, sparing its children in the background. */
  interruptTurn(): void {
    const agent = this.live.get(this.#run.state.root);
    // One that only waits for background children has no turn to end, and must still be woken by them.
    if (agent && !this.#mailListeners.has(agent.node))
      agent.stop({ status: "cancelled", cause: "turn_interrupted", error: "The user interrupted its turn." });
  }

  requestCompaction(): void {
    const { root } = this.#run.state;
    this.#run.record({ type: "compact", agentId: root.id });
    this.#wake(root);
  }

  /** Stops the children of an agent that ends short, and resolves when they have ended. */
  async stopChildren(node: AgentNode, { status, cause }: Outcome): Promise<void> {
    if (status === "completed" || !isFinal(status)) return;
    const doomed = node.children.filter(({ batch }) => cause !== "turn_interrupted" || !batch?.background);
    // The queued go first, or each would start in the slot that the last one left.
    for (const child of doomed.toSorted((a, b) => Number(this.live.has(a)) - Number(this.live.has(b)))) {
      this.stop(child, "parent_ended", `Its parent ended as ${status}.`);
    }
    await Promise.all(doomed.flatMap((child) => this.#lives.get(child) ?? []));
  }

  /** A pause ends the agents' waits, and an interrupt their work too. Whoever is queued stays queued. */
  halt({ status, cause, reason }: Halt): void {
    for (const [node, claim] of this.#queued) {
      this.#queued.delete(node);
      this.#scheduler.release(claim);
    }
    for (const agent of this.live.values()) {
      if (status === "paused") agent.rejectWaits(new Paused(reason));
      else agent.stop({ status: "paused", cause, error: reason });
    }
    this.#checkIdle();
  }

  #schedule(node: AgentNode): void {
    if (this.#run.halt || this.live.has(node) || this.#queued.has(node)) return;
    if (!node.spawn || node.spawn.workflow) return this.#start(node, undefined);
    const claim: Claim = {
      // A grader finishes an attempt that has started.
      rank: rankOf(node.started || node.spawn.scope === "grader", node.depth),
      type: node.spawn.agentType,
      model: this.#run.state.modelFor(node),
      grant: () => this.#start(node, claim),
    };
    this.#queued.set(node, claim);
    this.#scheduler.request(claim);
  }

  #start(node: AgentNode, claim: Claim | undefined): void {
    this.#lives.set(node, this.#lead(node, claim));
  }

  async #lead(node: AgentNode, claim: Claim | undefined): Promise<void> {
    this.#queued.delete(node);
    const agent = new LiveAgent(this.#run, this.#scheduler, node, claim);
    this.live.set(node, agent);
    this.#run.emit({ type: "agent_start", agentId: node.id });
    const outcome: Outcome = await this.#owner.launch(agent).catch((error: unknown) => ({
      ...(node.outcome ?? blankOutcome("paused")),
      status: "paused" as const,
      cause: null,
      error: messageOf(error),
    }));
    agent.retire();
    // An agent pauses unasked only when its transcript cannot be written or read, or its copy cannot be made.
    if (outcome.status === "paused") {
      outcome.cause ??= this.#run.halt?.cause ?? "workspace";
      this.#run.pause(outcome.cause, outcome.error ?? "");
    }
    this.live.delete(node);
    this.#lives.delete(node);
    this.#end(node, outcome, agent.runningMs);
    agent.releaseSlot();
  }

  #end(node: AgentNode, outcome: Outcome, runningMs: number): void {
    const { status, cause, error, summary, turns } = outcome;
    void this.stopChildren(node, outcome);
    this.#run.record({ type: "agent_end", agentId: node.id, runningMs, outcome });
    this.#run.emit({
      type: "agent_end",
      agentId: node.id,
      status,
      cause,
      error,
      summary,
      turns,
      durationMs: runningMs,
      costUsd: node.costUsd,
    });
    if (isFinal(status)) {
      for (const batch of new Set([node.origin, node.batch])) if (batch) this.#reportIfDone(batch);
      this.#notify(this.#endListeners.get(node));
      this.#owner.onAgentEnd(node);
    }
    this.#checkIdle();
  }

  #reportIfDone(batch: Batch): void {
    if (!batch.done) return;
    this.#notify(this.#endListeners.get(batch));
    if (!batch.owner.awaited?.has(batch)) return;
    this.#run.record({ type: "reports", key: batch.key });
    // An agent that ended short reads these if it is continued. The user's correction wakes it,
    // and so does work that was spared when its turn was interrupted.
    const isOwnCall = batch.members[0]?.origin === batch;
    const { status, outcome } = batch.owner;
    if (!isOwnCall || !isFinal(status) || status === "completed" || outcome?.cause === "turn_interrupted")
      this.#wake(batch.owner);
  }

  /** Has an agent read its mail, even if it had ended. */
  #wake(node: AgentNode): void {
    if (!isFinal(node.status)) return this.#notify(this.#mailListeners.get(node));
    this.continue(
      {
        type: "continue",
        key: `wake-${this.#run.state.lastRecord}`,
        agentId: node.id,
        background: this.#run.state.hasModel(node.parent),
      },
      node,
    );
  }

  /** Sets an agent that has ended to work again. */
  continue(draft: Draft<RunRecordOf<"continue">>, node: AgentNode): void {
    this.#run.record(draft);
    this.#run.emit({ type: "agent_status", agentId: node.id, status: "queued" });
    this.#schedule(node);
  }

  #notify(listeners: Set<() => void> | undefined): void {
    for (const listener of listeners ?? []) listener();
  }

  #checkIdle(): void {
    // Later, because whatever ended an agent may be about to start another.
    queueMicrotask(() => {
      if (this.live.size === 0 && this.#queued.size === 0) this.#owner.onIdle();
    });
  }
}
