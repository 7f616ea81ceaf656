import type { AttemptResult } from "../suite.js";
import { type Interval, passRateInterval } from "./intervals.js";
import { groupBy, isOpen, isScored, type Tally, tally, totalCost } from "./tally.js";

export type { Interval } from "./intervals.js";

export interface PassAtK {
  k: number;
  /** The cases with at least `k` scored attempts, over which both are averaged. */
  cases: number;
  /** pass@k: the chance that at least one of `k` attempts at a case passes. */
  pass_at_k: number;
  /** pass^k: the chance that all of them do. */
  pass_all_k: number;
}

export interface AttemptCounts {
  passed: number;
  failed: number;
  errored: number;
  unscored: number;
  pending: number;
  steered: number;
  /** Of those that failed, the ones in whose reply no answer was found. */
  no_answer: number;
}

export interface VariantSummary extends AttemptCounts {
  variant: string;
  cases: number;
  attempts: number;
  /** The pass rate's denominator: passed and failed. */
  scored: number;
  /** From 0 to 1. Null, as its interval is, when nothing was scored. */
  pass_rate: number | null;
  interval: Interval | null;
  /** The pass rate if every pending, errored and steered attempt failed, and if each passed. Null once there are none. */
  possible: Interval | null;
  /** For each k from 1 to the repeats. */
  pass_k: PassAtK[];
  /** Of every attempt that ran, errored ones too. Null if a price is unknown. */
  cost_usd: number | null;
  /** Also null when nothing passed. */
  cost_per_pass_usd: number | null;
  /** Of the attempts that ran and did not error. */
  duration_ms: { p50: number; p90: number; p95: number; max: number } | null;
  /** The cases that both passed and failed. */
  flaky: { id: string; passed: number; scored: number }[];
}

function passAtEachK(cases: readonly Tally[]): PassAtK[] {
  const sums: { cases: number; anyPass: number; allPass: number }[] = [];
  for (const { passed, scored } of cases) {
    // C(passed, k) / C(scored, k) and its like, a draw at a time, so that nothing overflows.
    let allPass = 1;
    let allFail = 1;
    for (let drawn = 0; drawn < scored; drawn++) {
      allPass *= Math.max(0, passed - drawn) / (scored - drawn);
      allFail *= Math.max(0, scored - passed - drawn) / (scored - drawn);
      const sum = (sums[drawn] ??= { cases: 0, anyPass: 0, allPass: 0 });
      sum.cases++;
      sum.anyPass += 1 - allFail;
      sum.allPass += allPass;
    }
  }
  return sums.map((sum, index) => ({
    k: index + 1,
    cases: sum.cases,
    pass_at_k: sum.anyPass / sum.cases,
    pass_all_k: sum.allPass / sum.cases,
  }));
}

/** By nearest rank, so each is a time that some attempt took. */
function percentiles(durations: readonly number[]): VariantSummary["duration_ms"] {
  if (durations.length === 0) return null;
  const sorted = durations.toSorted((a, b) => a - b);
  const at = (percent: number): number => sorted[Math.ceil((percent * sorted.length) / 100) - 1] ?? 0;
  return { p50: at(50), p90: at(90), p95: at(95), max: at(100) };
}

function summarizeVariant(variant: string, attempts: readonly AttemptResult[]): VariantSummary {
  const count = (outcome: AttemptResult["outcome"]): number => attempts.filter((one) => one.outcome === outcome).length;
  const cases = [...groupBy(attempts, ({ id }) => id)].map(([id, repeats]) => ({ id, ...tally(repeats) }));
  const scoredCases = cases.filter((one) => one.scored > 0);
  const { passed, scored } = tally(attempts);
  const open = attempts.filter(isOpen).length;
  const cost = totalCost(
    attempts.filter(({ outcome, agent_status }) => outcome !== "pending" || agent_status === "paused"),
  );
  const finished = attempts.filter((attempt) => isScored(attempt) || attempt.outcome === "unscored");
  return {
    variant,
    cases: cases.length,
    attempts: attempts.length,
    passed,
    failed: count("failed"),
    errored: count("errored"),
    unscored: count("unscored"),
    pending: count("pending"),
    steered: count("steered"),
    no_answer: attempts.filter(({ no_answer }) => no_answer).length,
    scored,
    pass_rate: scored > 0 ? passed / scored : null,
    interval: scored > 0 ? passRateInterval(scoredCases) : null,
    possible: open > 0 ? { low: passed / (scored + open), high: (passed + open) / (scored + open) } : null,
    pass_k: passAtEachK(scoredCases),
    cost_usd: cost,
    cost_per_pass_usd: cost !== null && passed > 0 ? cost / passed : null,
    duration_ms: percentiles(finished.map((attempt) => attempt.duration_ms)),
    flaky: cases.filter((one) => one.passed > 0 && one.passed < one.scored),
  };
}

/** One summary a variant, in order of first appearance. */
export function summarize(attempts: readonly AttemptResult[]): VariantSummary[] {
  return [...groupBy(attempts, ({ variant }) => variant)].map(([variant, own]) => summarizeVariant(variant, own));
}
