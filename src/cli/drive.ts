import type { Command } from "commander";
import type { Job, RunResult } from "../index.js";
import { type OutputFormat, outputFormatOf } from "./command.js";
import { EXIT } from "./exit-codes.js";
import { Interruption } from "./interruption.js";
import { answerLines } from "./answer.js";
import { nextSteps } from "./next-steps.js";
import { Board, type RunStart } from "./progress/board.js";
import type { Display } from "./progress/display.js";
import { Notices } from "./progress/notices.js";
import { plainDisplay, quietDisplay } from "./progress/plain.js";
import { summaryLines } from "./summary.js";
import { stderr, stdout } from "./terminal/output.js";

type StartJob = (signal: AbortSignal) => Job;

async function displayFor(format: OutputFormat, board: Board): Promise<Display> {
  // The events are the progress, and what reads them may well print to the terminal that a tree would redraw.
  if (format === "stream-json") return quietDisplay();
  if (!stderr.isTerminal) return plainDisplay(board);
  const { liveDisplay } = await import("./progress/live.js");
  return liveDisplay(board);
}

function exitCodeOf({ status }: RunResult, interruption: Interruption): number {
  if (status === "completed") return EXIT.completed;
  return interruption.exitCode ?? (status === "paused" ? EXIT.paused : EXIT.failed);
}

/** Runs a job to its end, showing its progress and then its result, and sets the exit code. */
export async function drive(
  format: OutputFormat,
  startJob: StartJob,
): Promise<{ result: RunResult; start: RunStart | undefined }> {
  const board = new Board();
  const notices = new Notices(board);
  const display = await displayFor(format, board);
  const interruption = new Interruption();
  const onStop = (): void => {
    if (interruption.exitCode === EXIT.interrupted) display.say("Stopping. Press Ctrl-C again to quit at once.");
  };
  interruption.signal.addEventListener("abort", onStop);

  const job = startJob(interruption.signal);
  try {
    for await (const event of job) {
      board.apply(event, performance.now());
      for (const line of notices.about(event, performance.now())) display.say(line);
      display.show(event);
      if (format !== "stream-json") continue;
      stdout.json(event);
      await stdout.drained();
    }
  } finally {
    interruption.signal.removeEventListener("abort", onStop);
    for (const line of notices.heldBack()) display.say(line);
    display.close();
  }

  const result = await job.result;
  process.exitCode = exitCodeOf(result, interruption);
  if (format === "json") stdout.json(result);
  const answer = format === "text" ? [...answerLines(result)] : [];
  if (answer.length > 0 && stdout.isTerminal) stderr.line();
  await stdout.lines(answer);
  await stderr.lines(["", ...summaryLines(result)]);
  return { result, start: board.start };
}

/** Drives the job of a command, and ends by saying how to go on. */
export async function driveCommand(command: Command, startJob: StartJob): Promise<void> {
  const { result, start } = await drive(outputFormatOf(command), startJob);
  await stderr.lines(nextSteps(result, start));
}
