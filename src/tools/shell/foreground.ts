import { waitFor } from "../../base/time-limit.js";
import type { Screened } from "../../policy/shell/screen.js";
import type { ToolContext, ToolOutput } from "../tool.js";
import { OutputCapture } from "./capture.js";
import { launch } from "./launch.js";

const MAX_RESULT_BYTES = 30_000;

export async function runInForeground(
  screened: Screened,
  timeoutMs: number,
  context: ToolContext,
): Promise<ToolOutput & { leftRunning: boolean }> {
  const { mask, note } = screened;
  const capture = new OutputCapture(Math.min(context.maxBytes, MAX_RESULT_BYTES), context.outputPath);
  const output = mask.stream((chunk) => capture.add(chunk));
  const shell = await launch(screened, context, output.add);

  const outcome = await waitFor(shell.exited, timeoutMs, context.signal);
  if (typeof outcome !== "number") await shell.stop();
  const leftRunning = await shell.isStillWriting();
  output.end();
  const ending = [
    note,
    describeOutcome(outcome, timeoutMs),
    leftRunning ? "[Background output is discarded from here on]" : "",
  ];
  return {
    text: capture.finish(ending.filter(Boolean).join("\n")),
    isError: outcome !== 0,
    leftRunning: leftRunning || shell.hasSurvivors(),
  };
}

function describeOutcome(outcome: number | "timeout" | "stopped", timeoutMs: number): string {
  if (outcome === "timeout") return `[Timed out after ${timeoutMs} ms, and was killed]`;
  if (outcome === "stopped") return "[Killed, because the agent was stopped]";
  return outcome === 0 ? "" : `[Exit code ${outcome}]`;
}
