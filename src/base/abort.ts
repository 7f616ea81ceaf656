/** `work`, or a rejection once `signal` is aborted. `onLate` then hears of a result that still comes. */
export function unlessAborted<Result>(
  work: Promise<Result>,
  signal: AbortSignal,
  onLate?: () => void,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => {
      reject(signal.reason);
      work.then(onLate).catch(() => undefined);
    };
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
