import { UsageError } from "../base/errors.js";
import { type BatchFigures, batchFiguresOf, type CacheFigures, cacheFiguresOf } from "../runs/figures.js";
import { isRunLive } from "../runs/run-lock.js";
import { runStanding } from "../runs/standing.js";
import { findRun, type StoreOptions } from "../runs/stored-runs.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { AgentStatus } from "../transcript/outcome.js";
import { missingRecords, replayRun } from "../transcript/run-journal.js";
import { runPaths } from "../transcript/run-paths.js";
import type { RunState } from "../transcript/run-state.js";
import type { AttemptEntry, ScoreRecord } from "../transcript/suite-records.js";
import { addUsage, emptyUsage, totalUsd } from "../transcript/usage.js";
import { type AttemptCounts, summarize, type VariantSummary } from "./statistics/summary.js";
import type { AttemptResult } from "./suite.js";

export interface SuiteResult extends AttemptCounts, BatchFigures, CacheFigures {
  type: "suite_result";
  session_id: string;
  name: string;
  /** `completed` once nothing is left to run, however the attempts were scored. */
  status: AgentStatus;
  /** Why the run did not complete, as a word and in sentences. */
  cause: Cause | null;
  errors: string[];
  /** Each prompt was sent alone, with no system prompt or tools. */
  plain: boolean;
  /** False if a program that an attempt ran could have opened the suite's files. */
  answers_hidden: boolean;
  /** All that the run has spent, with its graders and the attempts that were run again. */
  total_cost_usd: number | null;
  grader_cost_usd: number | null;
  unconfirmed_usd: number | null;
  duration_ms: number;
  variants: VariantSummary[];
  /** A row an attempt. */
  cases: AttemptResult[];
}

export function agentOf(state: RunState, { key }: Pick<AttemptEntry, "key">): AgentNode | undefined {
  return state.batches.get(key)?.members[0];
}

/** A score by checks that have since changed is none. */
export function scoreOf(state: RunState, entry: AttemptEntry): ScoreRecord | undefined {
  const score = state.suite.scores.get(agentOf(state, entry)?.id ?? "");
  return score?.checksHash === entry.checksHash ? score : undefined;
}

/** Whether a person sent a message to an attempt or to any of its children, or stopped one of those. */
export function wasSteered(node: AgentNode | undefined): boolean {
  return (
    node
      ?.subtree()
      .some((each) => each.hasHeardFromUser || (each !== node && each.outcome?.cause === "stopped_by_user")) ?? false
  );
}

function costOf(nodes: readonly AgentNode[]): number | null {
  return totalUsd(nodes.map(({ costUsd }) => costUsd));
}

export function rowOf(state: RunState, dir: string, entry: AttemptEntry): AttemptResult {
  const node = agentOf(state, entry);
  const score = scoreOf(state, entry);
  const team = node?.subtree() ?? [];
  const target = score?.checks.find(({ final_answer }) => final_answer !== undefined);
  const isSteered = score !== undefined && score.outcome !== "errored" && wasSteered(node);
  const usage = emptyUsage();
  for (const member of team) addUsage(usage, member.usage);
  const turns = node?.outcome?.turns ?? 0;
  // One whose workspace could not be made never got to write a transcript.
  const hasTranscript = node?.started && !(node.status === "failed" && node.outcome?.cause === "workspace");
  return {
    id: entry.id,
    variant: entry.variant,
    repeat: entry.repeat,
    outcome: isSteered ? "steered" : (score?.outcome ?? "pending"),
    reason: isSteered
      ? `A person steered it, so it is in no rate. Otherwise it would be ${score.outcome}.`
      : (score?.reason ?? null),
    checks: score?.checks ?? [],
    answer: node?.outcome?.summary ?? "",
    final_answer: target?.final_answer ?? null,
    no_answer: !isSteered && target?.final_answer === null,
    target_rule: score && score.targetRule === undefined ? 1 : (score?.targetRule ?? null),
    agent_id: node?.id ?? null,
    agent_status: node?.status ?? null,
    cost_usd: costOf(team),
    usage,
    turns,
    duration_ms: score?.durationMs ?? node?.runningMs ?? 0,
    transcript_path: hasTranscript ? runPaths.transcript(dir, node.name) : null,
    case_hash: entry.caseHash,
  };
}

/** Before this was recorded, only the sandbox hid them. */
export function wereAnswersHidden({ suite, session }: RunState): boolean {
  return suite.record?.answersHidden ?? session.options.sandbox === true;
}

/** From `run.jsonl` alone. */
export function suiteResultOf(state: RunState, dir: string, live: boolean): SuiteResult {
  const { header, suite, root } = state;
  const cases = suite.record?.attempts.map((entry) => rowOf(state, dir, entry)) ?? [];
  const counts = { passed: 0, failed: 0, errored: 0, unscored: 0, pending: 0, steered: 0 };
  for (const { outcome } of cases) counts[outcome]++;
  const { status, cause, reason } = runStanding(state, live);
  return {
    type: "suite_result",
    session_id: header.id,
    name: suite.record?.name ?? header.prompt,
    status,
    cause,
    errors: reason ? [reason] : [],
    ...counts,
    no_answer: cases.filter(({ no_answer }) => no_answer).length,
    plain: suite.record?.plain ?? false,
    answers_hidden: wereAnswersHidden(state),
    total_cost_usd: state.costUsd,
    grader_cost_usd: costOf(root.children.filter(({ spawn }) => spawn?.scope === "grader")),
    unconfirmed_usd: state.unconfirmedUsd,
    ...cacheFiguresOf(state),
    ...batchFiguresOf(state),
    duration_ms: state.clock.ms,
    variants: summarize(cases),
    cases,
  };
}

export function replaySuite(dir: string, warn: (message: string) => void = () => undefined): RunState {
  const state = replayRun(dir, warn);
  if (state.kind.hasAttempts) return state;
  throw new UsageError(`Run ${state.header.id} is not a suite. \`brood runs\` lists the runs.`);
}

/** A suite's result as it stands on disk. Opening one changes nothing, and works while it is live. */
export async function openSuite(reference: string, options: StoreOptions = {}): Promise<SuiteResult> {
  const dir = findRun(reference, options);
  const live = await isRunLive(dir);
  const state = replaySuite(dir);
  if (!live) for (const draft of missingRecords(state, dir, () => undefined)) state.apply({ n: 0, at: 0, ...draft });
  return suiteResultOf(state, dir, live);
}
