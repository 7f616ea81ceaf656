/** Lets up to `limit` holders in at once, and the rest in order of arrival. */
export class Lock {
  readonly #limit: number;
  readonly #waiting = new Set<() => void>();
  #held = 0;

  constructor(limit = 1) {
    this.#limit = limit;
  }

  get isIdle(): boolean {
    return this.#held === 0;
  }

  /** Calls `grant` when there is room, which may be at once. Returns what gives up the place, or the wait for it. */
  acquire(grant: () => void): () => void {
    if (this.#held < this.#limit) {
      this.#held++;
      grant();
    } else this.#waiting.add(grant);
    return () => {
      if (this.#waiting.delete(grant)) return;
      const [next] = this.#waiting;
      if (next && this.#waiting.delete(next)) next();
      else this.#held--;
    };
  }

  /** Waits for a place, and gives what frees it. Rejects if `signal` is aborted first. */
  async hold(signal?: AbortSignal): Promise<() => void> {
    signal?.throwIfAborted();
    let release = (): void => undefined;
    await new Promise<void>((resolve, reject) => {
      const leave = (): void => {
        release();
        reject(signal?.reason);
      };
      signal?.addEventListener("abort", leave, { once: true });
      release = this.acquire(() => {
        signal?.removeEventListener("abort", leave);
        resolve();
      });
    });
    return release;
  }

  async run<Result>(job: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const release = await this.hold(signal);
    try {
      return await job();
    } finally {
      release();
    }
  }

  /** Resolves once nobody holds it or waits. */
  async idle(): Promise<void> {
    while (!this.isIdle) (await this.hold())();
  }
}
