import { awakeNow } from "../../base/time-limit.js";

const PINGS_ONLY_FACTOR = 10;
const TICK_MS = 100;

const watches = new Set<StallWatch>();
let ticker: NodeJS.Timeout | undefined;

function checkAll(): void {
  const now = awakeNow();
  for (const watch of watches) watch.check(now);
}

/** Asked of a silent request: how much longer it may wait. */
export type Patience = (stallMs: number) => Promise<number>;

/** Notices a request that has gone quiet. One timer serves a whole thread. */
export class StallWatch {
  readonly #stallMs: number;
  readonly #onStall: (message: string) => void;
  readonly #patience: Patience | undefined;
  #lastBytes = awakeNow();
  #lastProgress = this.#lastBytes;
  #sparedUntil = 0;

  constructor(stallMs: number, onStall: (message: string) => void, patience?: Patience) {
    this.#patience = patience;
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
    if (now < this.#sparedUntil || !this.#silence(now)) return;
    this.#sparedUntil = Number.POSITIVE_INFINITY;
    void this.#judge();
  }

  async #judge(): Promise<void> {
    const moreMs = (await this.#patience?.(this.#stallMs).catch(() => 0)) ?? 0;
    const now = awakeNow();
    this.#sparedUntil = now + moreMs;
    // The answer may have come from another thread, and the response meanwhile.
    const silence = this.#silence(now);
    if (silence && moreMs === 0 && watches.has(this)) this.#onStall(silence);
  }

  #silence(now: number): string | undefined {
    const seconds = this.#stallMs / 1000;
    if (now - this.#lastBytes > this.#stallMs) return `The server sent nothing for ${seconds} s (--stall-timeout).`;
    if (now - this.#lastProgress <= this.#stallMs * PINGS_ONLY_FACTOR) return undefined;
    return `The server sent only pings for ${seconds * PINGS_ONLY_FACTOR} s.`;
  }

  stop(): void {
    watches.delete(this);
    if (watches.size > 0) return;
    clearInterval(ticker);
    ticker = undefined;
  }
}
