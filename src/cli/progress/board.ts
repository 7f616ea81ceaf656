import { plural } from "../../base/text.js";
import type { AgentResult, AgentStatus, RunEvent } from "../../index.js";
import { agentLabel } from "../../runs/names.js";
import { PhaseIndex } from "../../runs/phases.js";
import { isFinal } from "../../transcript/outcome.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import { addUsd, totalTokens } from "../../transcript/usage.js";

export type RunStart = Extract<RunEvent, { type: "run_start" }>;

export interface AgentRow {
  number: number;
  parent: AgentRow | undefined;
  label: string;
  phase: string | null;
  status: AgentStatus;
  /** What it is doing, or how it ended. */
  activity: string;
  /** Tool calls that have no result yet. */
  openCalls: number;
  tokens: number;
  costUsd: number | null;
  startedAt: number | undefined;
  /** Its running time, without the stretch that began at `runningSince`. Unknown until it starts in this process. */
  runningMs: number | undefined;
  runningSince: number | undefined;
}

export function runningMsOf({ runningMs, runningSince }: AgentRow, now: number): number | undefined {
  return runningMs === undefined ? undefined : runningMs + now - (runningSince ?? now);
}

const ACTIVITY_LENGTH = 200;
const BLANK = {
  activity: "",
  openCalls: 0,
  tokens: 0,
  costUsd: 0,
  startedAt: undefined,
  runningMs: undefined,
  runningSince: undefined,
};

const ASKING = "waits for approval";
/** For these the run pauses, so the retry that the event announces does not come. */
const FAULTS_THAT_PAUSE = new Set(["account", "bad_key", "forbidden", "unknown_model"]);

export function willRetry({ fault }: Extract<RunEvent, { type: "retry" }>): boolean {
  return !FAULTS_THAT_PAUSE.has(fault);
}

function mergeActivity({ outcome, files, gathered }: Extract<RunEvent, { type: "merge" }>): string {
  if (gathered && files > 0) return `handed in ${plural(files, "file")} for the last check`;
  if (outcome === "merged") return files === 0 ? "changed nothing" : `merged ${plural(files, "file")}`;
  if (outcome === "unapproved") return "not merged: it changes the check or a guarded file";
  return outcome === "conflict" ? `not merged: conflict in ${plural(files, "file")}` : "not merged: the check failed";
}

function activityAfter(event: RunEvent, before: string): string | undefined {
  switch (event.type) {
    case "agent_start":
      return "starting";
    case "agent_status":
      if (event.status === "waiting" && before.startsWith(ASKING)) return undefined;
      return event.status === "running" ? "working" : event.status;
    case "question":
      return `${ASKING}: ${event.toolName} ${event.summary}`;
    case "answer":
      return "working";
    case "merge":
      return mergeActivity(event);
    case "request_start":
      return "thinking";
    case "delta":
      return event.kind === "text" ? "writing" : "thinking";
    case "tool_call":
      return `${event.name} ${event.summary}`;
    case "retry":
      if (!willRetry(event)) return event.message;
      return event.attempt === 0 ? "waiting out a rate limit" : `retry ${event.attempt}: ${event.message}`;
    case "workflow_log":
      return event.text;
    case "compaction":
      return "compacted its context";
    case "agent_end":
      return event.status === "completed" ? event.summary : [event.status, event.error].filter(Boolean).join(": ");
    default:
      return undefined;
  }
}

/** How a run stands, as far as its events tell. It holds a few short fields for each agent. */
export class Board {
  readonly root: AgentRow = { ...BLANK, number: 0, parent: undefined, label: "root", phase: null, status: "running" };
  /** In order of number. */
  readonly children: AgentRow[] = [];
  readonly phases = new PhaseIndex<AgentRow>();
  start: RunStart | undefined;
  startedAt = 0;
  /** Children whose status is final. */
  ended = 0;
  /** Children whose changes have been merged since this process took the run. */
  merged = 0;
  projectedUsd: number | undefined;
  /** Those that are out, by number. */
  readonly batches = new Map<number, { requests: number; sentAt: number }>();
  tokens = 0;
  costUsd: number | null = 0;
  readonly #byId = new Map([[ROOT_ID, this.root]]);

  /** `parent` is the parent as it stood before a resume, of which no event tells. */
  constructor(parent?: AgentResult) {
    if (!parent) return;
    this.tokens = this.root.tokens = totalTokens(parent.usage);
    this.costUsd = this.root.costUsd = parent.cost_usd;
  }

  row(agentId: string): AgentRow {
    return this.#byId.get(agentId) ?? this.root;
  }

  apply(event: RunEvent, now: number): void {
    if (event.type === "run_start") [this.start, this.startedAt] = [event, now];
    if (event.type === "agent_added") this.#add(event);
    if (event.type === "batch" && event.status === "ended") this.batches.delete(event.number);
    else if (event.type === "batch") this.batches.set(event.number, event);
    if (event.type === "projection") this.projectedUsd = event.projectedUsd;
    // A run that has no price keeps to no dollar cap, whatever its limits say.
    if (event.type === "limits" && this.start?.maxBudgetUsd)
      this.start = { ...this.start, maxBudgetUsd: event.limits.maxBudgetUsd };
    if (
      event.type === "merge" &&
      event.outcome === "merged" &&
      event.files > 0 &&
      !event.gathered &&
      event.agentId !== ROOT_ID
    )
      this.merged++;
    const row = "agentId" in event && this.#byId.get(event.agentId);
    if (!row) return;

    row.activity = activityAfter(event, row.activity)?.slice(0, ACTIVITY_LENGTH) ?? row.activity;
    if (event.type === "agent_start") {
      this.#setStatus(row, "running");
      Object.assign(row, { startedAt: now, runningMs: 0, runningSince: now, openCalls: 0 });
    } else if (event.type === "tool_call") {
      row.openCalls++;
    } else if (event.type === "tool_result") {
      row.openCalls = Math.max(0, row.openCalls - 1);
      // The budget or a rate limit can hold the next request back, and the last tool should not get the blame.
      if (row.openCalls === 0) row.activity = "waiting to send";
    } else if (event.type === "agent_status") {
      [row.runningMs, row.runningSince] = [runningMsOf(row, now), event.status === "running" ? now : undefined];
      this.#setStatus(row, event.status);
    } else if (event.type === "agent_end") {
      this.#setStatus(row, event.status);
      [row.runningMs, row.runningSince, row.costUsd] = [event.durationMs, undefined, event.costUsd];
    } else if (event.type === "usage") {
      row.tokens += totalTokens(event.usage);
      row.costUsd = addUsd(row.costUsd, event.costUsd);
      this.tokens += totalTokens(event.usage);
      this.costUsd = event.runCostUsd;
    }
  }

  #add(event: Extract<RunEvent, { type: "agent_added" }>): void {
    // A board that was filled from a stored run is told of each child again when the run is resumed.
    if (this.#byId.has(event.agentId)) return this.#setStatus(this.row(event.agentId), event.status);
    const row: AgentRow = {
      ...BLANK,
      number: event.number,
      parent: this.row(event.parentId),
      label: agentLabel(event),
      phase: event.phase,
      status: "queued",
      activity: event.status,
      tokens: totalTokens(event.usage),
      costUsd: event.costUsd,
    };
    this.#byId.set(event.agentId, row);
    this.children.push(row);
    this.phases.add(row, row.parent);
    this.#setStatus(row, event.status);
    this.tokens += row.tokens;
    this.costUsd = addUsd(this.costUsd, row.costUsd);
  }

  #setStatus(row: AgentRow, status: AgentStatus): void {
    if (row !== this.root) this.ended += Number(isFinal(status)) - Number(isFinal(row.status));
    row.status = status;
  }
}
