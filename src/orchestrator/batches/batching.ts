import { costOf, savingOf } from "../../model/catalog.js";
import type { BatchResult } from "../../model/batches.js";
import { resolveConnection } from "../../model/connection.js";
import type { Fault } from "../../model/faults.js";
import { providerOf } from "../../model/providers.js";
import type { BatchAnswer } from "../../loop/host.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { OpenBatch } from "../../transcript/batch-records.js";
import { StorageError } from "../../transcript/jsonl.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Gate } from "../admission/gate.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Session } from "../setup/session.js";
import { batchClientFor } from "./client.js";
import { Courier, type Recipient } from "./courier.js";
import { Outbox } from "./outbox.js";
import { Replies } from "./replies.js";
import { Router } from "./router.js";

/** A turn that batches have let down so often goes directly. */
const MAX_FAILURES = 3;
const UNSENT: Fault = { fault: "aborted", message: "It was never sent.", maybeBilled: false };

/** A run's requests that go in batches, from their permits to their replies. */
export class Batching implements Recipient {
  readonly router: Router;
  /** The user has stopped the run, and wants none of its batches. */
  isCancelled = false;
  readonly #run: RunContext;
  readonly #gate: Gate;
  readonly #live: () => Iterable<LiveAgent>;
  readonly #courier: Courier;
  readonly #replies: Replies;
  readonly #outboxes = new Map<string, Outbox>();
  /** Permits whose requests are in an outbox or a batch, with what wakes the agent that waits for each. */
  readonly #pending = new Map<number, (() => void) | undefined>();
  readonly #done: number[] = [];
  readonly #failures = new WeakMap<AgentNode, { turn: number; count: number; message: string }>();
  readonly #postponed = new Set<() => void>();

  constructor(run: RunContext, sessions: readonly Session[], gate: Gate, live: () => Iterable<LiveAgent>) {
    this.#run = run;
    this.#gate = gate;
    this.#live = live;
    this.router = new Router(run);
    this.#replies = new Replies(runPaths.batches(run.dir));
    this.#courier = new Courier(run, this, async (model) => {
      const connection = sessions.map(({ models }) => models.connectionOf(model)).find(Boolean);
      // A resume may have changed every model for another provider's.
      return batchClientFor(model, connection ?? resolveConnection(providerOf(model), {}));
    });
  }

  /** Takes up what an earlier process left. */
  begin(): void {
    const { openPermits, providerBatches } = this.#run.state;
    this.#settleUnsent();
    this.#replies.keepOnly(providerBatches.claims);
    for (const batch of providerBatches.open.values()) {
      for (const permit of batch.permits.filter((n) => openPermits.has(n))) {
        this.#pending.set(permit, undefined);
        this.#gate.inBatches.set(permit, { node: this.#nodeOf(permit) });
      }
      this.#courier.takeUp(batch);
    }
  }

  async close(): Promise<void> {
    for (const outbox of this.#outboxes.values()) outbox.close();
    await this.#courier.close();
    this.#settleUnsent();
    this.#replies.keepOnly(this.#run.state.providerBatches.claims);
  }

  /** Whether that permit's reply is here, or will be. */
  hasReply({ id }: AgentNode, permit: number): boolean {
    return this.#pending.has(permit) || this.#replies.read(id, permit) !== undefined;
  }

  hasFailed(node: AgentNode, turn: number): boolean {
    const failures = this.#failures.get(node);
    return failures?.turn === turn && failures.count >= MAX_FAILURES;
  }

  post(permit: number, model: string, params: string): void {
    const { name } = providerOf(model);
    // Those at the gate hold slots, but mostly wait for the money that this batch will free.
    const isAnyoneAtWork = (): boolean =>
      [...this.#live()].filter((agent) => !agent.isWaiting).length > this.#gate.waitingCount;
    const outbox =
      this.#outboxes.get(name) ??
      new Outbox(runPaths.batches(this.#run.dir), isAnyoneAtWork, (parcels) => this.#courier.send(model, parcels));
    this.#outboxes.set(name, outbox);
    outbox.add(permit, params);
    this.#pending.set(permit, undefined);
  }

  /** Takes back a request that has not left yet. One that has stays where it is, to be claimed or just paid for. */
  withdraw(permit: number): void {
    const isUnsent = !this.#pending.has(permit) || [...this.#outboxes.values()].some((box) => box.withdraw(permit));
    if (!isUnsent || !this.#gate.inBatches.has(permit)) return;
    this.settle(permit, { fault: UNSENT });
    this.release();
  }

  /** Calls `wake` when the request has ended. Gives what undoes that. */
  onEnd(permit: number, wake: () => void): () => void {
    if (this.#pending.has(permit)) this.#pending.set(permit, wake);
    else wake();
    return () => this.#pending.get(permit) === wake && this.#pending.set(permit, undefined);
  }

  /** Calls `wake` when a choice that was postponed is worth making again. Gives what undoes that. */
  onNews(wake: () => void): () => void {
    this.#postponed.add(wake);
    return () => this.#postponed.delete(wake);
  }

  tellNews(): void {
    for (const wake of this.#postponed) wake();
  }

  /** Whatever went wrong, the loop tries again. Only a direct request's refusal says what to mend. */
  answerTo(node: AgentNode, permit: number): BatchAnswer | Fault {
    const message = this.#failures.get(node)?.message ?? UNSENT.message;
    return this.#replies.read(node.id, permit) ?? { fault: "server", message, maybeBilled: false };
  }

  isWanted({ permits }: OpenBatch): boolean {
    const { openPermits, providerBatches } = this.#run.state;
    const isClaimed = (n: number): boolean =>
      providerBatches.claims.get(openPermits.get(n)?.agentId ?? "")?.permit === n;
    return !this.isCancelled && permits.some(isClaimed);
  }

  settle(permit: number, result: BatchResult | { fault: Fault }): void {
    const node = this.#nodeOf(permit);
    if ("fault" in result) {
      const { fault, message } = result.fault;
      if (fault !== "aborted") this.#noteFailure(permit, message, fault !== "server" && fault !== "rate_limit");
      this.#gate.settleInBatch(permit, result.fault);
      this.router.end(node);
      return void this.#done.push(permit);
    }
    const { reply } = result;
    const { model, at } = this.#run.state.openPermits.get(permit) as { model: string; at: number };
    const info = this.#run.sessionOf(node).models.info(model);
    const share = providerOf(model).batches?.priceShare ?? 1;
    const { usage, stopReason } = reply;
    const [cost, saving] = [costOf(info, usage), savingOf(info, usage)];
    const costs = { usage, costUsd: cost && cost * share, savedUsd: saving && saving * share };
    const paid = { permit, model, ...costs, durationMs: Date.now() - at };
    try {
      if (this.#run.state.providerBatches.claims.get(node.id)?.permit === permit)
        this.#replies.save(node.id, { reply, paid });
    } catch (error) {
      // The batch stays open, and a resume collects it.
      if (error instanceof StorageError) this.#run.pause("storage", error.message);
      throw error;
    }
    this.#gate.settleInBatch(permit, { ...costs, durationMs: paid.durationMs, stopReason });
    this.router.end(node, { usage, isLast: stopReason === "end_turn" });
    this.#done.push(permit);
  }

  giveUp(permit: number, why: string): void {
    if (!this.#run.state.openPermits.has(permit)) return;
    this.#noteFailure(permit, why, false);
    this.router.end(this.#nodeOf(permit));
    this.#gate.settleInBatch(permit, { fault: "incomplete", message: why, maybeBilled: true });
    this.#done.push(permit);
  }

  release(): void {
    for (const permit of this.#done.splice(0)) {
      const wake = this.#pending.get(permit);
      this.#pending.delete(permit);
      wake?.();
    }
    this.tellNews();
    this.#gate.reconsider();
  }

  #nodeOf(permit: number): AgentNode {
    const { agents, openPermits, root } = this.#run.state;
    return agents.get(openPermits.get(permit)?.agentId ?? "") ?? root;
  }

  /** `isFinal` if another batch would fare no better. */
  #noteFailure(permit: number, message: string, isFinal: boolean): void {
    const node = this.#nodeOf(permit);
    const turn = this.#run.state.openPermits.get(permit)?.batch?.turn ?? 0;
    const before = this.#failures.get(node);
    const count = isFinal ? MAX_FAILURES : (before?.turn === turn ? before.count : 0) + 1;
    this.#failures.set(node, { turn, count, message });
  }

  /** A request that is in no batch on record was never sent, so its money is free again. */
  #settleUnsent(): void {
    const { openPermits, providerBatches } = this.#run.state;
    for (const { n, batch } of openPermits.values())
      if (batch && !providerBatches.sent.has(n)) this.#gate.settleInBatch(n, UNSENT);
  }
}
