import { getOrAdd } from "../../base/lists.js";
import type { RateLimit } from "../../model/faults.js";
import type { Connection } from "../../model/provider.js";

const MINUTE_MS = 60_000;
/** A try at a higher limit costs everyone a cooldown if it fails, so tries are this many cooldowns apart at least. */
const COOLDOWNS_BETWEEN_TRIES = 10;

/** A request in flight, as the limiter knows it. */
export interface Flight {
  readonly episode: number;
  readonly timesFull: number;
}

/** What the API has shown of an account's limits for one model. Every run and thread in the process shares it. */
export class RateLimiter {
  static readonly #all = new Map<string, RateLimiter>();

  static for({ baseURL, apiKey }: Connection, model: string): RateLimiter {
    const key = `${baseURL} ${apiKey} ${model}`;
    return getOrAdd(RateLimiter.#all, key, () => new RateLimiter());
  }

  /** Called when a request may have become possible. */
  readonly watchers = new Set<() => void>();
  readonly #now: () => number;
  readonly #buckets = new Map<RateLimit["unit"], { limit: number; level: number; at: number }>();
  #inFlight = 0;
  #mostInFlight = Number.POSITIVE_INFINITY;
  /** How often the limit has been reached. One that is not being reached has no reason to grow. */
  #timesFull = 0;
  /** Goes up with the first 429 of each burst. The rest of the burst tells how many requests were turned away. */
  #episode = 0;
  #inFlightAtEpisode = 0;
  #episodesInARow = 0;
  #cooldownUntil = 0;
  /** Up to here the limit grows with every success; beyond, by a tenth a round, and not before `#holdUntil`. */
  #quickUpTo = 0;
  #holdUntil = 0;
  #holdMs = 0;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  get cooldownMs(): number {
    return this.#cooldownUntil - this.#now();
  }

  /** How long a request must wait; `Infinity` means until another has ended. */
  delay(inputTokens: number, headroom: number): number {
    const now = this.#now();
    let delay = this.#cooldownUntil - now;
    for (const [unit, { limit, level, at }] of this.#buckets) {
      const wanted = Math.min(limit, limit * headroom + (unit === "input-tokens" ? inputTokens : 1));
      delay = Math.max(delay, at + ((wanted - level) * MINUTE_MS) / limit - now);
    }
    if (delay > 0) return delay;
    return this.#inFlight < Math.floor(this.#mostInFlight) ? 0 : Number.POSITIVE_INFINITY;
  }

  begin(inputTokens: number): Flight {
    const now = this.#now();
    for (const [unit, bucket] of this.#buckets) {
      const refilled = Math.min(bucket.limit, bucket.level + ((now - bucket.at) * bucket.limit) / MINUTE_MS);
      bucket.level = refilled - { requests: 1, "input-tokens": inputTokens, "output-tokens": 0 }[unit];
      bucket.at = now;
    }
    const flight = { episode: this.#episode, timesFull: this.#timesFull };
    if (++this.#inFlight >= Math.floor(this.#mostInFlight)) this.#timesFull++;
    return flight;
  }

  observe(limits: readonly RateLimit[]): void {
    for (const { unit, limit, remaining } of limits)
      this.#buckets.set(unit, { limit, level: remaining, at: this.#now() });
  }

  /** `retryAfterMs` is what a fault asked for, if it did. */
  end(flight: Flight, how: "succeeded" | "limited" | "failed", retryAfterMs?: number): void {
    if (how === "succeeded") this.#grow(flight);
    if (how === "limited") this.#shrink(flight, retryAfterMs);
    else if (retryAfterMs) this.#coolDown(retryAfterMs);
    this.#inFlight--;
    for (const watcher of this.watchers) watcher();
  }

  #coolDown(ms: number): void {
    // The jitter keeps processes that share a key from coming back in step.
    this.#cooldownUntil = Math.max(this.#cooldownUntil, this.#now() + ms * (1 + Math.random() * 0.05));
  }

  #grow(flight: Flight): void {
    this.#episodesInARow = 0;
    if (this.#mostInFlight < this.#quickUpTo) this.#mostInFlight++;
    else if (this.#now() >= this.#holdUntil && this.#timesFull > flight.timesFull) {
      this.#mostInFlight += Math.max(0.1, 1 / this.#mostInFlight);
    }
  }

  #shrink(flight: Flight, retryAfterMs: number | undefined): void {
    const opensEpisode = flight.episode === this.#episode;
    if (opensEpisode) this.#episodesInARow++;
    const cooldownMs = retryAfterMs ?? Math.min(30_000, 500 * 2 ** this.#episodesInARow);
    if (opensEpisode) {
      const now = this.#now();
      const soonAgain = now < this.#holdUntil + this.#holdMs;
      this.#holdMs = Math.min(
        MINUTE_MS,
        Math.max(cooldownMs * COOLDOWNS_BETWEEN_TRIES, soonAgain ? this.#holdMs * 2 : 0),
      );
      this.#holdUntil = now + this.#holdMs;
      this.#episode++;
      this.#mostInFlight = this.#inFlight;
      if (this.#episodesInARow === 1) this.#inFlightAtEpisode = this.#inFlight;
    }
    // What is left is the number that the server took. If it took none, that says nothing of how many it can take.
    this.#quickUpTo = this.#mostInFlight <= 1 ? this.#inFlightAtEpisode / 2 : 0;
    this.#mostInFlight = Math.max(1, this.#mostInFlight - 1);
    this.#coolDown(cooldownMs);
  }
}
