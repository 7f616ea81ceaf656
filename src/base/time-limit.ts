import { createContext, Script } from "node:vm";
import { unlessAborted } from "./abort.js";

const TICK_MS = 100;
/** A tick that is later than this, with no CPU time to show for it, means that the process was not running. */
const MAX_LATENESS_MS = 100;
const MAX_TRIES = 3;

let lastTick: { at: number; cpuMs: number } | undefined;
let stoppedTotalMs = 0;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** How long the process has been stopped, swapped out or starved in all, since this thread first asked. */
function stoppedMs(isTick = false): number {
  const at = process.uptime() * 1000;
  if (!lastTick) setInterval(stoppedMs, TICK_MS, true).unref();
  else if (!isTick && at - lastTick.at < TICK_MS) return stoppedTotalMs;
  const tick = { at, cpuMs: cpuMs() };
  const lateMs = lastTick ? at - lastTick.at - TICK_MS - (tick.cpuMs - lastTick.cpuMs) : 0;
  if (lateMs > MAX_LATENESS_MS) stoppedTotalMs += lateMs;
  lastTick = tick;
  return stoppedTotalMs;
}

/** As `performance.now()`, but it stands still while the process does not run. Every time limit goes by this clock. */
export function awakeNow(): number {
  return performance.now() - stoppedMs();
}

export interface TimeLimit {
  clear(): void;
}

/** As `setTimeout`, by the clock of `awakeNow`. */
export function startLimit(timeoutMs: number, onLate: () => void): TimeLimit {
  let timer: NodeJS.Timeout;
  function arm(ms: number): void {
    const [dueAt, stoppedBefore] = [performance.now() + ms, stoppedMs()];
    timer = setTimeout(() => {
      const owedMs = stoppedMs() - stoppedBefore - Math.max(0, performance.now() - dueAt);
      if (owedMs > 0) arm(owedMs);
      else onLate();
    }, timerMs(ms));
  }
  arm(timeoutMs);
  return { clear: () => clearTimeout(timer) };
}

/** As `AbortSignal.timeout`, for work that heeds its signal. */
export async function withTimeLimit<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const limit = startLimit(timeoutMs, () => stop.abort(new TimeLimitError(timeoutMs)));
  try {
    return await work(stop.signal);
  } finally {
    limit.clear();
  }
}

const callWork = new Script("work()");
let sandbox: { work?: () => unknown } | undefined;

export class TimeLimitError extends Error {
  constructor(timeoutMs: number) {
    super(`It did not finish within ${timeoutMs / 1000} s.`);
  }
}

/**
 * Calls `work`, and stops it if it holds the thread for too long. No timer could: only node:vm interrupts running code.
 * That goes by the wall clock, so work that was stopped without having had the CPU is called again.
 */
export function callWithin<T>(timeoutMs: number, work: () => T): T {
  sandbox ??= createContext({});
  const cpuBefore = cpuMs();
  for (let tries = 1; ; tries++) {
    sandbox.work = work;
    try {
      return callWork.runInContext(sandbox, { timeout: timerMs(timeoutMs) }) as T;
    } catch (error) {
      // The error belongs to the other context, so it is no instance of this one's Error.
      if ((error as { code?: unknown } | null)?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      if (tries === MAX_TRIES || cpuMs() - cpuBefore >= timeoutMs / 2) throw new TimeLimitError(timeoutMs);
    } finally {
      sandbox.work = undefined;
    }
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
  const limit = startLimit(timeoutMs, () => stop.abort(new TimeLimitError(timeoutMs)));
  try {
    return await unlessAborted(work(stop.signal), stop.signal);
  } finally {
    limit.clear();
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
      limit.clear();
      signal?.removeEventListener("abort", onAbort);
      resolve(outcome);
    };
    const onAbort = (): void => settle("stopped");
    // After the thread has been busy, timers fire before waiting input is read, so that gets one more turn.
    const limit = startLimit(timeoutMs, () => setImmediate(settle, "timeout"));
    signal?.addEventListener("abort", onAbort);
    void event.then(settle);
  });
}

function timerMs(timeoutMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeoutMs)), 2 ** 31 - 1);
}

/** The time that a variable gives, if it gives one. */
export function millisecondsIn(text: string | undefined): number | undefined {
  return Number(text) >= 1 ? timerMs(Number(text)) : undefined;
}
