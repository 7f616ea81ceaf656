// The libraries spend more on an event than brood does on many, so a run of deltas is handed to them as one.
import { createParser } from "eventsource-parser";
import { isRecord } from "../../base/records.js";
import { parseJson } from "../../transcript/jsonl.js";

/** A few words, where they stand in their event. Deltas with the same `of` continue one another. */
export interface Delta {
  of: string;
  holder: Record<string, unknown>;
  field: string;
}

export interface EventShapes {
  /** Nothing unless the event says no more than a later one of its kind would say again. */
  deltaIn(event: Record<string, unknown>): Delta | undefined;
  /** Whether the event ends a reply. Its stream may stay open. */
  isLast(event: Record<string, unknown>): boolean;
}

export class EventJoiner {
  readonly #shapes: EventShapes;
  readonly #parser = createParser({ onEvent: ({ data }) => this.#add(data) });
  #ready = "";
  #held: { event: object; delta: Delta; words: string } | undefined;
  #count = 0;
  hasEnded = false;

  constructor(shapes: EventShapes) {
    this.#shapes = shapes;
  }

  /** Whether the text held an event that is no ping. */
  feed(text: string): boolean {
    const before = this.#count;
    this.#parser.feed(text);
    return this.#count > before;
  }

  /** The events so far, as text. Without `all`, deltas that more may join are kept back. */
  take(all: boolean): string {
    if (all) this.#release();
    const ready = this.#ready;
    this.#ready = "";
    return ready;
  }

  #add(data: string): void {
    const event = parseJson(data);
    // Gateways keep a stream alive with data that is no event. What should have been one is for the library to refuse.
    if (!data.startsWith("{") || (isRecord(event) && ["ping", "keepalive"].includes(event.type as string))) return;
    this.#count++;
    const delta = isRecord(event) ? this.#shapes.deltaIn(event) : undefined;
    if (delta?.of !== this.#held?.delta.of) this.#release();
    if (delta)
      this.#held = {
        event: event as object,
        delta,
        words: (this.#held?.words ?? "") + String(delta.holder[delta.field]),
      };
    else this.#ready += `data: ${data.replaceAll("\n", " ")}\n\n`;
    this.hasEnded ||= isRecord(event) && this.#shapes.isLast(event);
  }

  #release(): void {
    if (!this.#held) return;
    const { event, delta, words } = this.#held;
    delta.holder[delta.field] = words;
    this.#ready += `data: ${JSON.stringify(event)}\n\n`;
    this.#held = undefined;
  }
}
