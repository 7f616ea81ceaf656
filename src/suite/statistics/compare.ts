import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { AttemptResult } from "../suite.js";
import { differenceInterval, type Interval } from "./intervals.js";
import { groupBy, isOpen, isScored, meanOf, rateOf, type Tally, tally } from "./tally.js";

export { savedResultSchema } from "./saved-result.js";

/** The attempts of one variant in one run. */
export interface ComparedSide {
  label: string;
  attempts: readonly AttemptResult[];
}

/** Means over the paired cases, each counting once. Null with no pairs, or if a price is unknown. */
export interface SideSummary {
  label: string;
  pass_rate: number | null;
  /** Its attempts that are pending, errored or steered. */
  unfinished: number;
  cost_per_attempt_usd: number | null;
}

export interface CaseChange {
  id: string;
  baseline: Tally;
  candidate: Tally;
  /** The candidate's pass rate less the baseline's. */
  difference: number;
}

export interface LeftOutCase {
  id: string;
  /** Which side alone scored it, that neither did, or that its prompt, workspace or checks differ. */
  reason: "only_baseline" | "only_candidate" | "not_scored" | "changed";
}

export interface Comparison {
  baseline: SideSummary;
  candidate: SideSummary;
  paired_cases: number;
  /** The candidate's pass rate less the baseline's, from -1 to 1. Null, as its interval is, with no pairs. */
  difference: number | null;
  interval: Interval | null;
  /** Largest change first. */
  better: CaseChange[];
  worse: CaseChange[];
  left_out: LeftOutCase[];
  /** For one attempt: the candidate's less the baseline's. */
  cost_difference_usd: number | null;
  verdict: "better" | "worse" | "cannot_tell";
  sentence: string;
}

/** The scored attempts at one case. */
interface Pair {
  id: string;
  baseline: AttemptResult[];
  candidate: AttemptResult[];
}

function whyLeftOut({ baseline, candidate }: Pair): LeftOutCase["reason"] | undefined {
  if (baseline.length === 0) return candidate.length === 0 ? "not_scored" : "only_candidate";
  if (candidate.length === 0) return "only_baseline";
  // A saved result may have no hashes, which is no sign of a change.
  const hashes = new Set([...baseline, ...candidate].map((attempt) => attempt.case_hash).filter(Boolean));
  return hashes.size > 1 ? "changed" : undefined;
}

/** A change of rule moves scores by itself, which would pass for a change in the model. */
function refuseTwoRules(pair: Pair, baseline: ComparedSide, candidate: ComparedSide): void {
  const [before, after] = [pair.baseline[0]?.target_rule, pair.candidate[0]?.target_rule];
  if (!before || !after || before === after) return;
  throw new UsageError(
    `${baseline.label} was scored by rule ${before} for targets, and ${candidate.label} by rule ${after}, so they cannot be compared. \`brood suite resume RUN\` scores the run of ${(before < after ? baseline : candidate).label} by the present rule, from its stored answers.`,
  );
}

function pairCases(baseline: ComparedSide, candidate: ComparedSide): { pairs: Pair[]; leftOut: LeftOutCase[] } {
  const before = groupBy(baseline.attempts, ({ id }) => id);
  const after = groupBy(candidate.attempts, ({ id }) => id);
  const pairs: Pair[] = [];
  const leftOut: LeftOutCase[] = [];
  for (const id of new Set([...before.keys(), ...after.keys()])) {
    const pair = {
      id,
      baseline: before.get(id)?.filter(isScored) ?? [],
      candidate: after.get(id)?.filter(isScored) ?? [],
    };
    refuseTwoRules(pair, baseline, candidate);
    const reason = whyLeftOut(pair);
    if (reason) leftOut.push({ id, reason });
    else pairs.push(pair);
  }
  return { pairs, leftOut };
}

function summarizeSide({ label, attempts: all }: ComparedSide, cases: readonly AttemptResult[][]): SideSummary {
  return {
    label,
    pass_rate: meanOf(cases.map((attempts) => rateOf(tally(attempts)))),
    unfinished: all.filter(isOpen).length,
    cost_per_attempt_usd: meanOf(cases.map((attempts) => meanOf(attempts.map((attempt) => attempt.cost_usd)))),
  };
}

function changeIn(pair: Pair): CaseChange {
  const baseline = tally(pair.baseline);
  const candidate = tally(pair.candidate);
  return { id: pair.id, baseline, candidate, difference: rateOf(candidate) - rateOf(baseline) };
}

function verdictOf(interval: Interval | null): Comparison["verdict"] {
  if (interval && interval.low > 0) return "better";
  return interval && interval.high < 0 ? "worse" : "cannot_tell";
}

function points(share: number): string {
  const size = Math.abs(share * 100).toFixed(1);
  return size === "0.0" ? size : `${share < 0 ? "-" : "+"}${size}`;
}

function sentenceFor(comparison: Omit<Comparison, "sentence">): string {
  const { baseline, candidate, difference, interval, verdict } = comparison;
  const finding =
    verdict === "cannot_tell"
      ? `The data cannot tell whether ${candidate.label} is better or worse than ${baseline.label}`
      : `${candidate.label} is ${verdict} than ${baseline.label}`;
  if (difference === null || interval === null) return `${finding}: no case was scored, unchanged, on both sides.`;
  const range = `95% interval ${points(interval.low)} to ${points(interval.high)}`;
  const unfinished = baseline.unfinished + candidate.unfinished;
  const proviso = unfinished > 0 ? ` This is unfinished: ${plural(unfinished, "attempt")} may still change it.` : "";
  return `${finding}: ${points(difference)} points over ${plural(comparison.paired_cases, "case")} (${range}).${proviso}`;
}

/** Compares case by case, so that how hard each case is cancels out. */
export function compareSuites(baseline: ComparedSide, candidate: ComparedSide): Comparison {
  const { pairs, leftOut } = pairCases(baseline, candidate);
  const before = summarizeSide(
    baseline,
    pairs.map((pair) => pair.baseline),
  );
  const after = summarizeSide(
    candidate,
    pairs.map((pair) => pair.candidate),
  );
  const changes = pairs.map(changeIn).sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
  const differences = changes.map((change) => change.difference);
  const interval = pairs.length > 0 ? differenceInterval(differences) : null;
  const [costBefore, costAfter] = [before.cost_per_attempt_usd, after.cost_per_attempt_usd];
  const comparison = {
    baseline: before,
    candidate: after,
    paired_cases: pairs.length,
    difference: meanOf(differences),
    interval,
    better: changes.filter((change) => change.difference > 0),
    worse: changes.filter((change) => change.difference < 0),
    left_out: leftOut,
    cost_difference_usd: costBefore === null || costAfter === null ? null : costAfter - costBefore,
    verdict: verdictOf(interval),
  };
  return { ...comparison, sentence: sentenceFor(comparison) };
}

/** Each side after the first, with the first as its baseline. */
export function againstFirst([first, ...others]: readonly ComparedSide[]): [ComparedSide, ComparedSide][] {
  return first ? others.map((other) => [first, other]) : [];
}
