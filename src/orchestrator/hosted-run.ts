import { describeDenials } from "../policy/describe.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { type Draft, StorageError } from "../transcript/jsonl.js";
import { type EndStatus, isFinal } from "../transcript/outcome.js";
import type { RunJournal } from "../transcript/run-journal.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { AgentHost, type Services } from "./agent-host.js";
import { Delegation } from "./delegation.js";
import type { RunEvent } from "./events.js";
import { Gate } from "./gate.js";
import { launch } from "./launch.js";
import { Locks } from "./locks.js";
import { openLog, type RunLog } from "./log.js";
import type { Models } from "./models.js";
import { Projection } from "./projection.js";
import { Recovery } from "./recovery.js";
import { buildResult, countByStatus, type RunResult } from "./result.js";
import type { Halt, RunContext } from "./run-context.js";
import type { Plan } from "./run-options.js";
import { Setups } from "./setups.js";
import { Tree } from "./tree.js";
import { WarmUp } from "./warm-up.js";

/** A run whose folder this process holds, ready to be set to work. */
export interface PreparedRun {
  plan: Plan;
  models: Models;
  journal: RunJournal;
  unlock(): void;
  resumed: boolean;
  warnings: string[];
  /** For a map: which of its unfinished items to leave for a later resume. */
  defer?: (items: AgentNode[]) => AgentNode[];
}

/** A run at work in this process, from its first event to its result. */
export class HostedRun implements RunContext {
  readonly dir: string;
  readonly plan: Plan;
  readonly models: Models;
  readonly state: RunState;
  readonly tree: Tree;
  halt: Halt | undefined;
  readonly #prepared: PreparedRun;
  readonly #publish: (event: RunEvent) => void;
  readonly #log: RunLog;
  readonly #setups: Setups;
  readonly #services: Services;
  #deferred = new Set<AgentNode>();
  #onIdle: (() => void) | undefined;

  constructor(prepared: PreparedRun, publish: (event: RunEvent) => void) {
    const { plan, models, journal } = prepared;
    this.#prepared = prepared;
    this.#publish = publish;
    this.dir = journal.dir;
    this.plan = plan;
    this.models = models;
    this.state = journal.state;
    this.#log = openLog(this.dir, plan.settings.logLevel);
    this.#setups = new Setups(plan, models, this.dir, this.state.header.forkedFrom);
    const recovery = new Recovery(this, () => this.tree.live.values());
    this.#services = { gate: new Gate(this), recovery, locks: new Locks(plan.maxShells), warmUp: new WarmUp() };
    const projection = new Projection(this);
    this.tree = new Tree(this, {
      launch: (agent) =>
        launch(
          this,
          this.#setups,
          agent,
          () => new AgentHost(this, this.#services, agent, new Delegation(this, this.tree, agent)),
        ),
      onAgentEnd: (node) => projection.add(node),
      onIdle: () => this.#onIdle?.(),
    });
  }

  record(draft: Draft<RunRecord>): boolean {
    try {
      this.#prepared.journal.append(draft);
      return true;
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      this.pause(error.message);
      return false;
    }
  }

  emit(event: RunEvent): void {
    this.#log.write(event);
    this.#publish(event);
  }

  pause(reason: string): void {
    if (this.halt) return;
    this.halt = { status: "paused", reason };
    this.tree.halt(this.halt);
  }

  /** Stops all work at once. The run can be resumed. */
  interrupt(): void {
    if (this.halt?.status === "cancelled") return;
    this.halt = { status: "cancelled", reason: "The run was interrupted." };
    this.tree.halt(this.halt);
  }

  async work(): Promise<RunResult> {
    const { state, tree } = this;
    this.#announce();
    const unfinished = [...state.agents.values()].filter(
      (node) => !isFinal(node.status) && (node.parent || state.header.kind === "run"),
    );
    if (state.header.kind === "map")
      this.#deferred = new Set(this.#prepared.defer?.(unfinished.filter(({ parent }) => parent === state.root)));
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      tree.takeUp(unfinished.filter((node) => !node.lineage().some((member) => this.#deferred.has(member))));
    });

    this.record({ type: "run_end", ...this.#verdict(), costUsd: state.costUsd, children: state.agents.size - 1 });
    const result = buildResult(state, this.dir, false);
    this.emit(result);
    return result;
  }

  close(): void {
    this.#services.gate.close();
    this.#setups.forget();
    this.#log.close();
  }

  #announce(): void {
    const { state, plan } = this;
    const { id: runId, kind } = state.header;
    const { concurrency, maxBudgetTokens = null, permissionMode } = plan.settings;
    this.emit({
      type: "run_start",
      runId,
      dir: this.dir,
      kind,
      resumed: this.#prepared.resumed,
      models: { ...plan.models, parent: kind === "run" ? plan.models.parent : null },
      concurrency,
      maxBudgetUsd: this.models.unpriced.length > 0 ? null : plan.maxBudgetUsd,
      maxBudgetTokens,
      permissionMode,
      denies: describeDenials(this.#setups.policy),
    });
    for (const message of new Set(this.#prepared.warnings))
      this.emit({ type: "warning", agentId: state.root.id, message });
    for (const node of state.agents.values()) this.tree.announce(node);
  }

  #verdict(): { status: EndStatus; reason: string | null } {
    const { root, header, agents } = this.state;
    const due =
      header.kind === "run" ? [...agents.values()] : root.children.filter((node) => !this.#deferred.has(node));
    // A halt that came too late to keep anyone from ending changes nothing.
    if (this.halt && due.some(({ status }) => !isFinal(status))) return this.halt;
    if (header.kind === "run") return { status: root.outcome?.status ?? "failed", reason: root.outcome?.error ?? null };
    const failed = due.filter(({ status }) => status !== "completed");
    if (failed.length === 0) return { status: "completed", reason: null };
    return {
      status: "failed",
      reason: `${failed.length} of ${due.length} items did not complete: ${countByStatus(failed)}.`,
    };
  }
}
