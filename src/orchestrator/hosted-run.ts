import { dirname, join } from "node:path";
import { descriptorLimit, roomFor } from "../base/descriptors.js";
import { RunOverError } from "../base/errors.js";
import { UNPRICED_BUDGET_TOKENS } from "../config/options.js";
import { describeDenials } from "../policy/describe.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import { type Draft, StorageError } from "../transcript/jsonl.js";
import { blankOutcome, isFinal, type Outcome } from "../transcript/outcome.js";
import type { RunJournal } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { AgentHost, type Services } from "./agent-host.js";
import { Approvals } from "./approvals.js";
import { Copies } from "./merging/copies.js";
import { Delegation } from "./delegation.js";
import { Edits } from "./merging/edits.js";
import type { RunEvent } from "./events/events.js";
import type { Fleet } from "./fleet/fleet.js";
import { Gate } from "./admission/gate.js";
import { launch } from "./launch.js";
import { type Limits, limitsOf } from "../runs/limits.js";
import type { LiveAgent } from "./live-agent.js";
import { Locks } from "./locks.js";
import { openLog, type RunLog } from "./events/log.js";
import { Merging } from "./merging/merging.js";
import { hasOwnCopy, holdersOf, rootHasWork } from "./merging/ownership.js";
import type { Models } from "./setup/models.js";
import type { Plan } from "./setup/plan.js";
import { Projection } from "./kinds/projection.js";
import { Recovery } from "./admission/recovery.js";
import { buildResult, type RunResult } from "../runs/result.js";
import type { Halt, RunContext } from "./run-context.js";
import type { RunLock } from "../runs/run-lock.js";
import type { Scope, Scopes } from "./scopes.js";
import type { Session } from "./setup/session.js";
import { heldToType, Setups } from "./setup/setups.js";
import type { Tracing } from "./events/tracing.js";
import { wantsTraces } from "./events/tracing-switch.js";
import { Tree } from "./tree.js";
import { hasPricedModel, unpricedIn } from "./setup/budgets.js";
import { verdictOf, verdictOfSuite } from "./verdict.js";
import { WarmUp } from "./admission/warm-up.js";

/** A run whose folder this process holds, ready to be set to work. */
export interface PreparedRun {
  session: Session;
  journal: RunJournal;
  lock: RunLock;
  resumed: boolean;
  /** What hooks added to the start. */
  context: string;
  /** For a map: which of its unfinished items to leave for a later resume. */
  defer?: (items: AgentNode[]) => AgentNode[];
  /** For a suite. */
  scopes?: Scopes;
}

/** A run at work in this process, from its first event to its result. */
export class HostedRun implements RunContext {
  readonly dir: string;
  readonly session: Session;
  readonly plan: Plan;
  readonly models: Models;
  readonly state: RunState;
  readonly tree: Tree;
  readonly approvals: Approvals;
  /** Aborted when the job is stopped. */
  readonly signal: AbortSignal;
  readonly scopes: Scopes | undefined;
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
  #hasCheckedLast = false;
  #onIdle: (() => void) | undefined;

  constructor(prepared: PreparedRun, signal: AbortSignal, publish: (event: RunEvent) => void) {
    const { session, journal } = prepared;
    const { plan, models } = session;
    this.session = session;
    this.signal = signal;
    this.scopes = prepared.scopes;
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
      locks: new Locks(plan.maxShells),
      warmUp: new WarmUp(this),
      approvals: this.approvals,
      copies,
      merging: new Merging(this, () => this.tree, copies, this.approvals),
      edits,
    };
    const projection = new Projection(this, this.#services.gate);
    this.tree = new Tree(this, {
      launch: (agent) => this.#launch(agent),
      onAgentEnd: (node) => {
        this.#services.merging.onAgentEnd(node);
        return node.spawn?.scope ? this.scopes?.onEnd(node) : projection.add(node);
      },
      onIdle: () => this.#onIdle?.(),
    });
  }

  sessionOf({ head }: AgentNode): Session {
    return (head && this.scopes?.sessionOf(head)) ?? this.session;
  }

  scopeOf({ head }: AgentNode): Scope | undefined {
    return head && this.scopes?.scopeOf(head);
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

  throwIfOver(): void {
    if (this.isOver || this.halt)
      throw new RunOverError(`The run is ending${this.halt ? `: ${this.halt.reason}` : "."}`);
  }

  changeLimits(limits: Partial<Limits>): void {
    this.record({ type: "limits", limits });
    for (const { plan } of [this.session, ...(this.scopes?.sessions ?? [])]) Object.assign(plan.settings, limits);
    this.emit({ type: "limits", limits: limitsOf(this.plan.settings) });
    this.tree.reschedule();
    this.#services.gate.reconsider();
  }

  /** `onUnderWay` is called once the run can be steered. */
  async work(warnings: Iterable<string>, onUnderWay: () => void): Promise<RunResult> {
    const interruption = this.signal;
    const { state, tree } = this;
    const { context } = this.#prepared;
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
    const { queue } = this.session;
    if (queue) this.fleet = new (await import("./fleet/fleet.js")).Fleet(this, queue, this.#services.copies);
    if (state.header.kind === "map") await this.fleet?.checkItems();
    if (context && state.header.kind === "run" && !isFinal(state.root.status))
      tree.send(state.root, context, `hooks-${state.lastRecord}`, false);
    if (this.scopes) {
      onUnderWay();
      await this.scopes.begin(this);
    }

    const unfinished = [...state.agents.values()].filter((node) => !isFinal(node.status) && state.hasModel(node));
    const deferred = new Set(this.#deferredOf(unfinished));
    // While a conversation waits for its user, nothing else keeps the process alive.
    const keepAlive = setInterval(() => undefined, 2 ** 30);
    await new Promise<void>((resolve) => {
      this.#onIdle = () => {
        // A conversation goes on until it is stopped.
        if (this.plan.inCode.interactive && !this.halt) return;
        if (deferred.size === 0 && this.#startLastCheck()) return;
        this.isOver = true;
        resolve();
      };
      onUnderWay();
      tree.takeUp(unfinished.filter((node) => !node.lineage().some((member) => deferred.has(member))));
    });

    clearInterval(keepAlive);
    await this.#services.copies.close(interruption);
    await this.#services.edits.close();
    const verdict = this.scopes
      ? verdictOfSuite(await this.scopes.finish(), this.halt)
      : verdictOf(state, this.halt, deferred);
    await this.#sayGoodbye(verdict.status);
    this.record({ type: "run_end", ...verdict, ...state.totals });
    await this.tracing?.close(verdict.status);
    const result = buildResult(state, this.dir, false);
    this.emit(result);
    return result;
  }

  async close(): Promise<void> {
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

  /** When a map's items have ended, the work that has gathered in its root's copy is checked and lands. Whether that began. */
  #startLastCheck(): boolean {
    const { state, tree } = this;
    if (this.#hasCheckedLast || this.halt || state.header.kind !== "map" || !rootHasWork(state)) return false;
    this.#hasCheckedLast = true;
    if (isFinal(state.root.status)) tree.send(state.root, "", `check-${state.lastRecord}`, false);
    else tree.takeUp([state.root]);
    return true;
  }

  /** The items of a map, or attempts of a suite, that are left for a later resume. */
  #deferredOf(unfinished: readonly AgentNode[]): AgentNode[] | undefined {
    const { root, header } = this.state;
    if (header.kind === "map")
      return this.#prepared.defer?.(unfinished.filter(({ parent, spawn }) => parent === root && !spawn?.repair));
    return root.children.filter((head) => this.scopes?.isSetAside(head));
  }

  async #launch(agent: LiveAgent): Promise<Outcome> {
    if (!this.scopes || !agent.node.spawn?.scope) return this.#runLoop(agent);
    const outcome = (await this.scopes.enter(agent)) ?? (await this.#runLoop(agent));
    await this.scopes.leave(agent, outcome);
    return outcome;
  }

  async #runLoop(agent: LiveAgent): Promise<Outcome> {
    const { node } = agent;
    const scope = this.scopeOf(node);
    if (node.head && !scope) return blankOutcome("cancelled", "parent_ended", "Its attempt has ended.");
    const setups = scope?.setups ?? this.#setups;
    const { copies, merging, edits } = this.#services;
    const context = this.state.header.kind === "run" || node.spawn?.scope === "grader" ? "" : this.#prepared.context;
    await this.sessionOf(node).models.lookUp(agent.model);
    const setup = setups.of(node, agent.model);
    await edits.enter(node);
    const environment = scope ? heldToType(scope.environment, setup) : await copies.environmentOf(node, setup);
    const { policy } = environment ?? setup;
    const isolated = hasOwnCopy(node, this);
    const standsFor = holdersOf(node, this)[0] === this.state.root ? policy.copy?.mainRoot : undefined;
    const assignment = setups.assignmentOf(node, this.state.header.prompt, context, {
      environment,
      isolated,
      standsFor,
    });
    const ownPlacement = node.parent && !scope ? this.fleet?.placeChild(node, setup, policy) : undefined;
    const placement = scope?.placement ?? ownPlacement;
    // A worker counts its own shells.
    const services = placement ? { ...this.#services, locks: new Locks(Infinity) } : this.#services;
    const makeHost = (): AgentHost =>
      new AgentHost(this, services, agent, new Delegation(this, this.tree, agent), policy);
    const equipment = { setup, assignment, makeHost, placement };
    const outcome = this.state.hasModel(node)
      ? await launch(this, agent, equipment).finally(() => ownPlacement?.release())
      : await merging.landMap(agent, policy);
    // Its children may be at work in its copy or workspace, or on files that a failed redo puts back.
    if (isolated || scope || node.attempt > 1) await this.tree.stopChildren(node, outcome);
    return edits.leave(node, await merging.leave(agent, policy, outcome));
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
    const { state, plan } = this;
    const { id: runId, kind } = state.header;
    const { concurrency, maxBudgetTokens = null, permissionMode } = plan.settings;
    const sessions = this.scopes?.sessions ?? [this.session];
    const byDefault = maxBudgetTokens === null ? unpricedIn(sessions) : [];
    this.emit({
      type: "run_start",
      runId,
      dir: this.dir,
      kind,
      resumed: this.#prepared.resumed,
      models: { ...plan.models, parent: kind === "run" ? plan.models.parent : null },
      concurrency,
      maxBudgetUsd: hasPricedModel(sessions) ? limitsOf(plan.settings).maxBudgetUsd : null,
      maxBudgetTokens: byDefault.length > 0 ? UNPRICED_BUDGET_TOKENS : maxBudgetTokens,
      maxBudgetTokensFor: byDefault.length > 0 ? byDefault : null,
      permissionMode,
      queue: this.session.queue?.address ?? null,
      denies: describeDenials(this.#setups.policy),
    });
    for (const message of warnings) this.warn(message);
    if (roomFor("agents") < concurrency)
      this.warn(
        `At most ${roomFor("agents")} children will run at once, since \`ulimit -n\` allows only ${descriptorLimit()} open files.`,
      );
    for (const node of state.agents.values()) this.tree.announce(node);
  }
}
