// What the server and the export hand to the page. The page is bundled for a browser, so this imports only types.
import type { ControlRequest } from "../runs/control.js";
import type { FileDiff } from "../runs/file-changes.js";
import type { Limits } from "../runs/limits.js";
import type { SentMessage } from "../runs/messages.js";
import type { StatusWord } from "../runs/names.js";
import type { Question } from "../runs/questions.js";
import type { CallRow, ShownCall } from "../runs/shown-call.js";
import type { RunListing } from "../runs/run-list.js";
import type { OpenedWorkflow } from "../runs/workflows.js";
import type { Comparison } from "../suite/statistics/compare.js";
import type { VariantSummary } from "../suite/statistics/summary.js";
import type { AttemptResult } from "../suite/suite.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import type { Excerpt, OutputPage } from "../transcript/matches.js";
import type { AgentStatus, Outcome } from "../transcript/outcome.js";

export type {
  AgentRecord,
  AgentStatus,
  CallRow,
  ControlRequest,
  FileDiff,
  OpenedWorkflow,
  OutputPage,
  StatusWord,
  Limits,
  VariantSummary,
};

export type ShownQuestion = Omit<Question, "input" | "change"> & { call: ShownCall };

export const HITS_PER_PAGE = 200;

/** A place in a transcript, as a link names it. One that is past the end means the end. */
export interface Spot {
  page?: number;
  turn?: number;
  record?: number;
}

export interface Position {
  n: number;
  page: number;
  /** The number of the agent's own replies up to and including this record.  */
  turn: number;
}

export function pageOf(positions: readonly Position[], { page = 1, turn, record }: Spot): number {
  const last = positions.at(-1)?.page ?? 1;
  if (record !== undefined) return positions.find(({ n }) => n >= record)?.page ?? last;
  if (turn !== undefined) return positions.findLast((position) => position.turn === turn)?.page ?? last;
  return Math.min(page, last);
}

/** What an agent spends its time on. */
export const ACTIVITIES = ["queued", "model", "tool", "waiting"] as const;
export type Activity = (typeof ACTIVITIES)[number];

/** An activity lasts until the next mark. Times count the milliseconds during which a process hosted the run. */
export type Mark = [time: number, activity: Activity | null];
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
  /** What `brood suite compare` says of each variant against the first. */
  comparisons: Pick<Comparison, "verdict" | "sentence">[];
  answersHidden: boolean;
  /** Left out when the page has them. */
  places?: Place[];
}

export interface AgentRow {
  id: string;
  number: number;
  /** The number of its parent. */
  parent: number | null;
  /** Its item or task. */
  description: string;
  type: string;
  phase: string | null;
  /** For a workflow: its pass, and the length of its log. */
  workflow?: { pass: number; lines: number };
  model: string | null;
  status: AgentStatus;
  /** What its status is called. */
  word: StatusWord;
  reason: string | null;
  undone: boolean;
  attempt: number;
  turns: number;
  /** Its running time, and if that is still growing, the run's `elapsedMs` at which it was read. */
  runningMs: number;
  runningAt?: number;
  tokens: number;
  cacheShare: number | null;
  denials: number;
  costUsd: number | null;
  /** The run that its report was taken from. */
  reusedFrom?: string | undefined;
  marks: Mark[];
  requests: PaidRequest[];
  /** For an attempt of a suite, unless a resume has replaced or dropped it. */
  verdict?: AttemptScore;
}

export interface LimitStep {
  time: number;
  limits: Limits;
  /** What changed, in words. Empty for the first. */
  change: string;
}

export interface RunSummary {
  id: string;
  kind: RunListing["kind"];
  prompt: string;
  cwd: string;
  startedAt: number;
  status: StatusWord;
  reason: string | null;
  live: boolean;
  elapsedMs: number;
  /** The times at which it was resumed. */
  resumes: number[];
  costUsd: number | null;
  unconfirmedUsd: number;
  tokens: number;
  cacheShare: number | null;
  limits: Limits;
  /** The limits that it started with, and each change. */
  limitSteps: LimitStep[];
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
  messages: ShownMessage[];
  /** For an agent that has a verdict. */
  score?: Pick<AttemptResult, "reason" | "checks" | "final_answer">;
}

export interface ShownMessage extends SentMessage {
  /** That of its record, which holds any id that its sender gave it. */
  key: string;
}

export interface Told {
  /** Of the parent. */
  attempt: number;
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
  /** For a reply: what its Edits and Writes would change, by their place in its content. These are never clipped. */
  diffs?: Record<number, FileDiff>;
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
  attempt: number;
  turn: number;
  record: number;
  where: string;
  part: string;
  nth: number;
  /** In parts, since offsets would not survive the page making unseen characters visible. */
  excerpt: Excerpt;
}

export interface HitPage {
  hits: Hit[];
  total: number;
}

/** The ids of the elements that hold an export's data, each as gzipped JSON in base64. */
export const exportIds = {
  run: "data-run",
  agent: (agentId: string): string => `data-agent-${agentId}`,
  workflow: (agentId: string): string => `data-workflow-${agentId}`,
  transcript: (agentId: string, attempt: number): string => `data-transcript-${agentId}-${attempt}`,
  output: (agentId: string, attempt: number, record: number, page: number): string =>
    `data-output-${agentId}-${attempt}-${record}-${page}`,
};
