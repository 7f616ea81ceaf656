/** A request reaches the server a little after its permit, so the minute is made a little longer. */
const WINDOW_MS = 61_000;

/** One request's share of the minute. `tokens` is an estimate until the reply corrects it. */
export interface MinuteUse {
  readonly at: number;
  tokens: number;
}

interface Caps {
  readonly maxRpm?: number;
  readonly maxTpm?: number;
}

/** The user's own caps on any one minute of a run. */
export class MinuteCaps {
  readonly #caps: Caps;
  #uses: MinuteUse[] = [];

  /** `caps` is read anew each time, as it may change. */
  constructor(caps: Caps) {
    this.#caps = caps;
  }

  /** How long until a request of `tokens` fits. */
  delay(tokens: number, now: number): number {
    const { maxRpm = Infinity, maxTpm = Infinity } = this.#caps;
    this.#uses = this.#uses.filter(({ at }) => at + WINDOW_MS > now);
    let [requests, total] = [1, tokens];
    const mustExpire = this.#uses.findLast((use) => ++requests > maxRpm || (total += use.tokens) > maxTpm);
    return mustExpire ? mustExpire.at + WINDOW_MS - now : 0;
  }

  take(tokens: number, now: number): MinuteUse {
    const use = { at: now, tokens };
    if (this.#caps.maxRpm || this.#caps.maxTpm) this.#uses.push(use);
    return use;
  }
}
