/** A request reaches the server a little after its permit, so the minute is made a little longer. */
const WINDOW_MS = 61_000;

/** One request's share of the minute. `tokens` is an estimate until the reply corrects it. */
export interface MinuteUse {
  readonly at: number;
  tokens: number;
}

/** The user's own caps on any one minute of a run. */
export class MinuteCaps {
  readonly #maxRequests: number;
  readonly maxTokens: number;
  #uses: MinuteUse[] = [];

  constructor(maxRequests = Number.POSITIVE_INFINITY, maxTokens = Number.POSITIVE_INFINITY) {
    this.#maxRequests = maxRequests;
    this.maxTokens = maxTokens;
  }

  /** How long until a request of `tokens` fits. */
  delay(tokens: number, now: number): number {
    this.#uses = this.#uses.filter(({ at }) => at + WINDOW_MS > now);
    let [requests, total] = [1, tokens];
    const mustExpire = this.#uses.findLast(
      (use) => ++requests > this.#maxRequests || (total += use.tokens) > this.maxTokens,
    );
    return mustExpire ? mustExpire.at + WINDOW_MS - now : 0;
  }

  take(tokens: number, now: number): MinuteUse {
    const use = { at: now, tokens };
    if (Number.isFinite(this.#maxRequests) || Number.isFinite(this.maxTokens)) this.#uses.push(use);
    return use;
  }
}
