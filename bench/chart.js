// Draws CPU and memory as bars, in an SVG.
import { FIGURES, formatMachine, formatNumber, medianOf } from "./results.js";

export const CHARTED_WORKLOADS = ["wide", "deep", "swarm"];
const BANDS = [
  { figure: "cpuSeconds", title: "CPU time, seconds", decimals: 1 },
  { figure: "peakMiB", title: "Peak memory, MiB", decimals: 0 },
];

const WIDTH = 900;
const MARGIN = 20;
const NAMES_WIDTH = 215;
const VALUE_WIDTH = 52;
const HEAD_HEIGHT = 60;
const BAND_TITLE_HEIGHT = 34;
const ROW_HEIGHT = 22;
const BAR_HEIGHT = 14;
const FOOT_HEIGHT = 52;

// It has its own background, since a page's theme need not be the system's, which is all that an image can know.
const STYLE = `
  text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink) }
  svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --line: #d1d9e0; --peer: #a3adb8; --brood: #0b6bcb }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9198a1; --line: #3d444d; --peer: #59636e; --brood: #4c9df8 }
  }
  .paper { fill: var(--paper); stroke: var(--line) }
  .rule { stroke: var(--line) }
  .heading { font-size: 15px; font-weight: 600 }
  .note { font-size: 12px; fill: var(--faint) }
  rect.peer { fill: var(--peer) }
  rect.brood, text.brood { fill: var(--brood); font-weight: 700 }`;

const escape = (words) => words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const text = (x, y, style, words) => `<text x="${x.toFixed(1)}" y="${y}" class="${style}">${escape(words)}</text>`;
const styleOf = ({ isPeer }) => (isPeer ? "peer" : "brood");

export function drawChart({ machine, peers, results }) {
  const columns = CHARTED_WORKLOADS.flatMap((name) => results.find(({ workload }) => workload.name === name) ?? []);
  if (columns.length === 0) throw new Error(`A chart needs results for one of ${CHARTED_WORKLOADS.join(", ")}.`);
  const columnWidth = (WIDTH - 2 * MARGIN - NAMES_WIDTH) / columns.length;
  const leftOf = (column) => MARGIN + NAMES_WIDTH + column * columnWidth;

  // Leanest first, and in one order throughout, so that a name can be followed across.
  const cpuOf = (standing) => medianOf(standing, "cpuSeconds") ?? Number.MAX_VALUE;
  const rows = columns[0].contenders.toSorted((a, b) => cpuOf(a) - cpuOf(b));
  const bandHeight = BAND_TITLE_HEIGHT + rows.length * ROW_HEIGHT + 12;
  const footTop = HEAD_HEIGHT + BANDS.length * bandHeight;
  const height = footTop + FOOT_HEIGHT;

  const bands = BANDS.flatMap((band, index) => {
    const top = HEAD_HEIGHT + index * bandHeight;
    const rowTop = (row) => top + BAND_TITLE_HEIGHT + row * ROW_HEIGHT;
    return [
      `<path d="M${MARGIN} ${top}H${WIDTH - MARGIN}" class="rule"/>`,
      text(MARGIN, top + 23, "heading", band.title),
      ...rows.map((standing, row) => text(MARGIN, rowTop(row) + 12, styleOf(standing), labelOf(standing, peers))),
      ...columns.flatMap(({ contenders }, column) => {
        const largest = Math.max(...contenders.map((standing) => medianOf(standing, band.figure) ?? 0));
        const scale = (columnWidth - VALUE_WIDTH) / largest;
        const standings = rows.map(({ name }) => contenders.find((standing) => standing.name === name));
        return standings.flatMap((standing, row) => bar(standing, band, leftOf(column), rowTop(row), scale));
      }),
    ];
  });

  const subject = BANDS.map(({ figure }) => FIGURES[figure].label).join(" and ");
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>The ${subject} of brood and its peers, on a scripted model</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8" class="paper"/>`,
    text(MARGIN, 47, "note", "Shorter is better"),
    ...columns.flatMap(({ workload }, column) => [
      text(leftOf(column), 29, "heading", workload.name),
      text(leftOf(column), 47, "note", `${formatNumber(workload.children, 0)} children × ${workload.reads} reads`),
    ]),
    ...bands,
    text(
      MARGIN,
      footTop + 16,
      "note",
      "Medians for the whole process tree, on a scripted model. Each panel has its own scale.",
    ),
    text(MARGIN, footTop + 34, "note", formatMachine(machine)),
    "</svg>\n",
  ].join("\n");
}

function labelOf({ name }, peers) {
  const peer = peers.find((each) => each.name === name);
  return peer ? `${name} ${peer.version}` : name;
}

function bar(standing, { figure, decimals }, left, top, scale) {
  const value = medianOf(standing, figure);
  if (value === undefined) return text(left, top + 12, "note", standing.notDone ?? "failed");
  const width = value * scale;
  const style = styleOf(standing);
  return [
    `<rect x="${left.toFixed(1)}" y="${top}" width="${width.toFixed(1)}" height="${BAR_HEIGHT}" rx="2" class="${style}"/>`,
    text(left + width + 6, top + 12, style, formatNumber(value, decimals)),
  ];
}
