import { type CacheTtl, promptTokens, type Usage } from "../transcript/usage.js";

/** Dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  /** For five minutes. If absent, the multiple of input that Anthropic asks. */
  cacheWrite?: number;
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
  /** The user's own figure, or else the price list's. Claude's are in the table below. */
  price?: Price;
}

/** Where a model stands in the price list: under the seller that has that address, or else under the one named. */
export interface Listing {
  name: string;
  seller?: string;
  address?: string;
}
export type ListedFacts = Partial<Pick<ModelInfo, "window" | "price">>;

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

// The API gives no prices, and the price list lags behind the newest models. Mythos costs what Fable of its version does.
const PRICES = new Map<string, Price>([
  ...price(8, 40, 0.2, "fable-5-2", "mythos-5-2"),
  ...price(10, 50, 0.25, "fable-5-1", "mythos-5-1"),
  ...price(10, 50, 1, "fable-5", "mythos-5"),
  ...price(4, 20, 0.2, "opus-5-6", "opus-5-5"),
  ...price(5, 25, 0.5, "opus-5", "opus-4-8", "opus-4-7", "opus-4-6", "opus-4-5"),
  ...price(2, 10, 0.1, "sonnet-5-6", "sonnet-5-5"),
  ...price(2, 10, 0.2, "sonnet-5"),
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

/** Anthropic's own id of a model, without its date, from a cloud's or a gateway's name for it. */
function claudeIdIn(model: string): string | undefined {
  return /(?:^|[/.])(claude-(?:[a-z]+-)?\d+(?:[-.]\d{1,2}(?!\d))?(?:-(?:opus|sonnet|haiku))?)(?:-\d{8}|@\d{8}|@default)?(?:-v\d+(?::\d+)?)?$/
    .exec(model)?.[1]
    ?.replace(".", "-");
}

export function claudePrice(model: string): Price | undefined {
  return PRICES.get(model) ?? PRICES.get(claudeIdIn(model) ?? "");
}

function priceOf({ id, price: own }: Priced, inputTokens: number): Price | undefined {
  let rates = own ?? claudePrice(id);
  while (rates?.above && inputTokens > rates.above.tokens) rates = rates.above.price;
  return rates;
}

function writeRate({ input, cacheWrite }: Price, ttl: CacheTtl): number {
  return (ttl === "5m" ? cacheWrite : undefined) ?? input * CACHE_WRITE_FACTORS[ttl];
}

/** The name by which a provider knows a model: what follows brood's prefix. */
export function servedName(model: string): string {
  return model.slice(model.indexOf("/") + 1);
}

/** `own` holds the user's meanings for aliases. */
export function resolveModelName(name: string, own: Readonly<Record<string, string>> = {}): string {
  const meant = (ALIASES.has(name.toLowerCase()) && own[name.toLowerCase()]) || name;
  return ALIASES.get(meant.toLowerCase()) ?? meant;
}

/** A cloud's price for one region, where it is a tenth above that of its global service. */
export function regional({ input, output, cacheRead, above }: Price): Price {
  const more = { input: input * 1.1, output: output * 1.1, cacheRead: cacheRead * 1.1 };
  return above ? { ...more, above: { ...above, price: regional(above.price) } } : more;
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
  const input = usage.input_tokens * rates.input + usage.cache_creation_input_tokens * writeRate(rates, ttl);
  const tokens = input + usage.cache_read_input_tokens * rates.cacheRead + usage.output_tokens * rates.output;
  return tokens / 1e6 + searches * USD_PER_SEARCH;
}

/** What a request cost less than it would have with no cache. It is negative if it mostly wrote. */
export function savingOf(model: Priced, usage: Usage): number | null {
  const rates = priceOf(model, promptTokens(usage));
  if (!rates) return null;
  const premium = usage.cache_creation_input_tokens * (writeRate(rates, "5m") - rates.input);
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
    inputUsd: (inputTokens * Math.max(rates.input, writeRate(rates, ttl))) / 1e6,
    usdPerOutputToken: rates.output / 1e6,
  };
}

/** What is taken of a model when the server cannot be asked. A window that is really smaller is learned later. */
export function assumedInfo(id: string): ModelInfo {
  const claude = claudeIdIn(id);
  const current = claude !== undefined && !/^claude-([a-z]+-)?(3|4-[015]$|4$)/.test(claude);
  return {
    id,
    window: current ? 1_000_000 : 200_000,
    maxOutputTokens: current ? 128_000 : 64_000,
    adaptiveThinking: current,
    takesEffort: current,
  };
}
