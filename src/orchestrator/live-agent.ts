import { awakeNow, startLimit, type TimeLimit } from "../base/time-limit.js";
import { Paused, type Stop } from "../loop/host.js";
import { LIMIT_REACHED } from "../loop/notices.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { RunContext } from "./run-context.js";
import { type Claim, rankOf, type Scheduler } from "./scheduler.js";

/** The share of its time after which a child is told to wrap up. */
const WRAP_UP_AT = 0.8;

/** Starts a wait, and returns what undoes it. That is called however the wait ends. */
export type Subscribe<Value> = (resolve: (value: Value) => void) => () => unknown;

export function whenSettled(work: Promise<unknown>): Subscribe<unknown> {
  return (resolve) => {
    work.then(resolve, resolve);
    return () => undefined;
  };
}

/** An agent while its loop runs, as the main thread sees it: its slot, its clock, and whatever it waits for. */
export class LiveAgent {
  readonly node: AgentNode;
  readonly model: string;
  /** On a worker, it holds one of that machine's slots too. */
  onSlotGivenUp: (() => void) | undefined;
  readonly #run: RunContext;
  readonly #scheduler: Scheduler;
  readonly #controller = new AbortController();
  readonly #waits = new Set<{ reject(error: Error): void; outlastsPause: boolean }>();
  readonly #timeoutMs: number;
  /** The parent of all and a workflow need no slot, and have no claim. */
  #claim: Claim | undefined;
  #hasSlot = true;
  #regaining: Promise<void> | undefined;
  #awaitingOthers = 0;
  #working = 0;
  #clockHolds = 0;
  #clockMs: number;
  #clockSince = awakeNow();
  #deadline: TimeLimit | undefined;

  constructor(run: RunContext, scheduler: Scheduler, node: AgentNode, claim: Claim | undefined) {
    this.#run = run;
    this.#scheduler = scheduler;
    this.node = node;
    this.model = run.sessionOf(node).models.orStandIn(run.state.modelFor(node));
    this.#claim = claim;
    this.#clockMs = node.runningMs;
    this.#timeoutMs = ((claim && run.sessionOf(node).plan.settings.childTimeout) ?? Infinity) * 1000;
    run.record({ type: "status", agentId: node.id, status: "running", model: this.model });
    this.#startClock();
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get runningMs(): number {
    return Math.round(this.#clockMs + (this.#clockHolds === 0 ? awakeNow() - this.#clockSince : 0));
  }

  get isNearTimeout(): boolean {
    return this.runningMs >= this.#timeoutMs * WRAP_UP_AT;
  }

  get isWaiting(): boolean {
    return !this.#hasSlot;
  }

  /** Only another agent's end, or a person, can move it on. */
  get isBlocked(): boolean {
    return this.#awaitingOthers > 0 && this.#working === 0;
  }

  get awaitsSlot(): boolean {
    return this.#regaining !== undefined;
  }

  stop(stop: Stop): void {
    this.#controller.abort(stop);
    this.rejectWaits(new Error(stop.error));
  }

  rejectWaits(error: Error): void {
    for (const wait of this.#waits) if (!(wait.outlastsPause && error instanceof Paused)) wait.reject(error);
  }

  throwIfHalted(): void {
    if (this.signal.aborted) throw new Error((this.signal.reason as Stop).error);
    if (this.#run.halt) throw new Paused(this.#run.halt.reason);
  }

  /** Every wait goes through here, so that a stop or a pause ends it. A tool that has begun outlasts a pause. */
  wait<Value>(subscribe: Subscribe<Value>, outlastsPause = false): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (!outlastsPause || this.signal.aborted) this.throwIfHalted();
      let unsubscribe = (): unknown => undefined;
      const ending =
        <Argument>(settle: (argument: Argument) => void) =>
        (argument: Argument): void => {
          if (this.#waits.delete(wait)) unsubscribe();
          settle(argument);
        };
      const wait = { reject: ending<Error>(reject), outlastsPause };
      this.#waits.add(wait);
      unsubscribe = subscribe(ending(resolve));
      if (!this.#waits.has(wait)) unsubscribe();
    });
  }

  /** A wait that is not the agent's doing, and so is not charged to its time. */
  async offTheClock<Value>(subscribe: Subscribe<Value>, outlastsPause = false): Promise<Value> {
    this.#holdClock();
    try {
      return await this.wait(subscribe, outlastsPause);
    } finally {
      this.#releaseClock();
    }
  }

  /** Work done for the agent, which heeds its signal by itself and is not charged to its time. */
  whileClockStands<Value>(work: Promise<Value>): Promise<Value> {
    this.#holdClock();
    return work.finally(() => this.#releaseClock());
  }

  /** A wait for other agents or a person. Others may need this agent's slot meanwhile. */
  async withoutSlot<Value>(subscribe: Subscribe<Value>, unless?: "keeping the slot"): Promise<Value> {
    this.#awaitingOthers++;
    if (!unless && this.#working === 0) this.giveUpSlot();
    try {
      return await (unless ? this.offTheClock(subscribe) : this.wait(subscribe));
    } finally {
      this.#awaitingOthers--;
    }
  }

  /** Work that needs a slot even while another call of the agent waits for others. Gives what ends it. */
  async beginWork(): Promise<() => void> {
    // After the limit is lowered, agents step back between two pieces of work, so nothing is cut off.
    if (this.#claim && this.#working === 0 && this.#scheduler.isOverLimit) this.giveUpSlot();
    this.#working++;
    const endWork = (): void => {
      if (--this.#working === 0 && this.#awaitingOthers > 0) this.giveUpSlot();
    };
    await this.regainSlot()?.catch((error: unknown) => {
      endWork();
      throw error;
    });
    return endWork;
  }

  /** Takes a slot again before more work. */
  regainSlot(): Promise<void> | undefined {
    if (this.#hasSlot || this.isBlocked) return undefined;
    this.#regaining ??= this.#regain().finally(() => {
      this.#regaining = undefined;
    });
    return this.#regaining;
  }

  /** Stops the clock for good. The slot is still held. */
  retire(): void {
    this.#holdClock();
  }

  releaseSlot(): void {
    if (this.#claim) this.#scheduler.release(this.#claim);
  }

  async #regain(): Promise<void> {
    const old = this.#claim;
    if (old) {
      await this.wait<void>((grant) => {
        this.#claim = { ...old, rank: rankOf(true, this.node.depth), grant };
        this.#scheduler.request(this.#claim);
        return () => undefined;
      }).catch((error: unknown) => {
        this.releaseSlot();
        throw error;
      });
    }
    if (this.isBlocked) return this.releaseSlot();
    this.#hasSlot = true;
    this.#releaseClock();
    this.#announce("running");
  }

  giveUpSlot(): void {
    if (!this.#hasSlot) return;
    this.#hasSlot = false;
    this.#holdClock();
    this.#announce("waiting");
    this.onSlotGivenUp?.();
    this.releaseSlot();
  }

  #announce(status: "running" | "waiting"): void {
    this.#run.record({ type: "status", agentId: this.node.id, status, model: this.model });
    this.#run.emit({ type: "agent_status", agentId: this.node.id, status });
  }

  #startClock(): void {
    this.#clockSince = awakeNow();
    if (this.#timeoutMs === Infinity) return;
    this.#deadline = startLimit(this.#timeoutMs - this.#clockMs, () =>
      this.stop({ status: "timeout", ...LIMIT_REACHED.timeout }),
    );
  }

  #holdClock(): void {
    if (this.#clockHolds++ > 0) return;
    this.#clockMs += awakeNow() - this.#clockSince;
    this.#deadline?.clear();
  }

  #releaseClock(): void {
    if (--this.#clockHolds === 0) this.#startClock();
  }
}
