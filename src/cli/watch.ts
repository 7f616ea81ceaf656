import type { CommonOptions } from "../index.js";
import { EXIT } from "./exit-codes.js";
import { Interruption } from "./interruption.js";
import type { Board } from "./progress/board.js";
import type { Notices } from "./progress/notices.js";
import type { Screen } from "./progress/screen.js";
import { stdout } from "./terminal/output.js";

interface Watching {
  screen: Screen;
  board: Board;
  notices: Notices;
  /** Questions go to the person at the terminal. */
  asks: boolean;
  /** Each event goes to standard output. */
  streams: boolean;
}

/** Starts a job that signals can stop, hands over each of its events, and clears the screen when it has ended. */
export async function watch<Event, Result>(
  startJob: (own: Pick<CommonOptions, "signal" | "canUseTool">) => AsyncIterable<Event> & { result: Promise<Result> },
  onEvent: (event: Event) => void,
  { screen, board, notices, asks, streams }: Watching,
): Promise<{ result: Result; interruption: Interruption }> {
  const canUseTool = asks ? (await import("./questions/prompter.js")).prompter(screen, board) : undefined;
  const interruption = new Interruption();
  const onStop = (): void => {
    if (interruption.exitCode === EXIT.interrupted) screen.say("Stopping. Press Ctrl-C again to quit at once.");
  };
  interruption.signal.addEventListener("abort", onStop);

  const job = startJob({ signal: interruption.signal, canUseTool });
  try {
    for await (const event of job) {
      onEvent(event);
      if (!streams) continue;
      if (process.stdout.isTTY) await screen.free();
      stdout.json(event);
      await stdout.drained();
    }
  } finally {
    interruption.signal.removeEventListener("abort", onStop);
    for (const line of notices.heldBack()) screen.say(line);
    await screen.close();
  }
  return { result: await job.result, interruption };
}
