import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";
import { stderr } from "./output.js";
import { aboveCursor, redraw } from "./redraw.js";
import { type Line, render } from "./text.js";

/** Long enough for what became of the last question to be printed, and too short to notice. */
const PAUSE_MS = 60;
/** Keys that come this soon after a question, or after each other, were meant for something else. */
export const SETTLE_MS = 500;
const CTRL_C = 3;

interface Asking<Answer> {
  /** Made at the moment that they are printed, above the prompt. None may hold a line break or a tab. */
  lines(this: void): Line[];
  prompt: Line;
  /** The answer in a line, or else what to say before asking again. */
  read(this: void, typed: string): { answer: Answer } | { problem?: Line };
  /** Chosen by Enter alone, and by Ctrl-D. */
  otherwise: Answer;
  /** Withdraws the question. */
  signal?: AbortSignal;
  /** Whether to take it off the screen afterwards. */
  erases?: boolean;
}

/** Throws away what is typed until the keyboard has been still for a moment. Only raw mode gives up a line that has no Enter yet. */
async function drain(keyboard: ReadStream, signal: AbortSignal | undefined): Promise<void> {
  let isTyping = true;
  const discard = (bytes: Buffer): void => {
    isTyping = true;
    if (bytes.includes(CTRL_C)) process.kill(process.pid, "SIGINT");
  };
  keyboard.on("data", discard);
  while (isTyping && !signal?.aborted) {
    isTyping = false;
    await sleep(SETTLE_MS, undefined, { signal }).catch(() => undefined);
    // On a busy machine the timer can fire before the keyboard was looked at.
    await new Promise(setImmediate);
  }
  keyboard.setRawMode(false).off("data", discard);
}

/** The terminal itself does the echo, the editing and Ctrl-C. Nothing if no line will come. */
function readLine(keyboard: ReadStream, signal: AbortSignal | undefined): Promise<string | undefined> {
  return new Promise((resolve) => {
    const finish = (bytes?: Buffer): void => {
      keyboard.off("data", finish).off("close", giveUp);
      signal?.removeEventListener("abort", giveUp);
      resolve(bytes?.includes("\n") ? bytes.toString().split("\n", 1)[0] : undefined);
    };
    const giveUp = (): void => finish();
    keyboard.on("data", finish).on("close", giveUp);
    signal?.addEventListener("abort", giveUp);
    if (keyboard.destroyed || signal?.aborted) giveUp();
  });
}

/** Each choice is made by typing any start of it, and Enter. */
export function choose<Choice extends string>(
  asking: Omit<Asking<Choice>, "read"> & { choices: readonly Choice[] },
): Promise<Choice> {
  const read: Asking<Choice>["read"] = (typed) => {
    const answer = asking.choices.find((choice) => choice.startsWith(typed.toLowerCase()));
    return answer ? { answer } : { problem: undefined };
  };
  return askOnTerminal({ ...asking, read });
}

/** Asks until a line is an answer. */
export async function askOnTerminal<Answer>(asking: Asking<Answer>): Promise<Answer> {
  const { lines, prompt, read, otherwise, signal, erases } = asking;
  // A stream of its own, since a Ctrl-D, here or after a typed prompt, ends a stream for good.
  const keyboard = new ReadStream(0).on("error", () => undefined);
  try {
    // So that nothing is echoed into the question.
    keyboard.setRawMode(true);
    await sleep(PAUSE_MS);
    if (signal?.aborted) return otherwise;
    const shown = lines();
    for (const line of shown) stderr.line(line);
    await drain(keyboard, signal);
    for (;;) {
      stderr.prompt(prompt);
      const typed = await readLine(keyboard, signal);
      if (typed === undefined) stderr.line();
      shown.push(render(prompt, false) + (typed ?? ""));
      const reading = typed?.trim() ? read(typed.trim()) : { answer: otherwise };
      if (!("answer" in reading)) {
        if (reading.problem) {
          stderr.line(reading.problem);
          shown.push(reading.problem);
        }
        continue;
      }
      if (erases) redraw(aboveCursor([]), [], aboveCursor(shown));
      return reading.answer;
    }
  } finally {
    keyboard.setRawMode(false).destroy();
  }
}
