import { costOf, type ModelInfo } from "../model/catalog.js";
import type { CachedPrefix } from "../transcript/conversation.js";
import type { CacheTtl } from "../transcript/usage.js";

/** A renewal asks for the least that a stream can hold. */
export const RENEWAL_OUTPUT_TOKENS = 1;

export interface Standing {
  model: Pick<ModelInfo, "id" | "price">;
  cache: Pick<CachedPrefix, "tokens" | "ttl" | "upkeepUsd">;
  /** Of the last reply, if the cache does not hold it yet. */
  replyTokens: number;
  /** Of the stand-in for the results, without which a request cannot go beyond the reply. */
  fillerTokens: number;
}

/**
 * How to keep a cache that is about to lapse, or nothing if it is cheaper to write it again.
 *
 * Nobody knows how long the wait will be. Renewals go on while all of them and the next turn together cost less than
 * that turn would from cold, so a wait that outlasts them costs less than twice what doing nothing would have. An hour
 * is bought once its extra cost is no more than the five-minute renewals so far, this one included.
 */
export function planRenewal({ model, cache, replyTokens, fillerTokens }: Standing): CacheTtl | undefined {
  const price = (
    read: number,
    written: number,
    more: { plain?: number; output?: number; ttl?: CacheTtl } = {},
  ): number => {
    const usage = {
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
      input_tokens: more.plain ?? 0,
      output_tokens: more.output ?? 0,
    };
    // With no price, no renewal can be shown to be cheaper.
    return costOf(model, usage, 0, more.ttl) ?? Number.NaN;
  };
  const output = RENEWAL_OUTPUT_TOKENS;
  const whole = cache.tokens + replyTokens;
  const room = price(0, whole) - cache.upkeepUsd;
  const short = price(cache.tokens, 0, { output }) + price(cache.tokens, replyTokens);
  const long = price(cache.tokens, replyTokens, { output, plain: fillerTokens, ttl: "1h" }) + price(whole, 0);

  const wantsHour = cache.ttl === "1h" || long - short <= cache.upkeepUsd + price(cache.tokens, 0, { output });
  if (wantsHour && long < room) return "1h";
  return cache.ttl === "5m" && short < room ? "5m" : undefined;
}
