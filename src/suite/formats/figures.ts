import { formatUsd, plural } from "../../base/text.js";
import type { SuiteResult } from "../result.js";
import type { VariantSummary } from "../statistics/summary.js";
import type { AttemptResult } from "../suite.js";

const NONE = "-";

/** A column of a table that has a row for each variant. */
export interface Figure {
  heading: string;
  of(variant: VariantSummary): string;
}

/** Only none is 0% and only all is 100%, however the rest rounds. */
export function percent(share: number | null | undefined): string {
  if (share === null || share === undefined) return NONE;
  const shown = share > 1e-9 && share < 1 - 1e-9 ? Math.min(0.999, Math.max(0.001, share)) : share;
  return `${(shown * 100).toFixed(1)}%`;
}

export function rateText(share: number | null | undefined, isUnfinished: boolean): string {
  return percent(share) + (isUnfinished && typeof share === "number" ? " (unfinished)" : "");
}

function rangeText(range: VariantSummary["interval"]): string {
  return range ? `${percent(range.low).slice(0, -1)}–${percent(range.high)}` : NONE;
}

/** The largest k that most cases have enough scored attempts for, in every variant that has any. */
function commonK(variants: readonly VariantSummary[]): number {
  const largest = variants.flatMap(({ pass_k }) => {
    const all = pass_k[0]?.cases ?? 0;
    return pass_k.findLast(({ cases }) => cases * 2 > all)?.k ?? [];
  });
  return largest.length > 0 ? Math.min(...largest) : 1;
}

function repeatFigures(k: number): Figure[] {
  if (k === 1) return [];
  return [
    { heading: `pass@${k}`, of: ({ pass_k, possible }) => rateText(pass_k[k - 1]?.pass_at_k, possible !== null) },
    { heading: `pass^${k}`, of: ({ pass_k, possible }) => rateText(pass_k[k - 1]?.pass_all_k, possible !== null) },
    { heading: "Of cases", of: ({ pass_k }) => String(pass_k[k - 1]?.cases ?? 0) },
  ];
}

const POSSIBLE: Figure = { heading: "Possible", of: ({ possible }) => rangeText(possible) };

function outcomeFigures(variants: readonly VariantSummary[]): Figure[] {
  const ifAny = (heading: string, count: "unscored" | "pending" | "steered" | "no_answer"): Figure[] =>
    variants.some((variant) => variant[count] > 0) ? [{ heading, of: (variant) => String(variant[count]) }] : [];
  return [
    { heading: "Passed", of: ({ passed, scored }) => `${passed} of ${scored}` },
    { heading: "Rate", of: ({ pass_rate, possible }) => rateText(pass_rate, possible !== null) },
    ...(variants.some(({ possible }) => possible) ? [POSSIBLE] : []),
    { heading: "95% interval", of: ({ interval }) => rangeText(interval) },
    ...repeatFigures(commonK(variants)),
    { heading: "Errored", of: ({ errored }) => String(errored) },
    ...ifAny("No answer", "no_answer"),
    ...ifAny("Steered", "steered"),
    ...ifAny("Unscored", "unscored"),
    ...ifAny("Pending", "pending"),
  ];
}

const EFFORT_FIGURES: Figure[] = [
  { heading: "Cost", of: ({ cost_usd }) => formatUsd(cost_usd) },
  { heading: "Per pass", of: ({ passed, cost_per_pass_usd }) => (passed > 0 ? formatUsd(cost_per_pass_usd) : NONE) },
  ...(["p50", "p90", "p95", "max"] as const).map(
    (rank): Figure => ({
      heading: rank === "p50" ? "Time p50" : rank,
      of: ({ duration_ms }) => (duration_ms ? `${(duration_ms[rank] / 1000).toFixed(1)}s` : NONE),
    }),
  ),
];

/** The columns of two tables, each narrow enough for a terminal: what passed, and what that took. */
export function figureTables(variants: readonly VariantSummary[]): Figure[][] {
  return [outcomeFigures(variants), EFFORT_FIGURES];
}

export type Counts = Record<AttemptResult["outcome"], number>;

export function countsText({ passed, failed, errored, unscored, pending, steered }: Counts): string {
  const rare = [
    steered > 0 && `${steered} steered`,
    unscored > 0 && `${unscored} unscored`,
    pending > 0 && `${pending} pending`,
  ];
  return [`${passed} passed`, `${failed} failed`, `${errored} errored`, ...rare].filter(Boolean).join(", ");
}

export function totalsText(result: SuiteResult): string {
  return `${plural(result.cases.length, "attempt")}: ${countsText(result)}`;
}

export const NOT_HIDDEN = "Answers were not hidden: a program that an attempt ran could have read the suite's files.";

/** What a reader must know to trust the rates. */
export function provisos({ no_answer, answers_hidden }: Pick<SuiteResult, "no_answer" | "answers_hidden">): string[] {
  const unanswered = `No answer was found in ${no_answer} of the failed attempts. If that is many, have the prompt ask for a last line such as "Answer: X", or set answerPattern.`;
  return [...(no_answer > 0 ? [unanswered] : []), ...(answers_hidden === false ? [NOT_HIDDEN] : [])];
}

export function costText({ total_cost_usd: total, grader_cost_usd: grader }: SuiteResult): string {
  return formatUsd(total) + (total && grader ? ` (${formatUsd(grader)} for grading)` : "");
}

/** Names an attempt by no more than tells it from the others. */
export function attemptNamer(
  attempts: readonly Pick<AttemptResult, "variant" | "repeat">[],
): (attempt: Pick<AttemptResult, "id" | "variant" | "repeat">) => string {
  const hasVariants = attempts.some(({ variant }) => variant !== attempts[0]?.variant);
  const hasRepeats = attempts.some(({ repeat }) => repeat > 1);
  return ({ id, variant, repeat }) => {
    const details = [hasVariants && variant, hasRepeats && `repeat ${repeat}`].filter(Boolean);
    return details.length > 0 ? `${id} (${details.join(", ")})` : id;
  };
}
