import type { AgentStatus, RunEvent } from "../../index.js";
import { isFinal } from "../../transcript/outcome.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import { addUsd, totalTokens } from "../../transcript/usage.js";
import { agentLabel } from "../terminal/format.js";

export type RunStart = Extract<RunEvent, { type: "run_start" }>;

export interface AgentRow {
  number: number;
  parent: AgentRow | undefined;
  label: string;
  status: AgentStatus;
  /** What it is doing, or how it ended. */
  activity: string;
  /** Tool calls that have no result yet. */
  openCalls: number;
  tokens: number;
  costUsd: number | null;
  startedAt: number | undefined;
  endedAt: number | undefined;
}

const ACTIVITY_LENGTH = 200;
const BLANK = { activity: "", openCalls: 0, tokens: 0, costUsd: 0, startedAt: undefined, endedAt: undefined };

function activityAfter(event: RunEvent): string | undefined {
  switch (event.type) {
    case "agent_start":
      return "starting";
    case "agent_status":
      return event.status === "running" ? "working" : event.status;
    case "request_start":
      return "thinking";
    case "delta":
      return event.kind === "text" ? "writing" : "thinking";
    case "tool_call":
      return `${event.name} ${event.summary}`;
    case "retry":
      return event.attempt === 0 ? "waiting out a rate limit" : `retry ${event.attempt}: ${event.message}`;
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
  readonly root: AgentRow = { ...BLANK, number: 0, parent: undefined, label: "root", status: "running" };
  /** In order of number. */
  readonly children: AgentRow[] = [];
  start: RunStart | undefined;
  startedAt = 0;
  /** Children whose status is final. */
  ended = 0;
  tokens = 0;
  costUsd: number | null = 0;
  readonly #byId = new Map([[ROOT_ID, this.root]]);

  row(agentId: string): AgentRow {
    return this.#byId.get(agentId) ?? this.root;
  }

  apply(event: RunEvent, now: number): void {
    if (event.type === "run_start") [this.start, this.startedAt] = [event, now];
    if (event.type === "agent_added") this.#add(event);
    const row = "agentId" in event && this.#byId.get(event.agentId);
    if (!row) return;

    row.activity = activityAfter(event)?.slice(0, ACTIVITY_LENGTH) ?? row.activity;
    if (event.type === "agent_start") {
      this.#setStatus(row, "running");
      [row.startedAt, row.endedAt, row.openCalls] = [now, undefined, 0];
    } else if (event.type === "tool_call") {
      row.openCalls++;
    } else if (event.type === "tool_result") {
      row.openCalls = Math.max(0, row.openCalls - 1);
      // The budget or a rate limit can hold the next request back, and the last tool should not get the blame.
      if (row.openCalls === 0) row.activity = "waiting to send";
    } else if (event.type === "agent_status") {
      this.#setStatus(row, event.status);
    } else if (event.type === "agent_end") {
      this.#setStatus(row, event.status);
      [row.endedAt, row.costUsd] = [now, event.costUsd];
    } else if (event.type === "usage") {
      row.tokens += totalTokens(event.usage);
      row.costUsd = addUsd(row.costUsd, event.costUsd);
      this.tokens += totalTokens(event.usage);
      this.costUsd = event.runCostUsd;
    }
  }

  #add(event: Extract<RunEvent, { type: "agent_added" }>): void {
    const row: AgentRow = {
      ...BLANK,
      number: event.number,
      parent: this.row(event.parentId),
      label: agentLabel(event),
      status: "queued",
      activity: event.status,
      tokens: totalTokens(event.usage),
      costUsd: event.costUsd,
    };
    this.#byId.set(event.agentId, row);
    this.children.push(row);
    this.#setStatus(row, event.status);
    this.tokens += row.tokens;
    this.costUsd = addUsd(this.costUsd, row.costUsd);
  }

  #setStatus(row: AgentRow, status: AgentStatus): void {
    if (row !== this.root) this.ended += Number(isFinal(status)) - Number(isFinal(row.status));
    row.status = status;
  }
}
