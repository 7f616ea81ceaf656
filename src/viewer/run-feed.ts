import { UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { limitsOf } from "../runs/limits.js";
import { type Question, questionOf } from "../runs/questions.js";
import { isRunLive } from "../runs/run-lock.js";
import { shownCall, spelledOut } from "../runs/shown-call.js";
import { runStanding } from "../runs/standing.js";
import { adopt, replayIntact } from "../runs/stored-runs.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { isFinal } from "../transcript/outcome.js";
import { runPaths } from "../transcript/run-paths.js";
import { type RunRecord, runRecordSchema } from "../transcript/run-records.js";
import { RunState } from "../transcript/run-state.js";
import type { AgentRow, RunSummary, RunUpdate, ShownQuestion } from "./protocol.js";
import { SuiteFeed } from "./suite-feed.js";
import { Tail } from "./tail.js";
import { Track } from "./track.js";

const CUT_OFF = "It was at work when the run's process ended.";
const QUESTIONS_SHOWN = 50;
const PROMPT_CHARS = 4000;
const ROOT_LABELS = { run: "Parent", map: "Map", suite: "Suite", workflow: "Workflow" };

/** A run as `run.jsonl` tells it, kept up to date by reading only what was added. It opens no transcript. */
export class RunFeed {
  readonly dir: string;
  live = false;
  suite: SuiteFeed | undefined;
  readonly #tail: Tail<RunRecord>;
  readonly #tracks = new Map<AgentNode, Track>();
  readonly #resumes: number[] = [];
  /** Records about agents whose `spawn` line is damaged, each with its time. */
  readonly #orphaned: [RunRecord & { agentId: string }, number][] = [];
  #state: RunState | undefined;

  constructor(dir: string) {
    this.dir = dir;
    this.#tail = new Tail(runPaths.journal(dir), runRecordSchema);
  }

  get state(): RunState {
    if (this.#state) return this.#state;
    throw new UsageError(`${runPaths.journal(this.dir)} has no intact line, so the run cannot be opened.`);
  }

  async refresh(): Promise<void> {
    // Asked before reading, so that a run which ends in between is not taken for a killed one; and again if it has
    // neither a holder nor an end, as it may have been resumed in between.
    const wasHeld = await isRunLive(this.dir);
    for (const [record] of this.#tail.read()) this.#apply(record);
    this.#adoptOrphans();
    const isHeld = wasHeld || (!this.state.end && (await isRunLive(this.dir)));
    this.live = isHeld && !this.state.end;
  }

  /** What has changed for a page that last got `cursor`. */
  update(cursor = ""): RunUpdate {
    const run = this.#summary();
    const [seen, status] = cursor.split("-");
    // A kill changes rows without writing a record.
    const isCurrent = status === run.status && Number(seen) <= this.state.lastRecord;
    // A new list of attempts can move or void every verdict.
    const since = isCurrent && Number(seen) >= (this.state.suite.record?.n ?? 0) ? Number(seen) : -1;
    const changed = [...this.state.agents.values()].filter((node) => this.#trackOf(node).changedBy > since);
    const rows = changed.map((node) => this.#row(node, run));
    return { cursor: `${this.state.lastRecord}-${run.status}`, run, rows, suite: this.suite?.update(since < 0) };
  }

  #trackOf(node: AgentNode): Track {
    const track = this.#tracks.get(node) ?? new Track();
    this.#tracks.set(node, track);
    return track;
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

  #apply(record: RunRecord): void {
    const state = this.#state ?? this.#start(record);
    // The hours between a pause and its resume would squeeze all the work into a corner of the timeline.
    state.clock.apply(record);
    const time = state.clock.ms;
    if ("agentId" in record && !state.agents.has(record.agentId)) return void this.#orphaned.push([record, time]);
    state.apply(record);
    if (state.kind.hasAttempts) (this.suite ??= new SuiteFeed(state, this.dir)).apply(record);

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
    const { header, session, end } = state;
    const questions = [...state.questions.open.values()];
    return {
      id: header.id,
      kind: header.kind,
      prompt: header.prompt.slice(0, PROMPT_CHARS),
      cwd: header.cwd,
      startedAt: header.at,
      status: end?.status ?? (live ? "running" : "killed"),
      reason: runStanding(state, live).reason,
      live,
      elapsedMs: live ? state.clock.msAt(Date.now()) : state.clock.ms,
      resumes: this.#resumes,
      costUsd: state.costUsd,
      unconfirmedUsd: state.unconfirmedUsd ?? 0,
      limits: limitsOf(session.options),
      windows: Object.fromEntries(Object.entries(session.models).map(([model, { window }]) => [model, window])),
      questions: questions.slice(0, QUESTIONS_SHOWN).map((record) => shown(questionOf(state, record))),
      questionCount: questions.length,
      warnings: this.#tail.warnings(live),
    };
  }

  #standing(node: AgentNode, run: RunSummary): Pick<AgentRow, "status" | "reason"> {
    const { status, outcome } = node;
    if (!node.parent && (!run.live || !this.state.kind.hasParent))
      return { status: run.status === "killed" ? "paused" : run.status, reason: run.reason };
    if (!run.live && (status === "running" || status === "waiting")) return { status: "paused", reason: CUT_OFF };
    if (run.live && this.#trackOf(node).isQueued) return { status: "queued", reason: null };
    return { status, reason: outcome?.status === status ? outcome.error : null };
  }

  #row(node: AgentNode, run: RunSummary): AgentRow {
    const { id, number, parent, spawn, item, attempt, costUsd, outcome } = node;
    const { marks, requests, turns } = this.#trackOf(node);
    const hasModel = this.state.hasModel(node);
    return {
      id,
      number,
      parent: parent?.number ?? null,
      label: oneLine(item ?? spawn?.description ?? ROOT_LABELS[run.kind], 200),
      type: spawn?.scope ?? spawn?.agentType ?? "root",
      model: hasModel ? (node.model ?? this.state.modelFor(node)) : null,
      ...this.#standing(node, run),
      attempt,
      turns,
      denials: outcome?.denials.length ?? 0,
      costUsd,
      marks,
      requests,
      verdict: this.suite?.verdictOf(node),
    };
  }
}

function shown(question: Question): ShownQuestion {
  const { input: _input, change: _change, ...rest } = question;
  return { ...rest, always: rest.always.map(spelledOut), call: shownCall(question) };
}
