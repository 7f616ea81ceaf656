import { Refusal } from "./refusal.js";
import type { RateLimit } from "./types.js";

const MINUTE = 60_000;

/** Starts full and refills steadily. A charge may overdraw it. */
class Bucket {
  readonly perMinute: number;
  #level: number;
  #measuredAt = 0;

  constructor(perMinute: number) {
    this.perMinute = perMinute;
    this.#level = perMinute;
  }

  level(now: number): number {
    return Math.min(this.perMinute, this.#level + (Math.max(0, now - this.#measuredAt) * this.perMinute) / MINUTE);
  }

  /** More than the bucket can hold waits only for a full one, or it would never be served. */
  msUntil(amount: number, now: number): number {
    return (Math.max(0, Math.min(amount, this.perMinute) - this.level(now)) * MINUTE) / this.perMinute;
  }

  charge(amount: number, now: number): void {
    this.#level = this.level(now) - amount;
    this.#measuredAt = now;
  }
}

type Resource = "requests" | "input-tokens" | "output-tokens";

/** The rate limits of one model. */
export class RateLimiter {
  readonly #buckets = new Map<Resource, Bucket>();

  constructor({ requestsPerMinute, inputTokensPerMinute, outputTokensPerMinute }: RateLimit) {
    if (requestsPerMinute) this.#buckets.set("requests", new Bucket(requestsPerMinute));
    if (inputTokensPerMinute) this.#buckets.set("input-tokens", new Bucket(inputTokensPerMinute));
    if (outputTokensPerMinute) this.#buckets.set("output-tokens", new Bucket(outputTokensPerMinute));
  }

  /** Charges a request, or throws its 429. Output is charged as it is sent, so here it only must not be used up. */
  admit(inputTokens: number, now: number): void {
    const needs = { requests: 1, "input-tokens": inputTokens, "output-tokens": 1 };
    const waits = [...this.#buckets].map(([name, bucket]) => ({ name, bucket, ms: bucket.msUntil(needs[name], now) }));
    const longest = waits.sort((a, b) => b.ms - a.ms)[0];
    if (longest && longest.ms > 0) {
      throw new Refusal({
        status: 429,
        message: `This request would exceed your rate limit of ${longest.bucket.perMinute} ${longest.name.replace("-", " ")} per minute`,
        headers: { ...this.headers(now), "retry-after": String(Math.ceil(longest.ms / 1000)) },
      });
    }
    this.#buckets.get("requests")?.charge(1, now);
    this.#buckets.get("input-tokens")?.charge(inputTokens, now);
  }

  chargeOutput(tokens: number, now: number): void {
    this.#buckets.get("output-tokens")?.charge(tokens, now);
  }

  headers(now: number): Record<string, string> {
    const headers: Record<string, string> = {};
    const describe = (name: string, bucket: Bucket): void => {
      const prefix = `anthropic-ratelimit-${name}`;
      headers[`${prefix}-limit`] = String(bucket.perMinute);
      headers[`${prefix}-remaining`] = String(Math.max(0, Math.floor(bucket.level(now))));
      headers[`${prefix}-reset`] = new Date(now + bucket.msUntil(Infinity, now)).toISOString();
    };
    let tightest: Bucket | undefined;
    for (const [name, bucket] of this.#buckets) {
      describe(name, bucket);
      if (name !== "requests" && bucket.level(now) < (tightest?.level(now) ?? Infinity)) tightest = bucket;
    }
    if (tightest) describe("tokens", tightest);
    return headers;
  }
}
