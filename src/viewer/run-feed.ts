import { UsageError } from "../base/errors.js";
import { getOrAdd } from "../base/lists.js";
import { limitsOf } from "../runs/limits.js";
import { statusWord, taskOf } from "../runs/names.js";
import { type Question, questionOf } from "../runs/questions.js";
import { usageOf } from "../runs/figures.js";
import { isRunLive } from "../runs/run-lock.js";
import { shownCall, spelledOut } from "../runs/shown-call.js";
import { agentStanding, isUndone, landingsByAgent, runStanding } from "../runs/standing.js";
import { adopt, replayIntact } from "../runs/stored-runs.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { isFinal } from "../transcript/outcome.js";
import { missingRecords } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import { type RunRecord, runRecordSchema } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import { cacheShareOf, totalTokens } from "../transcript/usage.js";
import type { Landing } from "../transcript/workspace-records.js";
import { noteLimits } from "./limit-steps.js";
import type { AgentRow, LimitStep, RunSummary, RunUpdate, ShownQuestion } from "./protocol.js";
import { SuiteFeed } from "./suite-feed.js";
import { Tail } from "./tail.js";
import { type Delivery, Track } from "./track.js";

const CUT_OFF = "It was at work when the run's process ended.";
const QUESTIONS_SHOWN = 50;
const PROMPT_CHARS = 4000;

/** A run as `run.jsonl` tells it, kept up to date by reading only what was added. */
export class RunFeed {
  readonly dir: string;
  live = false;
  suite: SuiteFeed | undefined;
  readonly #tail: Tail<RunRecord>;
  readonly #tracks = new Map<AgentNode, Track>();
  readonly #resumes: number[] = [];
  /** Records about agents whose `spawn` line is damaged, each with its time. */
  readonly #orphaned: [RunRecord & { agentId: string }, number][] = [];
  readonly #limitSteps: LimitStep[] = [];
  #state: RunState | undefined;
  /** The last record that may have changed any row. */
  #allChangedBy = 0;
  /** The size of the journal when the transcripts were last asked for what it lacks, and whether they had any. */
  #checkedSize = 0;
  #hasFilledIn = false;

  constructor(dir: string) {
    this.dir = dir;
    this.#tail = new Tail(runPaths.journal(dir), runRecordSchema);
  }

  get state(): RunState {
    if (this.#state) return this.#state;
    throw new UsageError(`${runPaths.journal(this.dir)} has no intact line, so the run cannot be opened.`);
  }

  /** False if the feed is of no more use: it has filled in records that a resume may since have written. */
  async refresh(): Promise<boolean> {
    // Asked before reading, so that a run which ends in between is not taken for a killed one; and again if it has
    // neither a holder nor an end, as it may have been resumed in between.
    const wasHeld = await isRunLive(this.dir);
    const { size } = this.#tail;
    if (this.#hasFilledIn) return size === this.#checkedSize;
    for (const [record] of this.#tail.read()) this.#apply(record);
    this.#adoptOrphans();
    const isHeld = wasHeld || (!this.state.end && (await isRunLive(this.dir)));
    this.live = isHeld && !this.state.end;
    if (!this.live && size !== this.#checkedSize) this.#catchUp(size);
    return true;
  }

  messagesTo(node: AgentNode): readonly Delivery[] {
    return this.#trackOf(node).messages;
  }

  /** What has changed for a page that last got `cursor`. */
  update(cursor = ""): RunUpdate {
    const run = this.#summary();
    const [seen, status] = cursor.split("-");
    // A kill changes rows without writing a record.
    const isCurrent = status === run.status && Number(seen) <= this.state.lastRecord;
    const since = isCurrent && Number(seen) >= this.#allChangedBy ? Number(seen) : -1;
    const changed = [...this.state.agents.values()].filter((node) => this.#trackOf(node).changedBy > since);
    const landings = changed.length > 0 ? landingsByAgent(this.state) : undefined;
    const rows = changed.map((node) => this.#row(node, run, landings?.get(node.id)));
    return { cursor: `${this.state.lastRecord}-${run.status}`, run, rows, suite: this.suite?.update(since < 0) };
  }

  #trackOf(node: AgentNode): Track {
    return getOrAdd(this.#tracks, node, () => new Track());
  }

  #start(first: RunRecord): RunState {
    // A replay that reads no line gives the stand-in for a damaged header.
    const standIn = (): RunState["header"] => replayIntact(this.dir, () => undefined, { only: () => false }).header;
    return (this.#state = new RunState(first.type === "run" ? first : { ...standIn(), at: first.at }));
  }

  /** They come last, so that every agent has the number that `brood show` gives it. */
  #adoptOrphans(): void {
    for (const [record, time] of this.#orphaned.splice(0)) {
      const node = adopt(this.state, record.agentId);
      this.state.apply(record);
      this.#trackOf(node).apply(record, time);
    }
  }

  /** As `brood show` does: a reply may have been paid for and stored just before a kill. */
  #catchUp(size: number): void {
    for (const draft of missingRecords(this.state, this.dir, () => undefined)) {
      this.#apply({ n: 0, at: 0, ...draft });
      this.#hasFilledIn = true;
    }
    this.#checkedSize = size;
  }

  #apply(record: RunRecord): void {
    const state = this.#state ?? this.#start(record);
    // The hours between a pause and its resume would squeeze all the work into a corner of the timeline.
    state.clock.apply(record);
    const time = state.clock.ms;
    if ("agentId" in record && !state.agents.has(record.agentId)) return void this.#orphaned.push([record, time]);
    if (changesAnyRow(state, record)) this.#allChangedBy = record.n;
    state.apply(record);
    if (state.kind.hasAttempts) (this.suite ??= new SuiteFeed(state, this.dir)).apply(record);

    if (this.#limitSteps.length === 0 || record.type === "resume" || record.type === "limits")
      noteLimits(this.#limitSteps, time, limitsOf(state.session.options));
    if (record.type === "spawn") this.#queue(state.batches.get(record.key)?.members ?? [], record);
    if (record.type === "resume") {
      this.#resumes.push(time);
      const unfinished = [...state.agents.values()].filter(({ status, spawn }) => spawn && !isFinal(status));
      this.#queue(unfinished, record);
    }
    const node = "agentId" in record ? state.agents.get(record.agentId) : undefined;
    if (node) this.#trackOf(node).apply(record, time);
  }

  #queue(nodes: readonly AgentNode[], { n }: RunRecord): void {
    for (const track of nodes.map((node) => this.#trackOf(node))) {
      track.rest(this.state.clock.ms, "queued");
      track.changedBy = n;
    }
  }

  #summary(): RunSummary {
    const { state, live } = this;
    const { header, session } = state;
    const standing = runStanding(state, live);
    const usage = usageOf(state);
    const questions = [...state.questions.open.values()];
    return {
      id: header.id,
      kind: header.kind,
      prompt: header.prompt.slice(0, PROMPT_CHARS),
      cwd: header.cwd,
      startedAt: header.at,
      status: statusWord(standing, { isRoot: true }),
      // The page shows the questions themselves.
      reason: standing.cause === "approval" && state.questions.open.size > 0 ? null : standing.reason,
      live,
      elapsedMs: live ? state.clock.msAt(Date.now()) : state.clock.ms,
      resumes: this.#resumes,
      costUsd: state.costUsd,
      unconfirmedUsd: state.unconfirmedUsd ?? 0,
      tokens: totalTokens(usage),
      cacheShare: cacheShareOf(usage),
      limits: limitsOf(session.options),
      limitSteps: this.#limitSteps,
      windows: Object.fromEntries(Object.entries(session.models).map(([model, { window }]) => [model, window])),
      questions: questions.slice(0, QUESTIONS_SHOWN).map((record) => shown(questionOf(state, record))),
      questionCount: questions.length,
      warnings: this.#tail.warnings(live),
    };
  }

  #standing(node: AgentNode, verdict: AgentRow["verdict"]): Pick<AgentRow, "status" | "word" | "reason"> {
    if (this.live && this.#trackOf(node).isQueued) return { status: "queued", word: "queued", reason: null };
    const standing = agentStanding(this.state, node, this.live);
    const { status, cause, error } = standing;
    const word = statusWord(standing, { isRoot: !node.parent, outcome: verdict?.outcome });
    return { status, word, reason: error ?? (cause === "killed" ? CUT_OFF : null) };
  }

  #row(node: AgentNode, run: RunSummary, landings: Landing[] | undefined): AgentRow {
    const { id, number, parent, spawn, attempt, costUsd, outcome, usage } = node;
    const { marks, requests, turns } = this.#trackOf(node);
    const verdict = this.suite?.verdictOf(node);
    const flow = this.state.workflows.get(id);
    return {
      id,
      number,
      parent: parent?.number ?? null,
      description: parent ? taskOf(node) : (flow?.pass.meta.name ?? run.kind),
      type: spawn?.scope ?? spawn?.agentType ?? "root",
      phase: spawn?.call?.phase ?? null,
      workflow: flow && { pass: flow.passes, lines: flow.log.length },
      model: this.state.hasModel(node) ? (node.model ?? this.state.modelFor(node)) : null,
      ...this.#standing(node, verdict),
      undone: isUndone(outcome, landings),
      attempt,
      turns,
      runningMs: run.live ? node.runningMsAt(Date.now()) : node.runningMs,
      runningAt: run.live && node.runningSince !== undefined ? run.elapsedMs : undefined,
      tokens: totalTokens(usage),
      cacheShare: cacheShareOf(usage),
      denials: outcome?.denials.length ?? 0,
      costUsd,
      reusedFrom: node.reuse?.from?.run,
      marks,
      requests,
      verdict,
    };
  }
}

/** A new list of attempts can void every verdict, an answer changes why a run is paused, and an undo names no agent. */
function changesAnyRow({ workspace, end }: RunState, record: RunRecord): boolean {
  if (record.type === "answer") return end !== undefined;
  if (record.type !== "workspace") return record.type === "suite";
  if (record.step.kind === "written") return workspace.unfinishedWrite?.purpose.kind === "undo";
  return record.step.kind === "undone" || record.step.kind === "replaced";
}

function shown(question: Question): ShownQuestion {
  const { input: _input, change: _change, ...rest } = question;
  return { ...rest, always: rest.always.map(spelledOut), call: shownCall(question) };
}
