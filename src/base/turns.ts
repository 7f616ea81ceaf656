/** Lets a fixed number of jobs run at once, and the rest in order of arrival. */
export class Turns {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(limit: number) {
    this.#free = limit;
  }

  /** Rejects without running `job` if `signal` is aborted before its turn. */
  async take<Result>(signal: AbortSignal, job: () => Promise<Result>): Promise<Result> {
    const giveBack = await this.hold(signal);
    try {
      return await job();
    } finally {
      giveBack();
    }
  }

  /** Waits for a turn, and gives what ends it. */
  async hold(signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#wait(signal);
    return () => {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    };
  }

  #wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(leave);
        signal.removeEventListener("abort", leave);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      this.#waiting.add(leave);
      signal.addEventListener("abort", leave);
    });
  }
}
