import type { Warn } from "../../transcript/jsonl.js";

/** What those who set a job up may count on. */
export interface Lifetime {
  /** Aborted when the job is stopped. */
  readonly signal: AbortSignal;
  /** Becomes an event; one that comes before the run has started, after `run_start`. */
  readonly warn: Warn;
  /** Has something undone when the job ends, last in first out. `refused` if it ends with a `UsageError`. */
  onEnd(cleanUp: (refused: boolean) => unknown): void;
}
