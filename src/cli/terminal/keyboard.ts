import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";
import { eraseLines } from "./erase.js";
import { stderr } from "./output.js";
import { type Line, render } from "./text.js";

/** Long enough for the terminal to hand over what it holds, and too short to notice. */
const DRAIN_MS = 60;
const CTRL_C = 3;

export interface Choosing<Choice extends string> {
  /** Made at the moment that they are printed, above the prompt. None may hold a line break or a tab. */
  lines(this: void): Line[];
  prompt: Line;
  /** Each is chosen by typing any start of it, and Enter. */
  choices: readonly Choice[];
  /** Chosen by Enter alone, and by Ctrl-D. */
  otherwise: Choice;
  /** Withdraws the question. */
  signal?: AbortSignal;
  /** Whether to take it off the screen afterwards. */
  erases?: boolean;
}

/** Throws away what was typed before now. Only raw mode gives up a line that has no Enter yet. */
async function drain(keyboard: ReadStream): Promise<void> {
  let isTyping = true;
  const discard = (bytes: Buffer): void => {
    isTyping = true;
    if (bytes.includes(CTRL_C)) process.kill(process.pid, "SIGINT");
  };
  keyboard.setRawMode(true).on("data", discard);
  while (isTyping) {
    isTyping = false;
    await sleep(DRAIN_MS);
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
    if (keyboard.destroyed) giveUp();
  });
}

/** Asks on the terminal, until the answer is one of the choices. */
export async function choose<Choice extends string>(asking: Choosing<Choice>): Promise<Choice> {
  const { lines, prompt, choices, otherwise, signal, erases } = asking;
  // A stream of its own, since a Ctrl-D, here or after a typed prompt, ends a stream for good.
  const keyboard = new ReadStream(0).on("error", () => undefined);
  try {
    await drain(keyboard);
    if (signal?.aborted) return otherwise;
    const shown = lines();
    for (const line of shown) stderr.line(line);
    for (;;) {
      stderr.prompt(prompt);
      const typed = await readLine(keyboard, signal);
      if (typed === undefined) stderr.line();
      shown.push(render(prompt, false) + (typed ?? ""));
      const start = typed?.trim().toLowerCase();
      const choice = start ? choices.find((candidate) => candidate.startsWith(start)) : otherwise;
      if (choice === undefined) continue;
      if (erases && !stderr.closed.aborted) eraseLines(shown);
      return choice;
    }
  } finally {
    keyboard.destroy();
  }
}
