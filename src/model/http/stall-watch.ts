import { awakeNow } from "../../base/time-limit.js";

const PINGS_ONLY_FACTOR = 10;
const TICK_MS = 100;

const watches = new Set<StallWatch>();
let ticker: NodeJS.Timeout | undefined;

function checkAll(): void {
  const now = awakeNow();
  for (const watch of watches) watch.check(now);
}

/** Notices a request that has gone quiet. One timer serves a whole thread. */
export class StallWatch {
  readonly #stallMs: number;
  readonly #onStall: (message: string) => void;
  #lastBytes = awakeNow();
  #lastProgress = this.#lastBytes;

  constructor(stallMs: number, onStall: (message: string) => void) {
    this.#stallMs = stallMs;
    this.#onStall = onStall;
    watches.add(this);
    // Checking after the poll for input spares a request whose bytes arrived while the thread was busy.
    ticker ??= setInterval(() => setImmediate(checkAll), TICK_MS).unref();
  }

  /** Bytes arrived; `progress` if they were more than a ping. */
  heard(progress: boolean): void {
    this.#lastBytes = awakeNow();
    if (progress) this.#lastProgress = this.#lastBytes;
  }

  check(now: number): void {
    const seconds = this.#stallMs / 1000;
    if (now - this.#lastBytes > this.#stallMs) this.#onStall(`The server sent nothing for ${seconds} s.`);
    else if (now - this.#lastProgress > this.#stallMs * PINGS_ONLY_FACTOR) {
      this.#onStall(`The server sent only pings for ${seconds * PINGS_ONLY_FACTOR} s.`);
    }
  }

  stop(): void {
    watches.delete(this);
    if (watches.size > 0) return;
    clearInterval(ticker);
    ticker = undefined;
  }
}
