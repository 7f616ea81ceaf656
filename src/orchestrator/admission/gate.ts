import { getOrAdd } from "../../base/lists.js";
import { plural } from "../../base/text.js";
import { OUTPUT_TOKENS, STALL_SECONDS } from "../../config/options.js";
import type { Permit, PermitRequest, Settlement } from "../../loop/host.js";
import { costOf } from "../../model/catalog.js";
import type { Fault, RateLimit } from "../../model/faults.js";
import type { Connection } from "../../model/provider.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { emptyUsage, totalTokens } from "../../transcript/usage.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { type Budgets, budgetsOf, type Funded, fund, fundRenewal, mostOf } from "./ledger.js";
import { MinuteCaps, type MinuteUse } from "./minute-caps.js";
import { type Flight, RateLimiter } from "./rate-limiter.js";
import { type Place, ServerQueue } from "./server-queue.js";
import type { SharedBudget, Sharer } from "./shared-budget.js";

interface Waiter {
  agent: LiveAgent;
  request: PermitRequest;
  resolve(permit: Permit): void;
}

interface Passage {
  node: AgentNode;
  model: string;
  /** Its tokens so far bound its cost, which searches and an hour in the cache would add to. */
  isPlain: boolean;
  flight: Flight;
  queue: ServerQueue;
  place: Place;
  use: MinuteUse;
}

/** Why a request cannot go yet, which says who must queue behind it: everyone, its model's requests, or nobody. */
type Delay = { holds: "all" | "model" | "none"; ms: number };

/** Every model request of a run passes here, in order, when both the money and the rate allow it. */
export class Gate {
  /** Requests that are in batches, or about to be. They hold money, and no rate applies to them. */
  readonly inBatches = new Map<number, { node: AgentNode }>();
  readonly #run: RunContext;
  readonly #caps: MinuteCaps;
  readonly #limiters = new Set<RateLimiter>();
  /** By address, since the models of one small server take turns too. */
  readonly #queues = new Map<string, ServerQueue>();
  readonly #waiters = new Set<Waiter>();
  readonly #passages = new Map<number, Passage>();
  /** The models of which a reply was cut by the usual limit. Other agents are spared that loss. */
  readonly #needRoom = new Set<string>();
  readonly #shared: SharedBudget | undefined;
  readonly #sharer: Sharer;
  #toldOfWaiting = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(run: RunContext) {
    this.#run = run;
    this.#caps = new MinuteCaps(run.plan.settings);
    this.#shared = run.plan.inCode.callersBudget;
    this.#sharer = { state: run.state, isBusy: () => this.#inFlight > 0, wake: this.#pump };
    this.#shared?.join(this.#sharer);
  }

  async admit(agent: LiveAgent, asked: PermitRequest): Promise<Permit> {
    const request = this.#withRoom(agent.node, asked);
    const atOnce = this.#waiters.size === 0 ? this.#decide(agent, request) : undefined;
    if (atOnce && "kind" in atOnce) return atOnce;
    return agent.offTheClock((resolve) => {
      const waiter = { agent, request, resolve };
      this.#waiters.add(waiter);
      queueMicrotask(this.#pump);
      return () => this.#waiters.delete(waiter);
    });
  }

  /** A renewal is of use only now, and the run can do without it. So it never waits, and never pauses the run. */
  admitRenewal(agent: LiveAgent, request: PermitRequest): Permit {
    const { state, plan, halt } = this.#run;
    const { node } = agent;
    const { model, newInputTokens } = request;
    const info = this.#run.sessionOf(node).models.info(model);
    const funding = fundRenewal(state, this.#budgetsOf(node), { node, model: info, request });
    const hasRoom =
      !this.#caps.isTooLarge(request) &&
      "maxTokens" in this.#caps.fit(request, performance.now()) &&
      this.#queueOf(node, model).hasRoom(info.slots) &&
      this.#limiterOf(node, model).delay(newInputTokens, plan.settings.rateHeadroom) <= 0;
    const mustWait = agent.isBlocked || agent.awaitsSlot;
    return (mustWait && !halt && hasRoom && funding && this.#grant(agent, request, funding)) || { kind: "declined" };
  }

  responseStarted(permit: number, limits: readonly RateLimit[]): void {
    const passage = this.#passages.get(permit);
    if (!passage) return;
    const { node, model, queue, place } = passage;
    this.#limiterOf(node, model).observe(limits);
    const before = queue.limit;
    queue.begin(place);
    if (queue.limit > before) this.#pump();
    if (before === Infinity && queue.limit < before) {
      const message = `The server of ${model} keeps requests waiting for their turn, so it now gets ${plural(queue.limit, "request")} at a time, and more if it keeps up.`;
      this.#run.emit({ type: "notice", message });
    }
  }

  patience(permit: number, stallMs: number): number {
    const passage = this.#passages.get(permit);
    return passage ? passage.queue.patience(passage.place, stallMs) : 0;
  }

  /** A fault that may have been billed leaves its permit open, so that it counts in full against the budget. */
  settle(permit: number, settlement: Settlement): void {
    const passage = this.#passages.get(permit);
    if (!passage) return;
    const { node, model, flight, use } = passage;
    this.#passages.delete(permit);
    this.#shared?.wakeAll();
    passage.queue.leave(passage.place, !("fault" in settlement));
    use.settle(performance.now(), settlement);
    this.#run.tracing?.requestEnded(permit, settlement);
    const about = { permit, agentId: node.id, model };
    if ("fault" in settlement) {
      this.#run.sessionOf(node).models.learnFrom(model, settlement);
      if (!settlement.maybeBilled) {
        this.#run.record({ type: "settle", ...about, usage: emptyUsage(), usd: 0, durationMs: 0 });
      } else if (settlement.usageSoFar && passage.isPlain) {
        const most = settlement.usageSoFar;
        this.#run.record({
          type: "bound",
          permit,
          agentId: node.id,
          usd: costOf(this.#run.sessionOf(node).models.info(model), most),
          tokens: totalTokens(most),
        });
      }
      return this.#limiterOf(node, model).end(
        flight,
        settlement.fault === "rate_limit" ? "limited" : "failed",
        settlement.retryAfterMs,
      );
    }
    this.#recordCost(about, settlement);
    this.#limiterOf(node, model).end(flight, "succeeded");
  }

  /** The same for a request of a batch, which an earlier process may have sent. `reconsider` must follow. */
  settleInBatch(permit: number, settlement: Settlement): void {
    const granted = this.#run.state.openPermits.get(permit);
    this.inBatches.delete(permit);
    this.#shared?.wakeAll();
    if (!granted) return;
    this.#run.tracing?.requestEnded(permit, settlement);
    const about = { permit, agentId: granted.agentId, model: granted.model };
    if (!("fault" in settlement)) this.#recordCost(about, settlement);
    else if (!settlement.maybeBilled)
      this.#run.record({ type: "settle", ...about, usage: emptyUsage(), usd: 0, durationMs: 0 });
  }

  /** Lets go of the requests of an agent whose thread was lost. Their permits stay open. */
  abandon(node: AgentNode): void {
    for (const [permit, passage] of this.#passages) {
      if (passage.node === node) this.settle(permit, { fault: "aborted", message: "", maybeBilled: true });
    }
  }

  /** The most that requests can have cost which ended with no whole reply. Those in flight will yet settle. */
  get unconfirmedUsd(): number {
    const open = [...this.#run.state.openPermits.values()];
    return open.reduce(
      (sum, { n, usd }) => (this.#passages.has(n) || this.inBatches.has(n) ? sum : sum + (usd ?? 0)),
      0,
    );
  }

  get waitingCount(): number {
    return this.#waiters.size;
  }

  /** The limits have changed. */
  reconsider(): void {
    this.#pump();
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const limiter of this.#limiters) limiter.watchers.delete(this.#pump);
    this.#shared?.leave(this.#sharer);
  }

  get #inFlight(): number {
    return this.#passages.size + this.inBatches.size;
  }

  #recordCost(about: { permit: number; agentId: string; model: string }, paid: Exclude<Settlement, Fault>): void {
    const { usage, searches, costUsd, savedUsd, durationMs } = paid;
    const { agentId, model } = about;
    this.#run.record({ type: "settle", ...about, usage, searches, usd: costUsd, savedUsd, durationMs });
    this.#run.emit({ type: "usage", agentId, model, usage, costUsd, runCostUsd: this.#run.state.costUsd });
  }

  #withRoom(node: AgentNode, request: PermitRequest): PermitRequest {
    const { plan, models } = this.#run.sessionOf(node);
    const { model, turn, wasCut, maxTokens } = request;
    if (!turn || plan.settings.maxOutputTokens !== undefined) return request;
    // One that the budget cut short is asked for again with the usual limit, and teaches nothing.
    if (wasCut && maxTokens > OUTPUT_TOKENS.usual) this.#needRoom.add(model);
    if (!this.#needRoom.has(model)) return request;
    return {
      ...request,
      maxTokens: Math.max(maxTokens, Math.min(OUTPUT_TOKENS.long, models.info(model).maxOutputTokens)),
    };
  }

  #limiterOf(node: AgentNode, model: string): RateLimiter {
    const limiter = RateLimiter.for(this.#run.sessionOf(node).models.connectionOf(model) as Connection, model);
    limiter.watchers.add(this.#pump);
    this.#limiters.add(limiter);
    return limiter;
  }

  #queueOf(node: AgentNode, model: string): ServerQueue {
    const { baseURL } = this.#run.sessionOf(node).models.connectionOf(model) as Connection;
    const longWait = Math.min(this.#run.plan.settings.stallTimeout ?? Infinity, STALL_SECONDS.usual);
    return getOrAdd(this.#queues, baseURL, () => new ServerQueue(longWait * 1000));
  }

  #budgetsOf(node: AgentNode): Budgets {
    const { childBudgetUsd } = this.#run.sessionOf(node).plan.settings;
    return { ...budgetsOf(this.#run.plan.settings), childBudgetUsd, shared: this.#shared?.purse };
  }

  #decide(agent: LiveAgent, request: PermitRequest): Permit | Delay {
    const { state, plan } = this.#run;
    const { node } = agent;
    const { model, newInputTokens } = request;
    if (this.#run.halt) return { holds: "all", ms: Infinity };
    const { maxTpm = Infinity } = plan.settings;
    if (!request.batch && this.#caps.isTooLarge(request))
      return { kind: "too_large", tokensPerMinute: maxTpm, setBy: "--max-tpm" };
    const info = this.#run.sessionOf(node).models.info(model);
    const funding = fund(state, this.#budgetsOf(node), { node, model: info, request }, this.#passages, this.inBatches);
    if (funding.kind === "wait" && funding.on === "run") this.#tellOfWaiting();
    if (funding.kind === "pause") this.#run.pause(funding.cause, funding.reason);
    if (funding.kind === "pause" || funding.kind === "wait") {
      return { holds: funding.kind === "wait" && funding.on === "child" ? "none" : "all", ms: Infinity };
    }
    if (funding.kind !== "funded") return { kind: funding.kind, limit: "budget" };
    if (request.batch) return this.#grantInBatch(agent, model, request.batch, funding);

    const fit = this.#caps.fit({ ...request, maxTokens: funding.maxTokens }, performance.now());
    if ("waitMs" in fit) return { holds: "all", ms: fit.waitMs };
    const limiter = this.#limiterOf(node, model);
    const rateDelay = limiter.delay(newInputTokens, plan.settings.rateHeadroom);
    // An earlier run of this process may have been told to wait. The margin is for the jitter.
    if (limiter.cooldownMs > plan.settings.waitOutage * 1100 + 1000) {
      this.#run.pause(
        "outage",
        `The API has asked for a wait of another ${Math.ceil(limiter.cooldownMs / 1000)} s, longer than --wait-outage.`,
      );
    }
    if (rateDelay > 0) return { holds: "model", ms: rateDelay };
    if (!this.#queueOf(node, model).hasRoom(info.slots)) return { holds: "model", ms: Infinity };
    const held = fit.maxTokens < funding.maxTokens && { ...fit, ...mostOf(info, request, fit.maxTokens) };
    return this.#grant(agent, request, { ...funding, ...held }) ?? { holds: "all", ms: Infinity };
  }

  /** Nothing if the permit could not be recorded. */
  #grant(
    agent: LiveAgent,
    request: PermitRequest,
    { usd, tokens, maxTokens, isCeiling }: Funded & { isCeiling?: boolean },
  ): Permit | undefined {
    const { node } = agent;
    const { model, newInputTokens } = request;
    const stored = this.#run.record({
      type: "permit",
      agentId: node.id,
      model,
      usd,
      tokens,
      runningMs: agent.runningMs,
    });
    const id = this.#run.state.lastRecord;
    const queue = this.#queueOf(node, model);
    this.#passages.set(id, {
      node,
      model,
      isPlain: !request.searches && request.renewal !== "1h",
      flight: this.#limiterOf(node, model).begin(newInputTokens),
      queue,
      place: queue.enter(),
      use: this.#caps.take(newInputTokens + maxTokens, performance.now()),
    });
    this.#run.tracing?.requestStarted(id, node, model, maxTokens);
    if (stored) return { kind: "granted", id, maxTokens, isCeiling };
    this.settle(id, { fault: "aborted", message: "", maybeBilled: false });
    return undefined;
  }

  #grantInBatch(
    { node, runningMs }: LiveAgent,
    model: string,
    { turn, marks, risk }: NonNullable<PermitRequest["batch"]>,
    { usd, tokens, maxTokens }: Funded,
  ): Permit {
    const batch = { turn, marks, risk, maxTokens };
    // If this is not stored the run pauses, and sends no batch.
    this.#run.record({ type: "permit", agentId: node.id, model, usd, tokens, runningMs, batch });
    const id = this.#run.state.lastRecord;
    this.inBatches.set(id, { node });
    this.#run.tracing?.requestStarted(id, node, model, maxTokens);
    return { kind: "granted", id, maxTokens, batch: marks };
  }

  #tellOfWaiting(): void {
    // With none in flight, it waits for another run that shares its budget.
    if (this.#toldOfWaiting || this.#inFlight === 0) return;
    this.#toldOfWaiting = true;
    const room = `What is left of the budget covers the worst case of ${plural(this.#inFlight, "request")} at once, so others wait their turn.`;
    this.#run.emit({
      type: "notice",
      message: `${room} A higher budget or a lower --max-output-tokens lets more run.`,
    });
  }

  readonly #pump = (): void => {
    clearTimeout(this.#timer);
    const heldModels = new Set<string>();
    let soonest = Infinity;
    for (const waiter of this.#waiters) {
      if (heldModels.has(waiter.request.model) && !waiter.request.batch) continue;
      const decision = this.#decide(waiter.agent, waiter.request);
      if ("kind" in decision) {
        waiter.resolve(decision);
        continue;
      }
      soonest = Math.min(soonest, decision.ms);
      if (decision.holds === "all") break;
      if (decision.holds === "model") heldModels.add(waiter.request.model);
    }
    if (soonest < Infinity) this.#timer = setTimeout(this.#pump, Math.ceil(Math.min(soonest, 60_000)));
  };
}
