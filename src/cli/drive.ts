import { isRecord } from "../base/records.js";
import type { AgentResult, CommonOptions, Job, RunEvent, RunResult } from "../index.js";
import type { EffectiveSettings } from "../orchestrator/setup/inspect.js";
import { KINDS } from "../transcript/kinds.js";
import { kindOf } from "../transcript/kinds.js";
import { answerLines } from "./answer.js";
import type { OutputFormat } from "./command.js";
import { summaryLines } from "./ending/summary.js";
import { tuneForWorkflows } from "./engine.js";
import { EXIT } from "./exit-codes.js";
import type { Interruption } from "./interruption.js";
import { Board } from "./progress/board.js";
import type { Display } from "./progress/display.js";
import { Notices } from "./progress/notices.js";
import { plainDisplay, quietDisplay } from "./progress/plain.js";
import { Screen } from "./progress/screen.js";
import { stderr, stdout } from "./terminal/output.js";
import { watch } from "./watch.js";

type StartJob = (options: Pick<CommonOptions, "signal" | "canUseTool">) => Job;

interface Circumstances {
  settings?: EffectiveSettings;
  /** As it stood before a resume. */
  parent?: AgentResult;
}

async function displayFor(format: OutputFormat, board: Board): Promise<Display> {
  // The events are the progress, and what reads them may well print to the terminal that a tree would redraw.
  if (format === "stream-json") return quietDisplay();
  if (!stderr.isTerminal) return plainDisplay(board);
  const { liveDisplay } = await import("./progress/live.js");
  return liveDisplay(board);
}

function exitCodeOf({ status }: RunResult, interruption: Interruption): number {
  if (status === "completed") return EXIT.completed;
  // With no signal here, it was `brood stop` in another terminal.
  if (status === "cancelled") return interruption.exitCode ?? EXIT.interrupted;
  return interruption.exitCode ?? (status === "paused" ? EXIT.paused : EXIT.failed);
}

/** On a terminal, a workflow's value that holds a list of records reads better as Markdown than as JSON. */
async function valueLines({ kind, structured_output: value }: RunResult): Promise<string[] | undefined> {
  const holdsRecords =
    isRecord(value) && Object.values(value).some((field) => Array.isArray(field) && field.some(isRecord));
  if (!stdout.isTerminal || !KINDS[kind].hasScript || !holdsRecords) return undefined;
  return [(await import("../runs/report/markdown.js")).valueBlocks(value, 2).filter(Boolean).join("\n\n")];
}

/** Runs a job to its end, showing its progress, its questions and then its result, and sets the exit code. */
export async function drive(
  format: OutputFormat,
  startJob: StartJob,
  { settings, parent }: Circumstances = {},
): Promise<{ result: RunResult; projectedUsd: number | undefined }> {
  const board = new Board(parent);
  const notices = new Notices(board, settings);
  const screen = new Screen(await displayFor(format, board));
  const onEvent = (event: RunEvent): void => {
    if (event.type === "run_start" && kindOf(event).hasScript) tuneForWorkflows();
    board.apply(event, performance.now());
    for (const line of notices.about(event, performance.now())) screen.say(line);
    screen.show(event);
  };
  const watching = { screen, board, notices, asks: settings?.onAsk === "prompt", streams: format === "stream-json" };
  const { result, interruption } = await watch(startJob, onEvent, watching);
  process.exitCode = exitCodeOf(result, interruption);
  if (format === "json") stdout.json(result);
  const answer = format === "text" ? [...((await valueLines(result)) ?? answerLines(result))] : [];
  if (answer.length > 0 && stdout.isTerminal) stderr.line();
  await stdout.lines(answer);
  await stderr.lines(["", ...summaryLines(result, settings)]);
  return { result, projectedUsd: board.projectedUsd };
}
