/** An agent's wish for a slot. */
export interface Claim {
  /** Higher goes first; equal ranks go in order of asking. */
  readonly rank: number;
  readonly type: string;
  readonly model: string;
  grant(): void;
}

export interface SlotLimits {
  concurrency: number;
  typeConcurrency: Readonly<Record<string, number>>;
  modelConcurrency: Readonly<Record<string, number>>;
}

/** One that has started goes ahead of every child that has not. Among those, the deepest is what others wait for. */
export function rankOf(started: boolean, depth: number): number {
  return started ? Number.MAX_SAFE_INTEGER : depth;
}

/** Hands out the slots of a whole tree. */
export class Scheduler {
  readonly #limits: Readonly<SlotLimits>;
  readonly #caps: Map<string, number>;
  /** Claims that are alike queue together, so one that a cap holds back does not hold up the others. */
  readonly #lanes = new Map<string, Map<Claim, number>>();
  readonly #holders = new Set<Claim>();
  readonly #counts = new Map<string, number>();
  readonly #maxSlots: number;
  #asked = 0;
  #dispatching = false;

  /** `limits.concurrency` is read anew each time, as it may change. `maxSlots` is what the machine can hold. */
  constructor(limits: SlotLimits, maxSlots = Number.POSITIVE_INFINITY) {
    this.#maxSlots = maxSlots;
    const { typeConcurrency, modelConcurrency } = limits;
    this.#limits = limits;
    const capsOf = (kind: string, caps: SlotLimits["typeConcurrency"]): [string, number][] =>
      Object.entries(caps).map(([name, cap]) => [`${kind} ${name}`, cap]);
    this.#caps = new Map([...capsOf("type", typeConcurrency), ...capsOf("model", modelConcurrency)]);
  }

  /** More slots are held than the limit now allows. */
  get isOverLimit(): boolean {
    return this.#holders.size > this.#limits.concurrency;
  }

  /** `claim.grant` is called when there is a slot, which may be at once. */
  request(claim: Claim): void {
    const lane = this.#lanes.get(laneOf(claim)) ?? new Map<Claim, number>();
    this.#lanes.set(laneOf(claim), lane.set(claim, this.#asked++));
    this.dispatch();
  }

  /** Gives up the slot, or the place in the queue. */
  release(claim: Claim): void {
    this.#lanes.get(laneOf(claim))?.delete(claim);
    if (!this.#holders.delete(claim)) return;
    this.#count(claim, -1);
    this.dispatch();
  }

  #count(claim: Claim, change: number): void {
    for (const group of groupsOf(claim)) this.#counts.set(group, (this.#counts.get(group) ?? 0) + change);
  }

  #next(): Claim | undefined {
    let best: { claim: Claim; order: number } | undefined;
    for (const lane of this.#lanes.values()) {
      const [claim, order = 0] = lane.entries().next().value ?? [];
      if (
        !claim ||
        groupsOf(claim).some((group) => (this.#counts.get(group) ?? 0) >= (this.#caps.get(group) ?? Infinity))
      )
        continue;
      if (!best || claim.rank > best.claim.rank || (claim.rank === best.claim.rank && order < best.order))
        best = { claim, order };
    }
    return best?.claim;
  }

  dispatch(): void {
    // A grant may release or request in turn, and the loop below will see that.
    if (this.#dispatching) return;
    this.#dispatching = true;
    try {
      while (this.#holders.size < this.#limits.concurrency && this.#holders.size < this.#maxSlots) {
        const claim = this.#next();
        if (!claim) return;
        this.#lanes.get(laneOf(claim))?.delete(claim);
        this.#holders.add(claim);
        this.#count(claim, 1);
        claim.grant();
      }
    } finally {
      this.#dispatching = false;
    }
  }
}

function laneOf({ rank, type, model }: Claim): string {
  return `${rank} ${type} ${model}`;
}

function groupsOf({ type, model }: Claim): string[] {
  return [`type ${type}`, `model ${model}`];
}
