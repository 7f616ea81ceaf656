import type { RunRecord, RunRecordOf } from "../transcript/run-records.js";
import { promptTokens, totalTokens } from "../transcript/usage.js";
import type { Mark, PaidRequest, Activity } from "./protocol.js";

/** Less than this between two clocks is rounding and scheduling, not a wait. */
const MIN_HOLD_MS = 25;

export interface Delivery {
  /** The number of the record that sent it. */
  n: number;
  key: string;
  text: string;
  attempt: number;
}

/** How one agent spent its time and what it was sent, from the records of `run.jsonl` about it. */
export class Track {
  readonly marks: Mark[] = [];
  readonly requests: PaidRequest[] = [];
  readonly messages: Delivery[] = [];
  /** The number of the last record that changed its row. */
  changedBy = 0;
  /** Those of this attempt, until its end gives the exact count. */
  turns = 0;
  #model: string | undefined;
  /** Since when it has held its slot, and what its own clock would read by then had nothing held it up. */
  #slotSince: number | undefined;
  #clockMs = 0;
  #attempt = 1;

  get isQueued(): boolean {
    return this.marks.at(-1)?.[1] === "queued";
  }

  enter(time: number, activity: Activity | null): void {
    if (this.marks.at(-1)?.[0] === time) this.marks.pop();
    if ((this.marks.at(-1)?.[1] ?? null) !== activity) this.marks.push([time, activity]);
  }

  /** It holds no slot from now on. */
  rest(time: number, activity: Activity | null): void {
    this.#clockMs += time - (this.#slotSince ?? time);
    this.#slotSince = undefined;
    this.enter(time, activity);
  }

  apply(record: RunRecord, time: number): void {
    this.changedBy = Math.max(this.changedBy, record.n);
    switch (record.type) {
      case "status":
        this.#model = record.model;
        if (record.status === "waiting") return this.rest(time, "waiting");
        this.#slotSince = time;
        return this.enter(time, "tool");
      case "permit":
        return this.#permit(record, time);
      case "settle":
        return this.#settle(record, time);
      case "bound":
        return this.enter(time, "waiting");
      case "message":
        return this.#deliver(record, record.text);
      case "continue":
        if (record.redo) [this.turns, this.#attempt] = [0, this.#attempt + 1];
        if (record.message) this.#deliver(record, record.message);
        this.#clockMs = 0;
        return this.enter(time, "queued");
      case "agent_end":
        // A resume records as paused those that a kill cut off, and they are in its queue all the same.
        if (record.outcome.status !== "paused" || !this.isQueued) this.rest(time, null);
        this.#clockMs = record.runningMs;
        this.turns = record.outcome.turns;
        return;
      default:
        return;
    }
  }

  #deliver({ n, key }: RunRecordOf<"message" | "continue">, text: string): void {
    this.messages.push({ n, key, text, attempt: this.#attempt });
  }

  /** An agent's own clock stops while a rate limit or the budget holds its request, which shows how long that was. */
  #permit({ runningMs }: RunRecordOf<"permit">, time: number): void {
    const heldMs = this.#clockMs + time - (this.#slotSince ?? time) - runningMs;
    const last = this.marks.at(-1);
    if (heldMs >= MIN_HOLD_MS && last?.[1] === "tool") this.enter(Math.max(last[0], time - heldMs), "waiting");
    this.#clockMs = runningMs;
    this.#slotSince = time;
    this.enter(time, "model");
  }

  #settle({ usage, usd, model, durationMs }: RunRecordOf<"settle">, time: number): void {
    const wasRefused = durationMs === 0 && totalTokens(usage) === 0;
    // After a refusal comes the pause before a retry.
    if (this.#slotSince !== undefined) this.enter(time, wasRefused ? "waiting" : "tool");
    if (wasRefused) return;
    const isTurn = model === this.#model;
    if (isTurn && this.#slotSince !== undefined) this.turns++;
    this.requests.push([time, usd ?? 0, promptTokens(usage), usage.cache_read_input_tokens, isTurn]);
  }
}
