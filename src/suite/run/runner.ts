import { setMaxListeners } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { messageOf } from "../../base/errors.js";
import { getOrAdd } from "../../base/lists.js";
import { awakeNow } from "../../base/time-limit.js";
import { TARGET_RULE } from "../../checks/check.js";
import { Paused, type Stop } from "../../loop/host.js";
import type { Placement } from "../../orchestrator/fleet/placement.js";
import {
  COMPLETED,
  type Driver,
  type RunEnding,
  type RunHandle,
  type Scopes,
} from "../../orchestrator/kinds/driver.js";
import type { LiveAgent } from "../../orchestrator/live-agent.js";
import type { Scope } from "../../orchestrator/setup/scope.js";
import type { Session } from "../../orchestrator/setup/session.js";
import { Setups } from "../../orchestrator/setup/setups.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { blankOutcome, isFinal, type Outcome } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import { scoreOf } from "../result.js";
import type { Agenda, Assigned } from "./agenda.js";
import { canRemakeWorkspace, type SuitePlan, usesWorkspace } from "./attempts.js";
import { grade } from "./grader.js";
import type { RemoteWorkspace } from "./remote-workspace.js";
import { fingerprintsOf, lastingChecks, patchPath, type Scoring, type Score, verdictOn } from "./scoring.js";
import type { Workspaces } from "./workspace.js";

type OpenScope = Scope & { remote?: RemoteWorkspace; placement?: Placement };

/** Gives each attempt its scope and workspace when it gets a slot, and scores it before it gives that up. */
export class SuiteDriver implements Driver, Scopes {
  readonly scopes = this;
  readonly sessions: readonly Session[];
  readonly #plan: SuitePlan;
  readonly #workspaces: Workspaces;
  readonly #keepsAll: boolean;
  readonly #assigned: Map<AgentNode, Assigned>;
  readonly #replaced: ReadonlySet<string>;
  readonly #setups = new Map<Session, Setups>();
  /** `since` is when its loop would have begun, had it never been paused. */
  readonly #open = new Map<AgentNode, OpenScope & { since: number }>();
  /** Recorded after the agent's end, so that no score is ever that of an agent which goes on. */
  readonly #verdicts = new Map<AgentNode, { verdict: Score; durationMs: number }>();
  #run!: RunHandle;
  #Remote: typeof RemoteWorkspace | undefined;

  constructor(plan: SuitePlan, { assigned, replaced }: Agenda, workspaces: Workspaces, keepsAll: boolean) {
    this.sessions = plan.sessions;
    this.#plan = plan;
    this.#assigned = new Map(assigned.map((each) => [each.node, each]));
    this.#replaced = replaced;
    this.#workspaces = workspaces;
    this.#keepsAll = keepsAll;
  }

  async begin(run: RunHandle, openToSteering: () => void): Promise<void> {
    this.#run = run;
    openToSteering();
    if (run.fleet) this.#Remote = (await import("./remote-workspace.js")).RemoteWorkspace;
    setMaxListeners(0, run.halting.signal, run.signal);
    for (const name of await this.#workspaces.list()) {
      const attempt = this.#assigned.get(run.state.agents.get(name) as AgentNode);
      if (this.#replaced.has(name)) this.#tidy(name, undefined);
      else if (attempt?.needs === "nothing") this.#tidy(name, scoreOf(run.state, attempt.entry));
    }
    const due = [...this.#assigned.values()].filter(({ needs }) => needs === "score").values();
    const scoreInTurn = async (): Promise<void> => {
      for (const attempt of due) if (!run.halt) await this.#scoreAgain(attempt);
    };
    await Promise.all(Array.from({ length: run.plan.settings.concurrency }, scoreInTurn));
  }

  defers(head: AgentNode): boolean {
    return head.spawn?.scope === "attempt" && !this.#assigned.has(head);
  }

  sessionOf(head: AgentNode): Session | undefined {
    return head.spawn?.scope === "grader" ? this.#plan.grader : this.#assigned.get(head)?.task.session;
  }

  scopeOf(head: AgentNode): OpenScope | undefined {
    return this.#open.get(head);
  }

  async around(agent: LiveAgent, loop: () => Promise<Outcome>): Promise<Outcome> {
    if (!agent.node.spawn?.scope) return loop();
    const outcome = (await this.#enter(agent)) ?? (await loop());
    await this.#leave(agent, outcome);
    return outcome;
  }

  /** Gives an outcome if the loop must not run. */
  async #enter(agent: LiveAgent): Promise<Outcome | undefined> {
    const { node, signal } = agent;
    const session = this.sessionOf(node);
    if (!session) return undefined;
    const scope = this.#scopeFor(node, session);
    const task = this.#assigned.get(node)?.task;
    const opened = { ...scope, since: 0 };
    this.#open.set(node, opened);
    const { environment, remote } = scope;
    const making = {
      env: environment.env,
      setupTimeoutMs: session.plan.settings.verifyTimeout * 1000,
      signal,
      setUpElsewhere: remote && (() => remote.setUp(signal)),
    };
    try {
      if (!session.isPlain) mkdirSync(runPaths.outputs(this.#run.dir, node.id), { recursive: true });
      // Until it has a transcript, whatever is there may be only half made.
      if (task && usesWorkspace(task) && !existsSync(runPaths.transcript(this.#run.dir, node.name)))
        await agent.whileClockStands(this.#workspaces.make(node.id, task.case, making));
    } catch (error) {
      const stop = signal.reason as Stop | undefined;
      if (stop) return blankOutcome(stop.status, stop.cause, stop.error);
      if (error instanceof Paused) return blankOutcome("paused", null, error.message);
      return blankOutcome("failed", "workspace", `Its workspace could not be made: ${messageOf(error)}`);
    }
    opened.since = awakeNow() - node.runningMs;
    return undefined;
  }

  async #leave(agent: LiveAgent, outcome: Outcome): Promise<void> {
    const { node, signal } = agent;
    const scope = this.#open.get(node);
    const attempt = this.#assigned.get(node);
    this.#open.delete(node);
    // It stays if it holds anything.
    if (!scope?.session.isPlain) await rmdir(runPaths.outputs(this.#run.dir, node.id)).catch(() => undefined);
    if (!scope || !attempt || !isFinal(outcome.status)) return scope?.remote?.close();
    const durationMs = scope.since && Math.round(awakeNow() - scope.since);
    agent.retire();
    const verdict = await verdictOn({ ...this.#scoring(attempt, scope, agent), outcome, signal });
    await scope.remote?.close();
    // An interrupt is no verdict. A resume scores it.
    if (verdict.outcome !== "errored" || !this.#run.signal.aborted) this.#verdicts.set(node, { verdict, durationMs });
  }

  onAgentEnd(head: AgentNode): void {
    const attempt = this.#assigned.get(head);
    const scored = this.#verdicts.get(head);
    this.#verdicts.delete(head);
    if (!attempt) return;
    if (scored) this.#record(attempt, scored.verdict, scored.durationMs, false);
    else if (head.status === "cancelled")
      this.#record(attempt, { outcome: "errored", reason: head.outcome?.error ?? null, checks: [] }, 0, false);
  }

  isDone(): boolean {
    return true;
  }

  /** How its attempts were scored is no part of it. */
  async finish(): Promise<RunEnding> {
    await this.#workspaces.close();
    for (const setups of this.#setups.values()) setups.forget();
    const { agents } = this.#run.state;
    const areScored = [...this.#assigned.values()].every(({ needs }) => needs === "nothing");
    const isDue = ({ head, status }: AgentNode): boolean => !!head && !this.defers(head) && !isFinal(status);
    return (areScored && ![...agents.values()].some(isDue) ? undefined : this.#run.halt) ?? COMPLETED;
  }

  #scopeFor(head: AgentNode, session: Session): OpenScope {
    const { dir, fleet } = this.#run;
    const setups = getOrAdd(this.#setups, session, () => new Setups(session, dir, [], true));
    const policy = this.#plan.secrecy.policyIn(
      this.#workspaces.pathOf(head.id),
      runPaths.outputs(dir, head.id),
      setups.policy,
    );
    const environment = { policy, env: this.#workspaces.environment(session.env) };
    const task = this.#assigned.get(head)?.task;
    // A grader has no workspace, and hooks need a folder that exists.
    if (!task) return { session, setups, environment: { ...environment, policy: setups.policy } };
    const where = { root: policy.cwd, name: head.id, suiteName: this.#plan.suite.name, runDir: dir };
    const remote = fleet && this.#Remote && new this.#Remote(fleet, task, where, (text) => this.#run.warn(text));
    return { session, setups, environment, remote, placement: remote?.placement };
  }

  #scoring(
    { task, node }: Assigned,
    { environment, remote }: OpenScope,
    holder?: LiveAgent,
  ): Omit<Scoring, "outcome" | "signal"> {
    const model = this.#plan.grader?.plan.models.parent ?? "";
    return {
      task,
      environment,
      patchPath: patchPath(this.#run.dir, node),
      elsewhere: remote?.judge,
      grade: (prompt) => {
        // Rubrics come last, and are graded here.
        remote?.placement.release();
        return grade(this.#run, { model, prompt, attempt: node, holder });
      },
    };
  }

  async #scoreAgain(attempt: Assigned): Promise<void> {
    const { task, node } = attempt;
    const { state, signal } = this.#run;
    const earlier = state.suite.scores.get(node.id);
    const lasting = this.#workspaces.has(node.id) ? undefined : lastingChecks(task, earlier);
    const scope = this.#scopeFor(node, task.session);
    const making = { env: scope.environment.env, setupTimeoutMs: 0, signal };
    const isRemade = !lasting && canRemakeWorkspace(task) && usesWorkspace(task);
    const verdict = await verdictOn({
      ...this.#scoring(attempt, scope),
      outcome: node.outcome as Outcome,
      signal,
      lasting,
      prepare: isRemade ? () => this.#workspaces.make(node.id, task.case, making) : undefined,
    });
    await scope.remote?.close();
    if (!signal.aborted) this.#record(attempt, verdict, earlier?.durationMs ?? node.runningMs, lasting !== undefined);
  }

  #record(attempt: Assigned, verdict: Score, durationMs: number, hasLasting: boolean): void {
    const { task, node } = attempt;
    const targetRule = task.case.checks.some(({ kind }) => kind === "target") ? TARGET_RULE : null;
    const hashes = { checksHash: task.checksHash, fingerprints: fingerprintsOf(task, hasLasting), targetRule };
    const isStored = this.#run.record({ type: "score", agentId: node.id, ...verdict, durationMs, ...hashes });
    this.#run.emit({ type: "score", agentId: node.id });
    if (!isStored) return;
    attempt.needs = "nothing";
    if (usesWorkspace(task)) this.#tidy(node.id, verdict);
  }

  /** What did not pass is kept to be looked at. With no verdict, the workspace is that of no attempt. */
  #tidy(name: string, verdict: Score | undefined): void {
    if (this.#keepsAll || verdict?.outcome === "failed" || verdict?.outcome === "errored") return;
    this.#workspaces.discard(name, (error) => this.#run.warn(`A workspace could not be removed: ${messageOf(error)}`));
  }
}
