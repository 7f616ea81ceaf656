// Apart from the schemas, so that the viewer's page can use these without zod.
import type { CacheTtl, Usage } from "./usage-schema.js";

export type { CacheTtl, Usage };

/** A cache entry lives this long from the start of the last request that used it. */
export const CACHE_MS: Record<CacheTtl, number> = { "5m": 300_000, "1h": 3_600_000 };

export function emptyUsage(): Usage {
  return { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
}

export function addUsage(total: Usage, more: Usage): void {
  total.input_tokens += more.input_tokens;
  total.output_tokens += more.output_tokens;
  total.cache_read_input_tokens += more.cache_read_input_tokens;
  total.cache_creation_input_tokens += more.cache_creation_input_tokens;
}

export function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
}

/** What the cache holds of a prompt once it has been sent. */
export function cachedTokens(usage: Usage): number {
  return usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
}

/** The share of input that was read from the cache. Null before any input. */
export function cacheShareOf(usage: Usage): number | null {
  const input = promptTokens(usage);
  return input > 0 ? usage.cache_read_input_tokens / input : null;
}

export function totalTokens(usage: Usage): number {
  return promptTokens(usage) + usage.output_tokens;
}

/** Tokens by what they tend to cost, for a model whose price is not known. */
export function weightedTokens(usage: Usage): number {
  return totalTokens(usage) - Math.floor(usage.cache_read_input_tokens * 0.9);
}

/** A sum with an unknown price in it is unknown. */
export function addUsd(total: number | null, more: number | null): number | null {
  return total === null || more === null ? null : total + more;
}

export function totalUsd(amounts: readonly (number | null)[]): number | null {
  return amounts.reduce(addUsd, 0);
}
