/**
 * @typedef {{ median: number, min: number, max: number }} Spread
 * @typedef {object} Standing One contender on one workload. It has `figures`, `notDone` or `failure`.
 * @property {string} name
 * @property {boolean} isPeer
 * @property {number} [runs]
 * @property {Record<string, Spread>} [figures]
 * @property {string} [notDone]
 * @property {import("./measure.js").Figures} [atLimit] What it had used when it was ended.
 * @property {string} [failure]
 * @typedef {object} Result
 * @property {import("./workloads.js").Workload} workload
 * @property {number} runs
 * @property {Standing[]} contenders With brood first.
 * @property {number} [idealSeconds]
 * @property {number} [worstStallMs]
 */

export const FIGURES = {
  wallSeconds: { label: "wall time", heading: "Wall s", decimals: 2 },
  cpuSeconds: { label: "CPU", heading: "CPU s", decimals: 2 },
  peakMiB: { label: "memory", heading: "Peak MiB", decimals: 0 },
  billedInput: { label: "billed input", heading: "Billed input", decimals: 0 },
};

/** @param {import("./trial.js").Trial[]} trials */
export function standingOf(trials) {
  const spreads = Object.keys(trials[0]).map((figure) => [figure, spreadOf(trials.map((trial) => trial[figure]))]);
  return { runs: trials.length, figures: Object.fromEntries(spreads) };
}

/** Nothing for a contender that did not finish. */
export const medianOf = (standing, figure) => standing?.figures?.[figure]?.median;

export const formatNumber = (value, decimals) =>
  value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const formatMachine = ({ cpu, cores, memoryGiB, node }) =>
  `${cpu}, ${cores} cores, ${memoryGiB} GiB, Node ${node}`;

export function spreadOf(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return { median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2, min: sorted[0], max: sorted.at(-1) };
}
