import { createContext, Script } from "node:vm";
import { unlessAborted } from "./abort.js";

const callWork = new Script("work()");
let sandbox: { work?: () => unknown } | undefined;

export class TimeLimitError extends Error {
  constructor(timeoutMs: number) {
    super(`It did not finish within ${timeoutMs / 1000} s.`);
  }
}

/** Calls `work`, and stops it if it holds the thread for too long. No timer could: only node:vm interrupts running code. */
export function callWithin<T>(timeoutMs: number, work: () => T): T {
  sandbox ??= createContext({});
  sandbox.work = work;
  try {
    return callWork.runInContext(sandbox, { timeout: timerMs(timeoutMs) }) as T;
  } catch (error) {
    // The error belongs to the other context, so it is no instance of this one's Error.
    const timedOut = (error as { code?: unknown } | null)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw timedOut ? new TimeLimitError(timeoutMs) : error;
  } finally {
    sandbox.work = undefined;
  }
}

/** Waits for `work` until the time is up or `signal` aborts, whether or not it heeds the signal that it is given. */
export async function awaitWithin<T>(
  timeoutMs: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const passOn = (): void => stop.abort(signal.reason);
  signal.addEventListener("abort", passOn);
  const timer = setTimeout(() => stop.abort(new TimeLimitError(timeoutMs)), timerMs(timeoutMs));
  try {
    return await unlessAborted(work(stop.signal), stop.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", passOn);
  }
}

/** What `event` gives, or why that is no longer waited for. */
export async function waitFor<Value>(
  event: Promise<Value>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Value | "timeout" | "stopped"> {
  if (signal?.aborted) return "stopped";
  return new Promise((resolve) => {
    const settle = (outcome: Value | "timeout" | "stopped"): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      resolve(outcome);
    };
    const onAbort = (): void => settle("stopped");
    // After the thread has been busy, timers fire before waiting input is read, so that gets one more turn.
    const timer = setTimeout(() => setImmediate(settle, "timeout"), timerMs(timeoutMs));
    signal?.addEventListener("abort", onAbort);
    void event.then(settle);
  });
}

function timerMs(timeoutMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeoutMs)), 2 ** 31 - 1);
}
