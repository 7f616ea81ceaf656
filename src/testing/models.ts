import { Refusal } from "./refusal.js";
import type { ScriptedServerOptions } from "./types.js";

/** USD per million tokens. Cache writes cost 1.25 times `input` for five minutes, and twice for an hour. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
}

export interface Model {
  id: string;
  contextWindow: number;
  maxTokens: number;
  minCacheTokens: number;
  thinkingTypes: string[];
  effort: boolean;
  forcedTools: boolean;
  systemRole: boolean;
  price?: Price;
  /** Replaces `price` for a prompt over 100,000 tokens. */
  longPrice?: Price;
}

type Traits = Omit<Model, "id">;

const RECENT: Traits = {
  contextWindow: 1_000_000,
  maxTokens: 128_000,
  minCacheTokens: 512,
  thinkingTypes: ["adaptive", "disabled", "between_tools"],
  effort: true,
  forcedTools: true,
  systemRole: true,
};
const UNFORCED: Traits = { ...RECENT, forcedTools: false };
const ALWAYS_THINKING: Traits = { ...UNFORCED, thinkingTypes: ["adaptive"] };
const GENERATION_4: Traits = {
  ...RECENT,
  minCacheTokens: 1024,
  thinkingTypes: ["adaptive", "enabled", "disabled"],
  systemRole: false,
};
const HAIKU_4_5: Traits = {
  ...GENERATION_4,
  contextWindow: 200_000,
  maxTokens: 64_000,
  minCacheTokens: 4096,
  thinkingTypes: ["enabled", "disabled"],
  effort: false,
  price: { input: 1, output: 5, cacheRead: 0.1 },
};
const EXTRA: Traits = {
  ...RECENT,
  contextWindow: 200_000,
  thinkingTypes: [...RECENT.thinkingTypes, "enabled"],
};

const OLDER_OPUS: Price = { input: 5, output: 25, cacheRead: 0.5 };
const FABLE_5: Price = { input: 10, output: 50, cacheRead: 1 };
const FABLE_5_1: Price = { ...FABLE_5, cacheRead: 0.25 };

const CLAUDE_MODELS: Record<string, Traits> = {
  "claude-fable-5-2": { ...ALWAYS_THINKING, price: { input: 8, output: 40, cacheRead: 0.2 } },
  "claude-opus-5-6": { ...ALWAYS_THINKING, price: { input: 4, output: 20, cacheRead: 0.2 } },
  "claude-sonnet-5-6": { ...ALWAYS_THINKING, price: { input: 2, output: 10, cacheRead: 0.1 } },
  "claude-haiku-5-5": {
    ...RECENT,
    price: { input: 0.1, output: 0.5, cacheRead: 0.01 },
    longPrice: { input: 0.5, output: 2.5, cacheRead: 0.05 },
  },
  "claude-opus-5-5": { ...UNFORCED, price: { input: 4, output: 20, cacheRead: 0.2 } },
  "claude-haiku-4-5": HAIKU_4_5,
  "claude-haiku-4-5-20251001": HAIKU_4_5,
  "claude-sonnet-5-5": { ...UNFORCED, price: { input: 2, output: 10, cacheRead: 0.1 } },
  "claude-sonnet-5": { ...RECENT, systemRole: false, price: { input: 2, output: 10, cacheRead: 0.2 } },
  "claude-sonnet-4-6": { ...GENERATION_4, price: { input: 3, output: 15, cacheRead: 0.3 } },
  "claude-opus-5": { ...RECENT, price: OLDER_OPUS },
  "claude-opus-4-8": { ...GENERATION_4, systemRole: true, price: OLDER_OPUS },
  "claude-opus-4-7": { ...GENERATION_4, price: OLDER_OPUS },
  "claude-opus-4-6": { ...GENERATION_4, price: OLDER_OPUS },
  "claude-opus-4-5": { ...HAIKU_4_5, effort: true, price: OLDER_OPUS },
  "claude-fable-5-1": { ...UNFORCED, price: FABLE_5_1 },
  "claude-fable-5": { ...RECENT, price: FABLE_5 },
  "claude-mythos-5-2": { ...RECENT, price: { input: 8, output: 40, cacheRead: 0.2 } },
  "claude-mythos-5-1": { ...RECENT, price: FABLE_5_1 },
  "claude-mythos-5": { ...RECENT, price: FABLE_5 },
};

export type Models = ReadonlyMap<string, Model>;

export function servedModels({ extraModels = [], contextWindow }: ScriptedServerOptions): Models {
  const extras = extraModels.filter((id) => !Object.hasOwn(CLAUDE_MODELS, id)).map((id) => [id, EXTRA] as const);
  return new Map(
    [...Object.entries(CLAUDE_MODELS), ...extras].map(([id, traits]) => [
      id,
      { ...traits, id, contextWindow: contextWindow ?? traits.contextWindow },
    ]),
  );
}

export function findModel(models: Models, id: string): Model {
  const model = models.get(id);
  if (!model) throw new Refusal({ status: 404, message: `model: ${id}` });
  return model;
}

export function priceFor(model: Model, promptTokens: number): Price | undefined {
  return (promptTokens > 100_000 ? model.longPrice : undefined) ?? model.price;
}

export function halved({ input, output, cacheRead }: Price): Price {
  return { input: input / 2, output: output / 2, cacheRead: cacheRead / 2 };
}
