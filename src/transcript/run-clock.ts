import type { RunRecord } from "./run-records.js";

/** The time during which a process hosted a run, going by its records. */
export class RunClock {
  ms = 0;
  #lastAt: number;

  constructor(startedAt: number) {
    this.#lastAt = startedAt;
  }

  apply({ type, at }: RunRecord): void {
    // `approve` and `undo` write these days after a run has stopped. In a hosted run, the next record counts the time.
    if (type === "answer" || type === "workspace") return;
    if (type !== "resume") this.ms = this.msAt(at);
    this.#lastAt = Math.max(this.#lastAt, at);
  }

  /** What it shows at `now`, if a process still hosts the run. */
  msAt(now: number): number {
    return this.ms + Math.max(0, now - this.#lastAt);
  }
}
