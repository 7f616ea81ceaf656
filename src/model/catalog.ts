import { type CacheTtl, promptTokens, type Usage } from "../transcript/usage.js";

/** Dollars for a million tokens. A cache write costs a multiple of input. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  /** The price of a whole request whose prompt is longer than `tokens`. */
  above?: { tokens: number; price: Price };
}

const CACHE_WRITE_FACTORS: Record<CacheTtl, number> = { "5m": 1.25, "1h": 2 };
export const USD_PER_SEARCH = 0.01;

/** What brood needs to know of a model. Plain data, so that it crosses threads. */
export interface ModelInfo {
  id: string;
  /** Tokens that an agent on this model may hold. */
  window: number;
  /** Its server cuts a prompt that is longer, where others refuse it. */
  cutsPrompts?: boolean;
  /** How many requests its server answers at once, if it says. */
  slots?: number;
  /** It is on a server of the user's own, which may be slow and whose window is the user's to set. */
  server?: "llama.cpp" | "Ollama";
  /** Its server leaves the tools out of the prompt, without a word. */
  dropsTools?: boolean;
  /** The model's own settings, where its server would not use them unasked. */
  sampling?: { temperature: number; top_p: number };
  maxOutputTokens: number;
  adaptiveThinking: boolean;
  takesEffort: boolean;
  /** The user's own figure, in place of the table's. */
  price?: Price;
}

const ALIASES = new Map([
  ["opus", "claude-opus-5-6"],
  ["sonnet", "claude-sonnet-5-6"],
  ["haiku", "claude-haiku-5-5"],
  ["fable", "claude-fable-5-2"],
]);
export const MODEL_ALIASES: readonly string[] = [...ALIASES.keys()];

function price(input: number, output: number, cacheRead: number, ...ids: string[]): [string, Price][] {
  return ids.map((id) => [`claude-${id}`, { input, output, cacheRead }]);
}

// The API does not give prices. Where a cache read's price is not confirmed, it is the usual tenth of input.
const PRICES = new Map<string, Price>([
  ...price(8, 40, 0.8, "fable-5-2"),
  ...price(10, 50, 0.25, "fable-5-1", "mythos-5-1"),
  ...price(10, 50, 1, "fable-5", "mythos-5"),
  ...price(4, 20, 0.2, "opus-5-6", "opus-5-5"),
  ...price(5, 25, 0.5, "opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"),
  ...price(2, 10, 0.1, "sonnet-5-6"),
  ...price(2, 10, 0.2, "sonnet-5-5", "sonnet-5"),
  ...price(3, 15, 0.3, "sonnet-4-6"),
  ...price(1, 5, 0.1, "haiku-4-5"),
  [
    "claude-haiku-5-5",
    {
      input: 0.1,
      output: 0.5,
      cacheRead: 0.01,
      above: { tokens: 100_000, price: { input: 0.5, output: 2.5, cacheRead: 0.05 } },
    },
  ],
]);

type Priced = Pick<ModelInfo, "id" | "price">;

function priceOf({ id, price: own }: Priced, inputTokens: number): Price | undefined {
  const base = own ?? PRICES.get(id) ?? PRICES.get(id.replace(/-\d{8}$/, ""));
  return base?.above && inputTokens > base.above.tokens ? base.above.price : base;
}

/** `own` holds the user's meanings for aliases. */
export function resolveModelName(name: string, own: Readonly<Record<string, string>> = {}): string {
  const meant = (ALIASES.has(name.toLowerCase()) && own[name.toLowerCase()]) || name;
  return ALIASES.get(meant.toLowerCase()) ?? meant;
}

export function isClaude(model: string): boolean {
  return model.startsWith("claude-");
}

export function hasPrice(model: Priced): boolean {
  return priceOf(model, 0) !== undefined;
}

/** `ttl` is the lifetime of what the request wrote to the cache. */
export function costOf(model: Priced, usage: Usage, searches = 0, ttl: CacheTtl = "5m"): number | null {
  const rates = priceOf(model, promptTokens(usage));
  if (!rates) return null;
  const input = usage.input_tokens + usage.cache_creation_input_tokens * CACHE_WRITE_FACTORS[ttl];
  const tokens =
    input * rates.input + usage.cache_read_input_tokens * rates.cacheRead + usage.output_tokens * rates.output;
  return tokens / 1e6 + searches * USD_PER_SEARCH;
}

/** What a request cost less than it would have with no cache. It is negative if it mostly wrote. */
export function savingOf(model: Priced, usage: Usage): number | null {
  const rates = priceOf(model, promptTokens(usage));
  if (!rates) return null;
  const premium = usage.cache_creation_input_tokens * rates.input * (CACHE_WRITE_FACTORS["5m"] - 1);
  return (usage.cache_read_input_tokens * (rates.input - rates.cacheRead) - premium) / 1e6;
}

/** The most that a request can cost: all its input written to the cache, and then so much for each output token. */
export function worstCase(
  model: Priced,
  inputTokens: number,
  ttl: CacheTtl = "5m",
): { inputUsd: number; usdPerOutputToken: number } | null {
  const rates = priceOf(model, inputTokens);
  if (!rates) return null;
  return {
    inputUsd: (inputTokens * rates.input * CACHE_WRITE_FACTORS[ttl]) / 1e6,
    usdPerOutputToken: rates.output / 1e6,
  };
}

/** What is taken of a model when the server cannot be asked. A window that is really smaller is learned later. */
export function assumedInfo(id: string): ModelInfo {
  const current = isClaude(id) && !/-(3|4-[015])(-|$)/.test(id);
  return {
    id,
    window: current ? 1_000_000 : 200_000,
    maxOutputTokens: current ? 128_000 : 64_000,
    adaptiveThinking: current,
    takesEffort: current,
  };
}
