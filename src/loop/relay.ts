import type { Emit, LoopEvent } from "./events.js";

/** Yields what `work` emits while it runs, then returns its result. Deltas that pile up between two reads are joined. */
export async function* relay<Result>(work: (emit: Emit) => Promise<Result>): AsyncGenerator<LoopEvent, Result> {
  let events: LoopEvent[] = [];
  let wake: (() => void) | undefined;
  let settled = false;
  const result = work((event) => {
    const last = events.at(-1);
    if (event.type === "delta" && last?.type === "delta" && last.kind === event.kind) last.text += event.text;
    else events.push(event);
    wake?.();
  });
  const onSettled = (): void => {
    settled = true;
    wake?.();
  };
  result.then(onSettled, onSettled);

  while (!settled || events.length > 0) {
    if (events.length === 0) {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
    const ready = events;
    events = [];
    for (const event of ready) yield event;
  }
  return result;
}
