import { dirname, join } from "node:path";
import { descriptorLimit, roomFor } from "../base/descriptors.js";
import { RunOverError } from "../base/errors.js";
import { Lock } from "../base/lock.js";
import { asSettings } from "../base/records.js";
import { type LimitChanges, limitsOf } from "../runs/limits.js";
import { buildResult, type RunResult } from "../runs/result.js";
import type { RunLock } from "../runs/run-lock.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import { type Draft, StorageError } from "../transcript/jsonl.js";
import { isFinal, type Outcome } from "../transcript/outcome.js";
import type { RunJournal } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { Gate } from "./admission/gate.js";
import { Recovery } from "./admission/recovery.js";
import { WarmUp } from "./admission/warm-up.js";
import type { Services } from "./agent-host.js";
import { Approvals } from "./approvals.js";
import type { Batches } from "./batches/open.js";
import type { RunEvent } from "./events/events.js";
import { openLog, type RunLog } from "./events/log.js";
import { runStartOf } from "./events/run-start.js";
import { wantsTraces } from "./events/tracing-switch.js";
import type { Tracing } from "./events/tracing.js";
import type { Fleet } from "./fleet/fleet.js";
import type { Driver, RunHandle, Scopes } from "./kinds/driver.js";
import { leadAgent } from "./lead-agent.js";
import type { LiveAgent } from "./live-agent.js";
import { Copies } from "./merging/copies.js";
import { Edits } from "./merging/edits.js";
import { Merging } from "./merging/merging.js";
import type { Reuse } from "./reuse/reuse.js";
import type { Halt } from "./run-context.js";
import type { Models } from "./setup/models.js";
import type { Plan } from "./setup/plan.js";
import type { Session } from "./setup/session.js";
import { Setups } from "./setup/setups.js";
import { Tree } from "./tree.js";

/** A run whose folder this process holds, ready to be set to work. */
export interface PreparedRun {
  session: Session;
  journal: RunJournal;
  lock: RunLock;
  resumed: boolean;
  /** What hooks added to the start. */
  context: string;
  driver: Driver;
}

/** A run at work in this process, from its first event to its result. */
export class HostedRun implements RunHandle {
  readonly dir: string;
  readonly session: Session;
  readonly plan: Plan;
  readonly models: Models;
  readonly state: RunState;
  readonly tree: Tree;
  readonly approvals: Approvals;
  /** Aborted when the job is stopped. */
  readonly signal: AbortSignal;
  /** The run's own, or those of its scopes. */
  readonly sessions: readonly Session[];
  /** Aborted when the run pauses, too. */
  readonly halting = new AbortController();
  tracing: Tracing | undefined;
  /** With a queue, its children run there. */
  fleet: Fleet | undefined;
  halt: Halt | undefined;
  /** Its agents are done, and it takes no more work. */
  isOver = false;
  readonly #prepared: PreparedRun;
  readonly #publish: (event: RunEvent) => void;
  readonly #log: RunLog;
  readonly #setups: Setups;
  readonly #services: Services;
  #reuse: Reuse | undefined;
  #batches: Batches | undefined;
  #cancelsBatches = false;
  #onIdle: (() => void) | undefined;

  constructor(prepared: PreparedRun, signal: AbortSignal, publish: (event: RunEvent) => void) {
    const { session, journal, driver } = prepared;
    const { plan, models } = session;
    this.session = session;
    this.signal = signal;
    this.sessions = driver.scopes?.sessions ?? [session];
    this.#prepared = prepared;
    this.#publish = publish;
    this.dir = journal.dir;
    this.plan = plan;
    this.models = models;
    this.state = journal.state;
    this.#log = openLog(this.dir, plan.settings.logLevel);
    // A forked history points at what its originals saved.
    const lineage = [this.dir, ...this.state.header.forkedFrom.map((id) => join(dirname(this.dir), id))];
    this.#setups = new Setups(
      session,
      this.dir,
      lineage.map((dir) => runPaths.outputs(dir)),
    );
    const live = (): Iterable<LiveAgent> => this.tree.live.values();
    this.approvals = new Approvals(this, live);
    const edits = new Edits(this);
    const copies = new Copies(this, edits.unwatched);
    this.#services = {
      gate: new Gate(this),
      recovery: new Recovery(this, live),
      shells: new Lock(plan.maxShells),
      warmUp: new WarmUp(this),
      approvals: this.approvals,
      copies,
      merging: new Merging(this, () => this.tree, copies, this.approvals),
      edits,
    };
    this.tree = new Tree(this, {
      launch: (agent) => driver.around?.(agent, () => this.#lead(agent)) ?? this.#lead(agent),
      onAgentEnd: (node) => {
        this.#services.merging.onAgentEnd(node);
        driver.onAgentEnd?.(node);
      },
      onIdle: () => this.#onIdle?.(),
    });
  }

  get unconfirmedUsd(): number {
    return this.#services.gate.unconfirmedUsd;
  }

  sessionOf({ head }: AgentNode): Session {
    return (head && this.#prepared.driver.scopes?.sessionOf(head)) ?? this.session;
  }

  scopeOf({ head }: AgentNode): ReturnType<Scopes["scopeOf"]> {
    return head && this.#prepared.driver.scopes?.scopeOf(head);
  }

  record(draft: Draft<RunRecord>): boolean {
    try {
      this.#prepared.journal.append(draft);
      return true;
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      this.pause("storage", error.message);
      return false;
    }
  }

  emit(event: RunEvent): void {
    this.#log.write(event);
    this.tracing?.onEvent(event);
    this.#publish(event);
    if (event.type === "agent_status" || event.type === "agent_end") this.approvals.checkProgress();
  }

  warn(message: string): void {
    this.emit({ type: "warning", agentId: this.state.root.id, message });
  }

  pause(cause: Cause, reason: string): void {
    if (!this.halt) this.#haltAs({ status: "paused", cause, reason });
  }

  /** Stops all work at once. The run can be resumed. */
  interrupt(): void {
    if (this.halt?.status !== "cancelled")
      this.#haltAs({ status: "cancelled", cause: "interrupted", reason: "The run was interrupted." });
  }

  /** The user wants no more of the run, where an interrupt alone leaves its batches to be collected. */
  cancelBatches(): void {
    this.#cancelsBatches = true;
  }

  throwIfOver(): void {
    if (this.isOver || this.halt)
      throw new RunOverError(`The run is ending${this.halt ? `: ${this.halt.reason}` : "."}`);
  }

  changeLimits(limits: LimitChanges): void {
    this.record({ type: "limits", limits });
    for (const { plan } of [this.session, ...this.sessions]) Object.assign(plan.settings, asSettings(limits));
    this.emit({ type: "limits", limits: limitsOf(this.plan.settings) });
    this.tree.reschedule();
    this.#services.gate.reconsider();
  }

  /** `onUnderWay` is called once the run can be steered. */
  async work(warnings: Iterable<string>, onUnderWay: () => void): Promise<RunResult> {
    const interruption = this.signal;
    const { state, tree } = this;
    const { context, driver } = this.#prepared;
    if (interruption.aborted) this.interrupt();
    interruption.addEventListener("abort", () => this.interrupt());
    this.#announce(warnings);
    // Not only for a new run: the last process may have been stopped in this very check.
    if (state.openPermits.size + state.byModel.size === 0) {
      await this.#services.copies.checkBaseline(this.halting.signal).catch((error: unknown) => {
        if (!this.halt) throw error;
      });
    }
    if (wantsTraces(process.env))
      this.tracing = await (await import("./events/tracing.js")).Tracing.open(state, (message) => this.warn(message));
    if (this.plan.settings.reuse) this.#reuse = (await import("./reuse/reuse.js")).openReuse(this);
    const { queue } = this.session;
    if (queue) this.fleet = new (await import("./fleet/fleet.js")).Fleet(this, queue, this.#services.copies);
    if (context && state.kind.hasParent && !isFinal(state.root.status))
      tree.send(state.root, context, `hooks-${state.lastRecord}`, false);
    if (this.plan.settings.batch || state.providerBatches.isUsed) {
      const { openBatches } = await import("./batches/open.js");
      this.#batches = openBatches(this, this.sessions, this.#services.gate, tree.live);
    }
    await driver.begin(this, onUnderWay);

    const isDue = (node: AgentNode): boolean =>
      !isFinal(node.status) &&
      (state.hasModel(node) || state.isWorkflow(node)) &&
      !node.lineage().some((each) => each.spawn?.call || driver.defers?.(each));
    // While a conversation waits for its user, nothing else keeps the process alive.
    const keepAlive = setInterval(() => undefined, 2 ** 30);
    await new Promise<void>((resolve) => {
      this.#onIdle = () => {
        if (!driver.isDone()) return;
        this.isOver = true;
        resolve();
      };
      onUnderWay();
      tree.takeUp([...state.agents.values()].filter(isDue));
    });

    clearInterval(keepAlive);
    await this.#batches?.close(this.#cancelsBatches);
    await this.#services.copies.close(interruption);
    await this.#services.edits.close();
    const ending = await driver.finish();
    await this.#sayGoodbye(ending.status);
    this.record({ type: "run_end", ...ending, ...state.totals });
    await this.tracing?.close(ending.status);
    const result = buildResult(state, this.dir, false);
    this.emit(result);
    return result;
  }

  async close(): Promise<void> {
    await this.#batches?.close(this.#cancelsBatches);
    await this.fleet?.close();
    await this.#services.copies.close(this.signal);
    await this.#services.edits.close();
    this.#services.gate.close();
    this.#setups.forget();
    this.#log.close();
  }

  #haltAs(halt: Halt): void {
    this.halt = halt;
    this.tree.halt(halt);
    this.halting.abort();
  }

  #lead(agent: LiveAgent): Promise<Outcome> {
    return leadAgent(agent, {
      run: this,
      tree: this.tree,
      services: this.#services,
      setups: this.#setups,
      context: this.#prepared.context,
      fleet: this.fleet,
      batches: this.#batches,
      reuse: this.#reuse,
    });
  }

  async #sayGoodbye(reason: string): Promise<void> {
    const { hooks, policy } = this.session;
    if (!hooks.events.has("SessionEnd")) return;
    const { warnings } = await hooks.run(
      this,
      this.state.root,
      policy,
      { hook_event_name: "SessionEnd", reason },
      new AbortController().signal,
    );
    for (const message of warnings) this.warn(message);
  }

  #announce(warnings: Iterable<string>): void {
    const { state, plan, sessions } = this;
    const { concurrency } = plan.settings;
    this.emit(runStartOf(this, sessions, this.#setups.policy, this.#prepared.resumed));
    for (const message of warnings) this.warn(message);
    if (roomFor("agents") < concurrency)
      this.warn(
        `At most ${roomFor("agents")} children will run at once, since \`ulimit -n\` allows only ${descriptorLimit()} open files.`,
      );
    for (const node of state.agents.values()) this.tree.announce(node);
  }
}
