/** Runs `work` until it ends, `signal` aborts or the time is up. Its own signal is aborted afterwards in every case. */
export async function withDeadline<Result>(
  { ms, late, signal }: { ms: number; late: string; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const over = new AbortController();
  let stop: (reason: unknown) => void = () => {};
  const stopped = new Promise<never>((_resolve, reject) => {
    stop = reject;
  });
  const onAbort = (): void => stop(signal.reason);
  const timer = setTimeout(() => stop(new Error(`${late} within ${ms / 1000} s.`)), ms);
  signal.addEventListener("abort", onAbort);
  try {
    return await Promise.race([work(over.signal), stopped]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    over.abort();
  }
}
