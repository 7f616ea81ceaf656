import type { InputSplit } from "./cache.js";
import type { Price } from "./models.js";
import type { ModelTotals, RecordedRequest, Totals, Usage } from "./types.js";

const MICRO_USD_PER_SEARCH = 10_000;

export function emptyUsage(): Usage {
  return { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
}

export function inputUsage(split: InputSplit): Usage {
  return {
    input_tokens: split.uncached,
    output_tokens: 0,
    cache_creation_input_tokens: split.written5m + split.written1h,
    cache_read_input_tokens: split.read,
  };
}

/** Tokens are billed as they are sent, so the totals are right at any moment, whatever becomes of a stream. */
export class Ledger {
  readonly #byModel = new Map<string, ModelTotals>();

  count(record: RecordedRequest): void {
    this.#account(record.model).requests++;
  }

  billInput(record: RecordedRequest, split: InputSplit, price: Price | undefined): void {
    const atInputPrice = split.uncached + 1.25 * split.written5m + 2 * split.written1h;
    this.#bill(record, inputUsage(split), price ? atInputPrice * price.input + split.read * price.cacheRead : 0);
  }

  billOutput(record: RecordedRequest, tokens: number, price: Price | undefined): void {
    this.#bill(record, { ...emptyUsage(), output_tokens: tokens }, tokens * (price?.output ?? 0));
  }

  billSearches(record: RecordedRequest, count: number): void {
    this.#bill(record, emptyUsage(), count * MICRO_USD_PER_SEARCH);
  }

  totals(): Totals {
    const byModel = structuredClone(Object.fromEntries(this.#byModel));
    const totals = { requests: 0, usage: emptyUsage(), costUsd: 0, byModel };
    for (const { requests, usage, costUsd } of this.#byModel.values()) {
      totals.requests += requests;
      addTo(totals, usage, costUsd);
    }
    return totals;
  }

  #bill(record: RecordedRequest, usage: Usage, microUsd: number): void {
    addTo(record, usage, microUsd / 1e6);
    addTo(this.#account(record.model), usage, microUsd / 1e6);
  }

  #account(model: string): ModelTotals {
    const account = this.#byModel.get(model) ?? { requests: 0, usage: emptyUsage(), costUsd: 0 };
    this.#byModel.set(model, account);
    return account;
  }
}

function addTo(account: { usage: Usage; costUsd: number }, usage: Usage, costUsd: number): void {
  account.costUsd += costUsd;
  account.usage.input_tokens += usage.input_tokens;
  account.usage.output_tokens += usage.output_tokens;
  account.usage.cache_creation_input_tokens += usage.cache_creation_input_tokens;
  account.usage.cache_read_input_tokens += usage.cache_read_input_tokens;
}
