import { EventEmitter, once } from "node:events";
import { formatUsd } from "../base/text.js";
import { awaitWithin } from "../base/time-limit.js";
import type { Settings } from "../config/options.js";
import type { PermitRequest, Settlement } from "../loop/host.js";
import { costOf, type ModelInfo } from "../model/catalog.js";
import type { Connections } from "../model/provider.js";
import { knownInfo, providerOf } from "../model/providers.js";
import { mostOf } from "../orchestrator/admission/ledger.js";
import { type Fit, MinuteCaps } from "../orchestrator/admission/minute-caps.js";
import { priceInSettings } from "../orchestrator/setup/models.js";
import { totalTokens } from "../transcript/usage.js";
import { permitRequestSchema } from "../worker/queue/host-schemas.js";

const MAX_WAIT_MS = 60_000;

interface Sum {
  usd: number;
  tokens: number;
}

/** Ends a reservation, with what became of its request. */
export type Settle = (settlement: Settlement) => void;

export interface Reservation {
  maxTokens: number;
  isCeiling: boolean;
  settle: Settle;
}

/** The worker has spent what it may. */
export class Spent extends Error {}

function shortOf(budget: number, used: number, most: number, format: (amount: number) => string): Spent {
  const state = used > 0 ? `is used but for ${format(Math.max(0, budget - used))}` : "is too small";
  return new Spent(`its budget of ${format(budget)} ${state}, and the next request could take ${format(most)}`);
}

/** What a worker's key may be used for, by all runs together. It goes by the worker's own prices, never a job's. */
export class Allowance {
  /** Null once a price was unknown. */
  spentUsd: number | null = 0;
  readonly #settings: Settings;
  readonly #caps: MinuteCaps;
  readonly #committed: Sum = { usd: 0, tokens: 0 };
  readonly #inFlight = new Set<{ agent: object; isRenewal: boolean }>();
  readonly #settlements = new EventEmitter().setMaxListeners(0);
  readonly #connections: Connections;
  readonly #listed = new Map<string, Promise<ModelInfo>>();

  constructor(settings: Settings, connections: Connections) {
    this.#connections = connections;
    this.#settings = settings;
    this.#caps = new MinuteCaps(settings);
  }

  get isCapped(): boolean {
    const { maxBudgetUsd, maxBudgetTokens, maxRpm, maxTpm } = this.#settings;
    return (maxBudgetUsd ?? maxBudgetTokens ?? maxRpm ?? maxTpm) !== undefined;
  }

  /** Throws if a budget in dollars could not hold the model. */
  async checkPrice(model: string): Promise<void> {
    const request = { model, mostInputTokens: 0, newInputTokens: 0, maxTokens: 0 };
    if (this.#settings.maxBudgetUsd !== undefined && mostOf(await this.#priced(model), request).usd === null)
      throw new Error(`it has a budget in dollars, and knows no price for ${model}.`);
  }

  /** Waits until the request's worst case fits. Throws `Spent` if it never will. */
  async reserve(agent: object, request: PermitRequest, signal: AbortSignal): Promise<Reservation> {
    // Its figures come from a job's transcript, and one below zero would add to the budget.
    permitRequestSchema.parse(request);
    await this.checkPrice(request.model);
    const { maxBudgetUsd = Infinity, maxBudgetTokens = Infinity } = this.#settings;
    const model = await this.#priced(request.model);
    const { usd, tokens } = mostOf(model, request);
    const most = { usd: usd ?? 0, tokens };
    let fit: Fit;
    for (;;) {
      signal.throwIfAborted();
      const lacksDollars = this.#committed.usd + most.usd > maxBudgetUsd;
      const isOver = lacksDollars || this.#committed.tokens + most.tokens > maxBudgetTokens;
      if (isOver && this.#inFlight.size === 0)
        throw lacksDollars
          ? shortOf(maxBudgetUsd, this.#committed.usd, most.usd, formatUsd)
          : shortOf(maxBudgetTokens, this.#committed.tokens, most.tokens, (count) => `${count} tokens`);
      fit = this.#caps.fit(request, performance.now());
      if (isOver || (!request.renewal && this.#isFullWithout(agent))) await once(this.#settlements, "one", { signal });
      else if ("waitMs" in fit) await this.#awaitSettlement(Math.min(fit.waitMs, MAX_WAIT_MS), signal);
      else break;
    }
    const use = this.#caps.take(request.newInputTokens + fit.maxTokens, performance.now());
    const flight = { agent, isRenewal: request.renewal !== undefined };
    this.#inFlight.add(flight);
    this.#commit(most, 1);
    const settle: Settle = (settlement) => {
      use.settle(performance.now(), settlement);
      this.#inFlight.delete(flight);
      this.#settlements.emit("one");
      if ("fault" in settlement && settlement.maybeBilled) return;
      this.#commit(most, -1);
      if ("fault" in settlement) return;
      const { usage, searches } = settlement;
      const cost = costOf(model, usage, searches, request.renewal);
      this.#commit({ usd: cost ?? 0, tokens: totalTokens(usage) }, 1);
      this.spentUsd = cost === null || this.spentUsd === null ? null : this.spentUsd + cost;
    };
    return { ...fit, settle };
  }

  #awaitSettlement(timeoutMs: number, signal: AbortSignal): Promise<unknown> {
    return awaitWithin(timeoutMs, signal, (until) => once(this.#settlements, "one", { signal: until })).catch(
      () => undefined,
    );
  }

  /** A run asks for a slot before it sets an agent to work. This holds one that does not to the same number. */
  #isFullWithout(agent: object): boolean {
    const { concurrency } = this.#settings;
    if (this.#inFlight.size < concurrency) return false;
    const others = [...this.#inFlight].filter((flight) => !flight.isRenewal && flight.agent !== agent);
    return new Set(others.map((flight) => flight.agent)).size >= concurrency;
  }

  #commit({ usd, tokens }: Sum, sign: 1 | -1): void {
    this.#committed.usd += sign * usd;
    this.#committed.tokens += sign * tokens;
  }

  async #priced(id: string): Promise<Pick<ModelInfo, "id" | "price">> {
    const connection = this.#connections[providerOf(id).name];
    if (connection && !this.#listed.has(id)) this.#listed.set(id, knownInfo(id, connection));
    return { id, price: priceInSettings(this.#settings, id) ?? (await this.#listed.get(id))?.price };
  }
}
