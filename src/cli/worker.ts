import type { Command } from "commander";
import { formatUsd, plural } from "../base/text.js";
import type { Log } from "../serve/log.js";
import { listWorkers, startWorker } from "../serve/start-worker.js";
import type { WorkerStatus } from "../worker/queue/roster.js";
import { outputFormatOf } from "./command.js";
import { EXIT } from "./exit-codes.js";
import { Interruption } from "./interruption.js";
import { optionsOf } from "./run-options.js";
import { type Column, localTime, tableLines } from "./show/table.js";
import { printData, printWarning, stderr, stdout } from "./terminal/output.js";
import { cellText } from "./terminal/width.js";

const COMMANDS: Record<WorkerStatus["commands"], string> = {
  none: "It runs no shell command, check or set-up from a job: --sandbox or --allow 'Bash(…)' would.",
  listed: "It runs the shell commands that --allow names, and those that only read or move a job's files.",
  sandboxed: "It runs jobs' shell commands in the sandbox.",
  all: "It runs any shell command for whoever can write to the queue.",
};

const COLUMNS: Column<WorkerStatus>[] = [
  {
    heading: "WORKER",
    cell: ({ name, draining, sick }) => cellText(`${name}${draining ? " (draining)" : ""}${sick ? " (sick)" : ""}`),
  },
  { heading: "BUSY", cell: ({ busy, slots }) => `${busy}/${slots}`, alignRight: true },
  { heading: "WAITING", cell: ({ waiting }) => String(waiting), alignRight: true },
  { heading: "COMMANDS", cell: ({ commands }) => commands },
  { heading: "SPENT", cell: ({ spent_usd }) => formatUsd(spent_usd), alignRight: true },
  { heading: "STARTED", cell: ({ started_at }) => localTime(new Date(started_at)) },
  { heading: "VERSION", cell: ({ version }) => cellText(version) },
  { heading: "RUNS", cell: ({ runs }) => cellText(runs.join(" ")) },
];

export async function workerAction(flags: { name?: string; drainTimeout?: number }, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const log: Log = (level, message) => {
    if (format !== "text") void stdout.jsonLines([{ type: level, at: new Date().toISOString(), message }]);
    else if (level === "warning") printWarning(message);
    else stderr.line(message);
  };
  const { name, drainTimeout } = flags;
  const worker = await startWorker({ ...(await optionsOf(command)), name, drainTimeout, onLog: log });
  new Interruption().signal.addEventListener("abort", () => {
    log("info", "Draining: no more jobs are taken. A second signal stops at once.");
    void worker.drain();
  });
  const status = worker.status();
  log("info", `Worker ${status.name} is ready, with ${plural(status.slots, "slot")}. ${COMMANDS[status.commands]}`);
  const { reason } = await worker.ended;
  log("info", `Worker ${status.name} has ended${reason ? `: ${reason}` : ""}.`);
  process.exitCode = reason ? EXIT.paused : EXIT.completed;
}

export async function workersAction(_flags: unknown, command: Command): Promise<void> {
  const format = outputFormatOf(command);
  const workers = await listWorkers(await optionsOf(command));
  if (format === "text" && workers.length === 0) stderr.line("The queue has no workers. `brood worker` starts one.");
  else await printData(format, workers, () => tableLines(COLUMNS, workers), workers);
}
