import type { RunState } from "../../transcript/run-state.js";
import { type Caps, type Purse, type Spent, spentBy } from "./ledger.js";

/** A run that draws on the budget. */
export interface Sharer {
  state: RunState;
  /** It has requests in flight, which will give back most of what they reserve. */
  isBusy(): boolean;
  /** Money may have come free. */
  wake(): void;
}

const PARTS = ["usd", "tokens", "unpricedTokens"] as const;

/** What earlier processes spent. A request that is still in a batch is left out, since it is settled from here on. */
function settledBy(state: RunState): Spent {
  const spent = spentBy(state);
  for (const { batch, usd, tokens } of state.openPermits.values()) {
    if (!batch) continue;
    spent.usd -= usd ?? 0;
    spent.tokens -= tokens;
    if (usd === null) spent.unpricedTokens -= tokens;
  }
  return spent;
}

/** One budget for all the runs that a caller of `brood mcp` starts. Otherwise each new run would be a way round the cap. */
export class SharedBudget {
  caps: Caps = { maxBudgetUsd: 0, maxBudgetTokens: 0 };
  /** Each with what it had spent before it joined. */
  readonly #sharers = new Map<Sharer, Spent>();
  readonly #ofEnded: Spent = { usd: 0, tokens: 0, unpricedTokens: 0 };

  get purse(): Purse {
    const spent = { ...this.#ofEnded };
    for (const sharer of this.#sharers.keys()) this.#add(spent, sharer);
    return { ...this.caps, spent, isBusy: [...this.#sharers.keys()].some((each) => each.isBusy()), isShared: true };
  }

  join(sharer: Sharer): void {
    this.#sharers.set(sharer, settledBy(sharer.state));
  }

  leave(sharer: Sharer): void {
    this.#add(this.#ofEnded, sharer);
    this.#sharers.delete(sharer);
    this.wakeAll();
  }

  /** Once the caller has recorded what changed. */
  wakeAll(): void {
    queueMicrotask(() => {
      for (const sharer of this.#sharers.keys()) sharer.wake();
    });
  }

  #add(sum: Spent, sharer: Sharer): void {
    const [now, before] = [spentBy(sharer.state), this.#sharers.get(sharer)];
    if (before) for (const part of PARTS) sum[part] += now[part] - before[part];
  }
}
