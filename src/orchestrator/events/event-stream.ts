import { ROOT_ID } from "../../transcript/run-records.js";
import type { RunEvent } from "./events.js";

/** Enough for the opening events of the largest map. */
const MAX_UNREAD = 250_000;

/** Events for one reader. One that falls too far behind loses the oldest, and is told. */
export class EventStream implements AsyncIterableIterator<RunEvent> {
  readonly #onReturn: () => void;
  #events: RunEvent[] = [];
  #read = 0;
  #ending: { error: unknown } | "done" | undefined;
  #arrival: Promise<void> | undefined;
  #announceArrival: (() => void) | undefined;

  constructor(onReturn: () => void) {
    this.#onReturn = onReturn;
  }

  push(event: RunEvent): void {
    if (this.#events.push(event) - this.#read > MAX_UNREAD) {
      const message = `${MAX_UNREAD / 2} events were dropped, because they were not read in time. The run's folder holds everything.`;
      this.#events = [{ type: "warning", agentId: ROOT_ID, message }, ...this.#events.slice(-MAX_UNREAD / 2)];
      this.#read = 0;
    }
    this.#wake();
  }

  end(ending: { error: unknown } | "done"): void {
    this.#ending = ending;
    this.#wake();
  }

  async next(): Promise<IteratorResult<RunEvent>> {
    while (this.#read === this.#events.length && !this.#ending) {
      await (this.#arrival ??= new Promise((resolve) => {
        this.#announceArrival = resolve;
      }));
    }
    const value = this.#events[this.#read];
    if (!value) {
      if (typeof this.#ending === "object") throw this.#ending.error;
      return { done: true, value: undefined };
    }
    if (++this.#read * 2 >= this.#events.length) {
      this.#events = this.#events.slice(this.#read);
      this.#read = 0;
    }
    return { done: false, value };
  }

  /** Leaving a loop early stops the events, not the run. */
  async return(): Promise<IteratorResult<RunEvent>> {
    this.#onReturn();
    this.#events = [];
    this.#read = 0;
    this.end("done");
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #wake(): void {
    this.#announceArrival?.();
    this.#arrival = this.#announceArrival = undefined;
  }
}
