import { Lock } from "../../base/lock.js";
import type { RunEvent } from "../../index.js";
import type { Line } from "../terminal/text.js";
import type { Display } from "./display.js";

/** Shares standard error between a display and questions, which take it in turn. Lines wait while one is up. */
export class Screen {
  readonly #display: Display;
  #held: Line[] | undefined;
  readonly #lock = new Lock();

  constructor(display: Display) {
    this.#display = display;
  }

  /** Whether what was printed can be erased again. */
  get redraws(): boolean {
    return this.#display.hide !== undefined;
  }

  say(line: Line): void {
    if (!this.#held?.push(line)) this.#display.say(line);
  }

  show(event: RunEvent): void {
    const line = this.#display.lineAbout?.(event);
    if (line) this.say(line);
  }

  /** Prints the lines that wait. For whoever has taken the screen, and has yet to write on it. */
  catchUp(): void {
    for (const line of this.#held?.splice(0) ?? []) this.#display.say(line);
  }

  /** Gives `work` the screen to itself, once all who came before have had it. */
  take<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#lock.run(async () => {
      const showAgain = this.#display.hide?.();
      this.#held = [];
      try {
        return await work();
      } finally {
        this.catchUp();
        this.#held = undefined;
        showAgain?.();
      }
    });
  }

  /** Resolves once no question is up or waits for its turn. */
  free(): Promise<void> {
    return this.#lock.idle();
  }

  async close(): Promise<void> {
    await this.free();
    this.#display.close?.();
  }
}
