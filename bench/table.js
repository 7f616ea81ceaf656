import { SLOW_SECONDS } from "./contest.js";
import { FIGURES, formatMachine, formatNumber, medianOf } from "./results.js";

/** The results as text for a terminal. */
export function formatResults({ machine, peers, results, goals }) {
  const sections = [
    [formatMachine(machine), ...peers.map(peerLine)],
    [
      "Medians, with the lowest and highest. Under a heading ×, brood's median over that row's.",
      `A peer whose first run takes over ${SLOW_SECONDS} s runs only once.`,
    ],
    ...results.map((result) => [...align(rowsOf(result)), ...notesOf(result)]),
    goals.length > 0 ? formatGoals(goals) : [],
    failuresOf(results),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

export const formatGoals = (goals) => align([["Goal", "", "Measured", "At most", ""], ...goals.map(goalRow)]);

function peerLine({ name, package: packageName, version, skipped }) {
  return `${name} is ${packageName} ${version}${skipped ? `. SKIPPED, and left out of the goals: ${skipped}.` : ""}`;
}

function rowsOf({ workload, contenders }) {
  const [brood] = contenders;
  const shown = Object.keys(FIGURES).filter(
    (figure) => figure !== "billedInput" || workload.briefChars || workload.comparesBills,
  );
  const ratioHeading = contenders.some(({ isPeer }) => isPeer) ? "×" : "";
  const cellsOf = (standing, figure) => {
    const ratio = medianOf(brood, figure) / medianOf(standing, figure);
    return [cell(standing, figure), standing.isPeer && ratio ? ratio.toFixed(2) : ""];
  };
  return [
    [workload.name, "Runs", ...shown.flatMap((figure) => [FIGURES[figure].heading, ratioHeading]), "Server CPU s"],
    ...contenders.map((standing) => [
      `  ${standing.name}`,
      ...(standing.figures
        ? [
            String(standing.runs),
            ...shown.flatMap((figure) => cellsOf(standing, figure)),
            medianOf(standing, "serverCpuSeconds")?.toFixed(2) ?? "",
          ]
        : ["", standing.notDone ?? "FAILED"]),
    ]),
  ];
}

function cell({ figures, runs }, figure, decimals = FIGURES[figure].decimals) {
  const [median, min, max] = ["median", "min", "max"].map((key) => formatNumber(figures[figure][key], decimals));
  return runs > 1 ? `${median} (${min}-${max})` : median;
}

function notesOf({ workload, contenders: [brood], idealSeconds }) {
  if (!brood.figures) return [];
  return [
    idealSeconds && `  The server's delays alone take ${idealSeconds} s.`,
    workload.server.maxInFlight && `  brood got ${cell(brood, "rateLimited", 0)} 429s.`,
    brood.figures.checkRuns && `  ${workload.children} children took ${cell(brood, "checkRuns", 0)} runs of the tests.`,
  ].filter(Boolean);
}

function goalRow({ workload, measure, value, isUpperBound, most, verdict }) {
  const measured = Number.isFinite(value) ? `${isUpperBound ? "under " : ""}${value.toFixed(most < 10 ? 3 : 0)}` : "-";
  return [workload, measure, measured, String(most), verdict === "missed" ? "MISSED" : verdict];
}

function failuresOf(results) {
  const failures = results.flatMap(({ contenders }) => contenders.flatMap(({ failure }) => failure ?? []));
  return failures.length > 0
    ? failures.map((failure) => `FAILED ${failure}`)
    : ["Every run that ended did all the work."];
}

function align(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column]))
      .join("  ")
      .trimEnd(),
  );
}
