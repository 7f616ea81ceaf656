import type { Emit, LoopEvent } from "./events.js";

export interface Relayed extends Emit {
  /** Resolves when the reader has taken every event emitted so far. */
  delivered(): Promise<void>;
}

/** Yields what `work` emits while it runs, then returns its result. Deltas that pile up between two reads are joined. */
export async function* relay<Result>(work: (emit: Relayed) => Promise<Result>): AsyncGenerator<LoopEvent, Result> {
  let queue: (LoopEvent | (() => void))[] = [];
  let wake: (() => void) | undefined;
  let settled = false;
  const enqueue = (item: LoopEvent | (() => void)): void => {
    queue.push(item);
    wake?.();
  };
  const emit = (event: LoopEvent): void => {
    const last = queue.at(-1);
    if (event.type === "delta" && typeof last === "object" && last.type === "delta" && last.kind === event.kind)
      last.text += event.text;
    else enqueue(event);
  };
  emit.delivered = (): Promise<void> => new Promise(enqueue);
  const onSettled = (): void =>
    enqueue(() => {
      settled = true;
    });
  const result = work(emit);
  result.then(onSettled, onSettled);

  while (!settled) {
    if (queue.length === 0) {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
    const ready = queue;
    queue = [];
    for (const item of ready) {
      if (typeof item === "function") item();
      else yield item;
    }
  }
  return result;
}
