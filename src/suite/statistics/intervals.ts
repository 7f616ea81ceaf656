import { jStat } from "./jstat.js";
import type { Tally } from "./tally.js";

/** A 95% interval. */
export interface Interval {
  low: number;
  high: number;
}

const QUANTILE = 0.975;
/** The variance of one imagined case that always passes or always fails, at even odds. */
const IMAGINED_VARIANCE = 0.25;

/**
 * How many independent attempts these are worth: one a case if its repeats always agree, and up to all of them if not.
 * The imagined case keeps a few cases that happen to look alike, as at 0% and 100%, from counting as many.
 */
function effectiveAttempts(cases: readonly Tally[], attempts: number, rate: number): number {
  const count = cases.length;
  if (count === 1) return 1;
  const squaredSizes = jStat().sum(cases.map(({ scored }) => scored ** 2));
  const squaredErrors = jStat().sum(cases.map(({ passed, scored }) => (passed - rate * scored) ** 2));
  const variance = ((squaredErrors / squaredSizes) * count) / (count - 1);
  const shareOfWorst = (count * variance + IMAGINED_VARIANCE) / (count * rate * (1 - rate) + IMAGINED_VARIANCE);
  return Math.min(attempts, attempts ** 2 / squaredSizes / Math.min(1, shareOfWorst));
}

/** Wilson's interval, on the effective number of attempts. Needs a scored case. */
export function passRateInterval(cases: readonly Tally[]): Interval {
  const attempts = jStat().sum(cases.map(({ scored }) => scored));
  const rate = jStat().sum(cases.map(({ passed }) => passed)) / attempts;
  const pull = jStat().normal.inv(QUANTILE, 0, 1) ** 2 / effectiveAttempts(cases, attempts, rate);
  const centre = (rate + pull / 2) / (1 + pull);
  const margin = Math.sqrt(pull * rate * (1 - rate) + pull ** 2 / 4) / (1 + pull);
  return { low: rate === 0 ? 0 : centre - margin, high: rate === 1 ? 1 : centre + margin };
}

/**
 * A paired t interval for the mean of differences between -1 and 1, with half an imagined case at each of those ends.
 * Without them, a few cases that all moved alike would give an interval of no width.
 */
export function differenceInterval(differences: readonly number[]): Interval {
  const count = differences.length;
  if (count < 2) return { low: -1, high: 1 };
  const weight = count + 1;
  const centre = jStat().sum(differences) / weight;
  const variance = (jStat().sum(differences.map((difference) => difference ** 2)) + 1) / weight - centre ** 2;
  const margin = jStat().studentt.inv(QUANTILE, count - 1) * Math.sqrt(variance / weight);
  return { low: Math.max(-1, centre - margin), high: Math.min(1, centre + margin) };
}
