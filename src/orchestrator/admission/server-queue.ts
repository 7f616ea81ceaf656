import { awakeNow } from "../../base/time-limit.js";

/** A response that begins within this share of the stall timeout shows that the server has room for more. */
const PROMPT_SHARE = 0.25;

/** A request that has been sent to a server. */
export interface Place {
  /** How many requests had ended when it was sent. Those of one round may reach the server in any order. */
  readonly round: number;
  readonly sentAt: number;
  /** How many responses had begun and ended by then. */
  readonly servedBefore: number;
  hasBegun: boolean;
  /** How many responses began ahead of it within the stall timeout, if it was still waiting then. */
  takenInTime?: number;
}

/**
 * A small server answers a few requests at a time, and keeps the rest waiting in silence. This tells such a wait from a
 * stall, and finds how many requests the server gets through before the last would look stalled.
 */
export class ServerQueue {
  readonly #now: () => number;
  #limit = Number.POSITIVE_INFINITY;
  #promptMs = 0;
  #inFlight = 0;
  #ended = 0;
  #begun = 0;
  #served = 0;
  #newestBegun = 0;
  #lastReplyAt = Number.NEGATIVE_INFINITY;

  constructor(now: () => number = awakeNow) {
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
    place.hasBegun = true;
    this.#begun++;
    this.#newestBegun = Math.max(this.#newestBegun, place.round);
    // Only now is it sure that the request was waiting its turn, and was not lost.
    if (place.takenInTime !== undefined) this.#limit = Math.min(this.#limit, Math.max(1, place.takenInTime));
    else if (this.#inFlight >= this.#limit && this.#now() - place.sentAt < this.#promptMs) this.#limit++;
  }

  leave(place: Place, hasReply: boolean): void {
    this.#inFlight--;
    this.#ended++;
    if (place.hasBegun) this.#served++;
    if (hasReply) this.#lastReplyAt = this.#now();
  }

  /** How much longer a silent request may wait: its time counts from the server's last work on those ahead of it. */
  patience(place: Place, stallMs: number): number {
    const isPassedOver = this.#newestBegun > place.round;
    if (place.hasBegun || isPassedOver) return 0;
    const idleMs = this.#begun > this.#served ? 0 : this.#now() - this.#lastReplyAt;
    if (idleMs >= stallMs) return 0;
    place.takenInTime ??= this.#begun - place.servedBefore;
    this.#promptMs = stallMs * PROMPT_SHARE;
    return stallMs - idleMs;
  }
}
