import { setTimeout as sleep } from "node:timers/promises";
import { formatUsd } from "../base/text.js";
import type { Settings } from "../config/options.js";
import type { PermitRequest, Settlement } from "../loop/host.js";
import { costOf, type ModelInfo } from "../model/catalog.js";
import { mostOf } from "../orchestrator/ledger.js";
import { MinuteCaps } from "../orchestrator/minute-caps.js";
import { priceInSettings } from "../orchestrator/models.js";
import { totalTokens } from "../transcript/usage.js";

interface Sum {
  usd: number;
  tokens: number;
}

/** Ends a reservation: with what became of its request, or with nothing if that was never sent. */
export type Settle = (settlement?: Settlement) => void;

/** The worker has spent what it may. */
export class Spent extends Error {}

/** What a worker's key may be used for, by all runs together. It goes by the worker's own prices, never a job's. */
export class Allowance {
  /** Null once a price was unknown. */
  spentUsd: number | null = 0;
  readonly #settings: Settings;
  readonly #caps: MinuteCaps;
  readonly #committed: Sum = { usd: 0, tokens: 0 };
  readonly #inFlight = new Set<Promise<void>>();

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#caps = new MinuteCaps(settings);
  }

  get isCapped(): boolean {
    const { maxBudgetUsd, maxBudgetTokens, maxRpm, maxTpm } = this.#settings;
    return (maxBudgetUsd ?? maxBudgetTokens ?? maxRpm ?? maxTpm) !== undefined;
  }

  /** Throws if a budget in dollars could not hold the model. */
  checkPrice(model: string): void {
    const request = { model, mostInputTokens: 0, newInputTokens: 0, maxTokens: 0 };
    if (this.#settings.maxBudgetUsd !== undefined && mostOf(this.#priced(model), request).usd === null)
      throw new Error(`it has a budget in dollars, and knows no price for ${model}.`);
  }

  /** Waits until the request's worst case fits. Throws `Spent` if it never will. */
  async reserve(request: PermitRequest, signal: AbortSignal): Promise<Settle> {
    const { maxBudgetUsd = Infinity, maxBudgetTokens = Infinity, maxTpm = Infinity } = this.#settings;
    const model = this.#priced(request.model);
    const { usd, tokens } = mostOf(model, request);
    const most = { usd: usd ?? (maxBudgetUsd === Infinity ? 0 : Infinity), tokens };
    const ofMinute = Math.min(request.newInputTokens, maxTpm);
    for (;;) {
      signal.throwIfAborted();
      const lacksDollars = this.#committed.usd + most.usd > maxBudgetUsd;
      const isOver = lacksDollars || this.#committed.tokens + most.tokens > maxBudgetTokens;
      if (isOver && this.#inFlight.size === 0)
        throw new Spent(
          `its budget of ${lacksDollars ? formatUsd(maxBudgetUsd) : `${maxBudgetTokens} tokens`} is used`,
        );
      const delay = this.#caps.delay(ofMinute, performance.now());
      if (!isOver && delay === 0) break;
      await (isOver ? Promise.race(this.#inFlight) : sleep(delay, undefined, { signal }));
    }
    const use = this.#caps.take(ofMinute, performance.now());
    let onSettled = (): void => undefined;
    const flight = new Promise<void>((resolve) => {
      onSettled = resolve;
    });
    this.#inFlight.add(flight);
    this.#commit(most, 1);
    return (settlement) => {
      if (!this.#inFlight.delete(flight)) return;
      onSettled();
      if (settlement && "fault" in settlement && settlement.maybeBilled) return;
      this.#commit(most, -1);
      use.tokens = 0;
      if (!settlement || "fault" in settlement) return;
      const { usage, searches } = settlement;
      const cost = costOf(model, usage, searches, request.renewal);
      this.#commit({ usd: cost ?? 0, tokens: totalTokens(usage) }, 1);
      this.spentUsd = cost === null || this.spentUsd === null ? null : this.spentUsd + cost;
      use.tokens = totalTokens(usage) - usage.cache_read_input_tokens;
    };
  }

  #commit({ usd, tokens }: Sum, sign: 1 | -1): void {
    this.#committed.usd += sign * usd;
    this.#committed.tokens += sign * tokens;
  }

  #priced(id: string): Pick<ModelInfo, "id" | "price"> {
    return { id, price: priceInSettings(this.#settings, id) };
  }
}
