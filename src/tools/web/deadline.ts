import { awaitWithin, TimeLimitError } from "../../base/time-limit.js";

/** Runs `work` until it ends, `signal` aborts or the time is up. Its own signal is aborted afterwards in every case. */
export async function withDeadline<Result>(
  { ms, late, signal }: { ms: number; late: string; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const over = new AbortController();
  try {
    return await awaitWithin(ms, signal, () => work(over.signal));
  } catch (error) {
    throw error instanceof TimeLimitError ? new Error(`${late} within ${ms / 1000} s.`) : error;
  } finally {
    over.abort();
  }
}
