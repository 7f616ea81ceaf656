import { EXIT } from "./exit-codes.js";
import { stdout } from "./terminal/output.js";

const EXIT_CODES = { SIGINT: EXIT.interrupted, SIGTERM: EXIT.terminated, SIGHUP: EXIT.terminated } as const;
/** `npm start` passes on a Ctrl-C that the terminal has already sent here, so one key press can arrive twice. */
const ECHO_MS = 250;

/** Turns signals, and a reader that goes away, into an orderly stop. A second Ctrl-C does not wait for it. */
export class Interruption {
  /** Set once something has asked for a stop. */
  exitCode: number | undefined;
  readonly #controller = new AbortController();
  #stoppedAt = 0;

  constructor() {
    for (const [name, exitCode] of Object.entries(EXIT_CODES)) {
      process.on(name, () => {
        const isRepeat = this.signal.aborted && performance.now() - this.#stoppedAt > ECHO_MS;
        // A closing terminal hangs up more than once, which is nobody's wish to hurry.
        if (isRepeat && name !== "SIGHUP") process.exit(exitCode);
        this.#stop(exitCode);
      });
    }
    stdout.closed.addEventListener("abort", () => this.#stop(EXIT.closedPipe));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  #stop(exitCode: number): void {
    if (this.signal.aborted) return;
    this.exitCode = exitCode;
    this.#stoppedAt = performance.now();
    this.#controller.abort();
  }
}
