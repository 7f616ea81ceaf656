// What the server and the export hand to the page. The page is bundled for a browser, so this imports only types.
import type { ControlRequest } from "../runs/control.js";
import type { Limits } from "../runs/limits.js";
import type { Question } from "../runs/questions.js";
import type { CallRow, ShownCall } from "../runs/shown-call.js";
import type { RunListing } from "../runs/run-list.js";
import type { VariantSummary } from "../suite/statistics/summary.js";
import type { AttemptResult } from "../suite/suite.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import type { AgentStatus, Outcome } from "../transcript/outcome.js";

export type { AgentRecord, AgentStatus, CallRow, ControlRequest, Limits, VariantSummary };

export type ShownQuestion = Omit<Question, "input" | "change"> & { call: ShownCall };

export const MAX_HITS = 200;

/** A place in a transcript, as a link names it. One that is past the end means the end. */
export interface Spot {
  page?: number;
  turn?: number;
  record?: number;
}

export interface Position {
  n: number;
  page: number;
  /** The number of the agent's own replies up to and including this record. It starts anew after a fork. */
  turn: number;
}

export function pageOf(positions: readonly Position[], { page = 1, turn, record }: Spot): number {
  const last = positions.at(-1)?.page ?? 1;
  if (record !== undefined) return positions.find(({ n }) => n >= record)?.page ?? last;
  if (turn !== undefined) return positions.findLast((position) => position.turn === turn)?.page ?? last;
  return Math.min(page, last);
}

/** What an agent spends its time on. */
export const PHASES = ["queued", "model", "tool", "waiting"] as const;
export type Phase = (typeof PHASES)[number];

/** A phase lasts until the next mark. Times count the milliseconds during which a process hosted the run. */
export type Mark = [time: number, phase: Phase | null];
/** `isTurn` is false for a side request to the small model. */
export type PaidRequest = [time: number, usd: number, promptTokens: number, cachedTokens: number, isTurn: boolean];

export type AttemptOutcome = AttemptResult["outcome"];
/** Where an attempt belongs in a suite's grid. */
export type Place = Pick<AttemptResult, "id" | "variant" | "repeat">;

export interface AttemptScore {
  /** Its position among the suite's `places`. */
  place: number;
  outcome: AttemptOutcome;
  /** Only its start. The agent's detail has the rest, with the checks. */
  reason: string | null;
}

export interface SuiteUpdate {
  variants: VariantSummary[];
  answersHidden: boolean;
  /** Left out when the page has them. */
  places?: Place[];
}

export interface AgentRow {
  id: string;
  number: number;
  /** The number of its parent. */
  parent: number | null;
  label: string;
  type: string;
  model: string | null;
  status: AgentStatus;
  reason: string | null;
  attempt: number;
  turns: number;
  denials: number;
  costUsd: number | null;
  marks: Mark[];
  requests: PaidRequest[];
  /** For an attempt of a suite, unless a resume has replaced or dropped it. */
  verdict?: AttemptScore;
}

export interface RunSummary {
  id: string;
  kind: RunListing["kind"];
  prompt: string;
  cwd: string;
  startedAt: number;
  status: AgentStatus | "killed";
  reason: string | null;
  live: boolean;
  elapsedMs: number;
  /** The times at which it was resumed. */
  resumes: number[];
  costUsd: number | null;
  unconfirmedUsd: number;
  limits: Limits;
  windows: Record<string, number>;
  /** The first few, of `questionCount`. */
  questions: ShownQuestion[];
  questionCount: number;
  warnings: string[];
}

export interface RunUpdate {
  /** Sent back with the next request, which then gets only the rows that changed. It outlasts the server. */
  cursor: string;
  run: RunSummary;
  rows: AgentRow[];
  suite?: SuiteUpdate;
}

export type ListedRun = Omit<RunListing, "status"> & Pick<RunSummary, "status">;

export interface RunList {
  runs: ListedRun[];
  warnings: string[];
}

export interface AgentDetail {
  brief: string;
  /** Its summary is the whole report. */
  outcome: Outcome | null;
  /** The very words that its parent got, with the parent's turn. */
  told: Told[];
  /** For an agent that has a verdict. */
  score?: Pick<AttemptResult, "reason" | "checks" | "final_answer">;
}

export interface Told {
  turn: number;
  record: number;
  text: string;
}

export interface Entry extends Position {
  record: AgentRecord;
  /** Long strings were cut, and the whole record can be asked for. */
  clipped?: boolean;
  /** The run saved more of this result than the agent saw. */
  hasOutput?: boolean;
}

export interface Compaction {
  record: number;
  turn: number;
  removed: number[];
  cleared: number[];
  /** The first and last record that it touched. */
  reach: [Position, Position] | null;
}

export interface TranscriptPage {
  page: number;
  pages: number;
  compactions: Compaction[];
  warnings: string[];
  entries: Entry[];
}

export interface Hit {
  agentId: string;
  turn: number;
  record: number;
  where: string;
  /** In parts, since offsets would not survive the page making unseen characters visible. */
  excerpt: [before: string, match: string, after: string];
}

/** One attempt of an agent in an export: every entry unclipped, and its saved outputs by record. */
export interface ExportedTranscript extends TranscriptPage {
  outputs: Record<number, string>;
}

/** The ids of the elements that hold an export's data, each as gzipped JSON in base64. */
export const exportIds = {
  run: "data-run",
  agent: (agentId: string): string => `data-agent-${agentId}`,
  transcript: (agentId: string, attempt: number): string => `data-transcript-${agentId}-${attempt}`,
};
