import { formatUsd, oneLine } from "../../base/text.js";
import { listRuns, type RunListing } from "../../runs/run-list.js";
import type { OutputFormat } from "../command.js";
import { toneOf } from "../terminal/format.js";
import { printWarning, stderr, stdout } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { type Column, localTime, tableLines } from "./table.js";

function costOf({ status, total_cost_usd: spent, unconfirmed_usd: unconfirmed }: RunListing): string {
  // In a live run, that is mostly the requests in flight.
  return unconfirmed && status !== "running"
    ? `${formatUsd(spent)} + up to ${formatUsd(unconfirmed)}`
    : formatUsd(spent);
}

const NAME_COLUMN: Column<RunListing> = { heading: "NAME", cell: ({ name }) => cellText(name ?? "") };
const COLUMNS: Column<RunListing>[] = [
  { heading: "RUN", cell: (run) => run.session_id },
  NAME_COLUMN,
  { heading: "STARTED", cell: (run) => localTime(new Date(run.started_at)) },
  {
    heading: "STATUS",
    cell: ({ status, killed, items_left: left }) => ({
      text: (killed ? "killed" : status) + (left > 0 ? `, ${left} left` : ""),
      tone: toneOf(status),
    }),
  },
  { heading: "CHILDREN", cell: (run) => String(run.children), alignRight: true },
  { heading: "COST", cell: costOf, alignRight: true },
  {
    heading: "PROMPT",
    cell: ({ kind, prompt }) => cellText(oneLine(kind === "run" ? prompt : `${kind}: ${prompt}`, 100)),
  },
];

export function runLines(runs: readonly RunListing[]): Iterable<Line> {
  const columns = COLUMNS.filter((column) => column !== NAME_COLUMN || runs.some(({ name }) => name));
  return tableLines(columns, runs);
}

export async function printRuns(format: OutputFormat): Promise<void> {
  const runs = await listRuns({ onWarning: printWarning });
  if (format === "json") stdout.json(runs);
  else if (format === "stream-json") await stdout.jsonLines(runs);
  else if (runs.length > 0) await stdout.lines(runLines(runs));
  else stderr.line("There are no runs yet. `brood demo` makes one, and needs no key.");
}
