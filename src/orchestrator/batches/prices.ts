// What it costs to finish a child's work, by the way that its next request takes.
import { costOf, hasPrice, type ModelInfo } from "../../model/catalog.js";
import type { CacheMarks } from "../../transcript/batch-records.js";

export type Way = "direct" | CacheMarks;

const WAYS = ["direct", "none", "shared", "all"] as const;

/** Only the ratios count, and they are much the same for every model. */
const USUAL_PRICE = { input: 1, output: 5, cacheRead: 0.1 };

/** The chance that a request in a batch finds in the cache what siblings share, and its own history. */
export interface Hits {
  shared: number;
  history: number;
}

export interface Turn {
  promptTokens: number;
  outputTokens: number;
  /** The chance that another turn follows. */
  goesOn: number;
}

export interface Outlook {
  model: ModelInfo;
  priceShare: number;
  sharedTokens: number;
  /** The child's last request, as far as the cache may still hold it. */
  last: { way: Way; promptTokens: number };
  /** The next turn, and those that are expected after it. */
  turns: readonly Turn[];
}

function costOfTurn(outlook: Outlook, last: Outlook["last"], turn: Turn, way: Way, hits: Hits): number {
  const { model, priceShare } = outlook;
  const { promptTokens, outputTokens } = turn;
  const shared = Math.min(outlook.sharedTokens, promptTokens);
  const history = Math.min(last.promptTokens, promptTokens);
  const ofHistory = way === "all" && (last.way === "all" || last.way === "direct") ? hits.history : 0;
  const marked = { direct: promptTokens, all: promptTokens, shared, none: 0 }[way];
  const inBatch = ofHistory * history + Math.max(0, hits.shared - ofHistory) * shared;
  // A batch may take longer than the cache lasts, so a direct request after one counts on finding only what is shared.
  const direct = last.way === "direct" ? history : shared;
  const read = Math.min(marked, way === "direct" ? direct : inBatch);
  const usd = costOf(hasPrice(model) ? model : { id: model.id, price: USUAL_PRICE }, {
    input_tokens: promptTokens - marked,
    cache_creation_input_tokens: marked - read,
    cache_read_input_tokens: read,
    output_tokens: outputTokens,
  });
  return (usd ?? 0) * (way === "direct" ? 1 : priceShare);
}

function byWay(valueOf: (way: Way) => number): Record<Way, number> {
  return { direct: valueOf("direct"), none: valueOf("none"), shared: valueOf("shared"), all: valueOf("all") };
}

/** The expected cost of all the turns left, if the next goes by each way and every later one by the cheapest. */
export function costsOf(outlook: Outlook, later: Hits, now: Hits = later): Record<Way, number> {
  const { turns, last } = outlook;
  let rest = byWay(() => 0);
  const costsAt = (index: number, before: Outlook["last"], hits: Hits): Record<Way, number> => {
    const turn = turns[index] as Turn;
    return byWay((way) => costOfTurn(outlook, before, turn, way, hits) + turn.goesOn * rest[way]);
  };
  for (let index = turns.length - 1; index > 0; index--) {
    const { promptTokens } = turns[index - 1] as Turn;
    rest = byWay((way) => {
      const costs = costsAt(index, { way, promptTokens }, later);
      return Math.min(...WAYS.map((each) => costs[each]));
    });
  }
  return costsAt(0, last, now);
}

/** The same with no batch at all. */
export function directCostOf(outlook: Outlook): number {
  return costsOf({ ...outlook, priceShare: Number.MAX_SAFE_INTEGER }, { shared: 0, history: 0 }).direct;
}

/** A tie goes to the direct way, which is quicker. */
export function cheapest(costs: Record<Way, number>): Way {
  return WAYS.reduce((best: Way, way) => (costs[way] < costs[best] ? way : best));
}
