import { FIGURES } from "./results.js";

const DECIMALS = { wallSeconds: 2, cpuSeconds: 2, peakMiB: 0 };
const HEADINGS = ["Workload", "Contender", "Wall s", "CPU s", "Peak MiB"];

/** The results as text for a terminal. */
export function formatResults({ machine, runs, results }) {
  const { cpu, cores, memoryGiB, node } = machine;
  return [
    `${cpu}, ${cores} cores, ${memoryGiB} GiB, Node ${node}`,
    runs > 1 ? `Medians of ${runs} runs, with the lowest and highest.` : "One run each.",
    "",
    ...align([HEADINGS, ...results.flatMap((result) => rowsOf(result, runs))]),
    "",
    ...results.flatMap(paceOf),
    ...results.flatMap((result) => checksOf(result, runs)),
    "Every run did all the work.",
    ...results.flatMap(({ misses }) => misses.map((miss) => `FAILED ${miss}`)),
  ].join("\n");
}

function rowsOf({ workload, contenders, ratios }, runs) {
  const rows = [
    ...contenders.map((own) => [own.name, ...FIGURES.map((figure) => cell(own[figure], DECIMALS[figure], runs))]),
    ...ratios.map((ratio) => [`brood / ${ratio.peer}`, ...FIGURES.map((figure) => `${ratio[figure].toFixed(2)}x`)]),
  ];
  return rows.map((row, index) => [index === 0 ? workload.name : "", ...row]);
}

function cell({ median, min, max }, decimals, runs) {
  const spread = runs > 1 ? ` (${min.toFixed(decimals)}-${max.toFixed(decimals)})` : "";
  return median.toFixed(decimals) + spread;
}

function paceOf({ workload, contenders: [brood], idealSeconds, overIdeal }) {
  if (!idealSeconds) return [];
  const refusals = workload.server.maxInFlight ? `, and got ${Math.round(brood.rateLimited.median)} 429s` : "";
  return [`${workload.name}: brood took ${overIdeal.toFixed(2)} times the ideal ${idealSeconds} s${refusals}.`];
}

function checksOf({ workload, contenders: [{ checkRuns }] }, runs) {
  if (!checkRuns) return [];
  return [`${workload.name}: ${workload.children} children took ${cell(checkRuns, 0, runs)} runs of the tests.`];
}

function align(rows) {
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows.map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column]))
      .join("   ")
      .trimEnd(),
  );
}
