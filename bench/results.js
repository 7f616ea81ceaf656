import { idealSeconds } from "./workloads.js";

export const FIGURES = ["wallSeconds", "cpuSeconds", "peakMiB"];
const MUST_BE_LOWER = { cpuSeconds: "CPU", peakMiB: "memory" };

/**
 * Sums up the trials of one workload, and says which of its goals brood missed.
 * @param {import("./workloads.js").Workload} workload
 * @param {Map<string, import("./trial.js").Trial[]>} trials By contender, with brood first.
 */
export function resultOf(workload, trials) {
  const contenders = [...trials].map(([name, own]) => ({
    name,
    ...objectFrom(Object.keys(own[0]), (figure) => spreadOf(own.map((trial) => trial[figure]))),
  }));
  const [brood, ...peers] = contenders;
  const ratios = peers.map((peer) => ({
    peer: peer.name,
    ...objectFrom(FIGURES, (figure) => brood[figure].median / peer[figure].median),
  }));
  const ideal = idealSeconds(workload);
  const overIdeal = ideal && brood.wallSeconds.median / ideal;
  return {
    workload,
    contenders,
    ratios,
    idealSeconds: ideal,
    overIdeal,
    misses: missesOf(workload, ratios, overIdeal),
  };
}

function missesOf({ name, mustBeLeanest, mostOverIdeal = Infinity }, ratios, overIdeal) {
  const misses = (mustBeLeanest ? ratios : []).flatMap((ratio) =>
    Object.entries(MUST_BE_LOWER)
      .filter(([figure]) => !(ratio[figure] < 1))
      .map(([, label]) => `${name}: brood did not use less ${label} than ${ratio.peer}.`),
  );
  if (overIdeal > mostOverIdeal) misses.push(`${name}: brood took more than ${mostOverIdeal} times the ideal.`);
  return misses;
}

function spreadOf(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return { median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2, min: sorted[0], max: sorted.at(-1) };
}

function objectFrom(keys, valueOf) {
  return Object.fromEntries(keys.map((key) => [key, valueOf(key)]));
}
