import { awakeNow } from "../../base/time-limit.js";

/** A response that begins within this share of a long wait shows that the server has room for more. */
const PROMPT_SHARE = 0.25;

/** A request that has been sent to a server. */
export interface Place {
  /** How many requests had ended when it was sent. Those of one round may reach the server in any order. */
  readonly round: number;
  readonly sentAt: number;
  /** How many responses had begun and ended by then. */
  readonly servedBefore: number;
  hasBegun: boolean;
}

/**
 * A small server answers a few requests at a time, and keeps the rest waiting in silence. This tells such a wait from a
 * stall, and finds how many requests the server gets through before the last has had a long wait.
 */
export class ServerQueue {
  readonly #longWaitMs: number;
  readonly #now: () => number;
  #limit = Number.POSITIVE_INFINITY;
  #inFlight = 0;
  #ended = 0;
  #begun = 0;
  #served = 0;
  #newestBegun = 0;
  #lastReplyAt = Number.NEGATIVE_INFINITY;

  constructor(longWaitMs: number, now: () => number = awakeNow) {
    this.#longWaitMs = longWaitMs;
    this.#now = now;
  }

  /** The most requests to send at once, as far as it is known. */
  get limit(): number {
    return this.#limit;
  }

  /** `slots` is how many the server says that it answers at once. */
  hasRoom(slots = Number.POSITIVE_INFINITY): boolean {
    return this.#inFlight < Math.min(slots, this.#limit);
  }

  enter(): Place {
    this.#inFlight++;
    return { round: this.#ended, sentAt: this.#now(), servedBefore: this.#served, hasBegun: false };
  }

  begin(place: Place): void {
    if (place.hasBegun) return;
    const waits = (this.#now() - place.sentAt) / this.#longWaitMs;
    const ahead = this.#isPassedOver(place) ? 0 : this.#begun - place.servedBefore;
    if (waits > 1 && ahead > 0) this.#limit = Math.min(this.#limit, Math.ceil(ahead / waits));
    else if (waits < PROMPT_SHARE && this.#inFlight >= this.#limit) this.#limit++;
    place.hasBegun = true;
    this.#begun++;
    this.#newestBegun = Math.max(this.#newestBegun, place.round);
  }

  leave(place: Place, hasReply: boolean): void {
    this.#inFlight--;
    this.#ended++;
    if (place.hasBegun) this.#served++;
    if (hasReply) this.#lastReplyAt = this.#now();
  }

  /** How much longer a silent request may wait: its time counts from the server's last work on those ahead of it. */
  patience(place: Place, stallMs: number): number {
    if (place.hasBegun || this.#isPassedOver(place)) return 0;
    const idleMs = this.#begun > this.#served ? 0 : this.#now() - this.#lastReplyAt;
    return Math.max(0, stallMs - idleMs);
  }

  /** A request that was sent later is being answered, so this one is in no queue. */
  #isPassedOver({ round }: Place): boolean {
    return this.#newestBegun > round;
  }
}
