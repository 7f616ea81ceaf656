import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, plural } from "../../base/text.js";
import { awakeNow } from "../../base/time-limit.js";
import { type BatchClient, BatchError, type BatchResult, type BatchStatus } from "../../model/batches.js";
import type { Fault, FaultKind } from "../../model/faults.js";
import type { BatchStep, OpenBatch } from "../../transcript/batch-records.js";
import type { Bytes } from "../../transcript/bytes.js";
import type { RunContext } from "../run-context.js";

const POLL = { firstMs: 250, factor: 1.5, mostMs: 60_000 };
const HOUR_MS = 3_600_000;
/** The provider ends every batch within a day. */
const OVERDUE_MS = 26 * HOUR_MS;
/** By how much this machine's clock may differ from the provider's. */
const CLOCK_SLACK_MS = 24 * HOUR_MS;
/** A batch may not be listed until a while after its last byte was sent, and a large one later. */
const UNLISTED = { leastMs: 3000, msPerRequest: 10 };
/** What a run that is ending gives to a batch that is being sent, and to one that is being cancelled. */
const LAST_MS = 10_000;
const READS_OF_RESULTS = 3;
const PASSING: ReadonlySet<FaultKind> = new Set(["connection", "server", "stall", "incomplete", "rate_limit"]);

export interface Parcel {
  permit: number;
  params: Bytes;
}

/** What becomes of the requests that a courier carries. Each gets one `settle` or `giveUp`, unless it stays out. */
export interface Recipient {
  settle(permit: number, result: BatchResult | { fault: Fault }): void;
  /** It may have been billed, and nothing says for how much. */
  giveUp(permit: number, why: string): void;
  /** Those just settled or given up may go on. */
  release(): void;
  isWanted(batch: OpenBatch): boolean;
}

/** Takes batches to the provider and brings back their results. Every step is on record before the next is taken. */
export class Courier {
  readonly #run: RunContext;
  readonly #recipient: Recipient;
  readonly #clientOf: (model: string) => Promise<BatchClient>;
  readonly #errands = new Set<Promise<void>>();
  /** The first ends waits, and the second, a little later, calls. */
  readonly #closing = new AbortController();
  readonly #over = new AbortController();

  constructor(run: RunContext, recipient: Recipient, clientOf: (model: string) => Promise<BatchClient>) {
    this.#run = run;
    this.#recipient = recipient;
    this.#clientOf = clientOf;
    setMaxListeners(0, this.#closing.signal, this.#over.signal);
  }

  /** Resolves when it has done with them. */
  send(model: string, parcels: readonly Parcel[]): Promise<void> {
    return this.#start(model, (client) => this.#send(client, model, parcels));
  }

  /** Takes up a batch that an earlier process sent. */
  takeUp(batch: OpenBatch): void {
    this.#tell(batch, "out");
    void this.#start(batch.model, async (client) => {
      if (batch.id || (await this.#find(client, batch))) await this.#follow(client, batch);
      else this.#lose(batch, "The provider does not list it");
    });
  }

  /** Cancels the batches that are not wanted, and leaves the others at the provider. */
  async close(): Promise<void> {
    this.#closing.abort();
    const timer = setTimeout(() => this.#over.abort(), LAST_MS);
    while (this.#errands.size > 0) await Promise.all(this.#errands);
    clearTimeout(timer);
  }

  #start(model: string, work: (client: BatchClient) => Promise<void>): Promise<void> {
    const errand = this.#clientOf(model)
      .then(work)
      .catch((error: unknown) => this.#pauseFor(error))
      .finally(() => this.#errands.delete(errand));
    this.#errands.add(errand);
    return errand;
  }

  #pauseFor(error: unknown): void {
    if (this.#closing.signal.aborted) return;
    const { fault, message } = error instanceof BatchError ? error.fault : { fault: "", message: String(error) };
    if (fault === "unknown_model") {
      const remedy = `Resume with the key and address that sent it, or give it up with \`brood stop ${this.#run.state.header.id}\``;
      return this.#run.pause("forbidden", `The provider does not know a batch of this run. ${remedy}. (${message})`);
    }
    const cause = fault === "bad_key" || fault === "account" || fault === "forbidden" ? fault : "outage";
    this.#run.pause(cause, `A batch could not be sent or collected. Resume when that is mended. (${message})`);
  }

  #record(step: BatchStep): boolean {
    return this.#run.record({ type: "batch", step });
  }

  #tell({ n, id, at, permits }: OpenBatch, status: "out" | "cancelling" | "ended"): void {
    this.#run.emit({ type: "batch", number: n, id: id ?? null, status, requests: permits.length, sentAt: at });
  }

  #idOf(permit: number): string {
    return `${this.#run.state.header.id}-${permit}`;
  }

  /** It ends early when the run begins to close, and rejects when that is over. */
  async #backOff(step: number, leastMs = 0): Promise<void> {
    const ms = Math.max(leastMs, Math.min(POLL.mostMs, POLL.firstMs * POLL.factor ** step));
    const { signal } = this.#closing.signal.aborted ? this.#over : this.#closing;
    await sleep(ms, undefined, { signal }).catch(() => this.#over.signal.throwIfAborted());
  }

  /** Tries again after each fault that may pass, for as long as a direct request would. */
  async #patiently<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    const { waitOutage, maxRetries } = this.#run.plan.settings;
    const deadline = awakeNow() + waitOutage * 1000;
    for (let retries = 0; ; retries++) {
      try {
        return await call();
      } catch (error) {
        if (!(error instanceof BatchError) || !PASSING.has(error.fault.fault)) throw error;
        const { retryAfterMs = 0, message } = error.fault;
        const isLate = awakeNow() + retryAfterMs > deadline && (retries >= maxRetries || retryAfterMs > 0);
        if (isLate || this.#closing.signal.aborted) throw error;
        if (retries === 1) this.#run.warn(`The batch API fails, and is tried again: ${message}`);
        await this.#backOff(retries, retryAfterMs);
      }
    }
  }

  async #send(client: BatchClient, model: string, parcels: readonly Parcel[]): Promise<void> {
    let batch: OpenBatch | undefined;
    try {
      batch = await this.#patiently(() => this.#create(client, model, parcels));
    } catch (error) {
      const { fault } = error instanceof BatchError ? error : { fault: undefined };
      const isSent = this.#run.state.providerBatches.sent.has(parcels[0]?.permit ?? 0);
      if (isSent || !fault || !["too_long", "invalid", "bad_image", "unknown_model"].includes(fault.fault)) throw error;
      // A gateway may take less than the API does.
      if (fault.fault === "too_long" && parcels.length > 1) {
        const half = Math.ceil(parcels.length / 2);
        await Promise.all([this.send(model, parcels.slice(0, half)), this.send(model, parcels.slice(half))]);
        return;
      }
      this.#run.warn(`A batch was refused, so its requests go directly, at the full price: ${fault.message}`);
      for (const { permit } of parcels) this.#recipient.settle(permit, { fault });
      return this.#recipient.release();
    }
    if (batch) await this.#follow(client, batch);
  }

  /** Nothing if the run is ending, or the batch is lost. It throws if the batch was refused. */
  async #create(client: BatchClient, model: string, parcels: readonly Parcel[]): Promise<OpenBatch | undefined> {
    const { state, halt } = this.#run;
    if (halt || this.#closing.signal.aborted) return undefined;
    const isStored = this.#record({ kind: "sending", model, permits: parcels.map(({ permit }) => permit) });
    const batch = state.providerBatches.open.get(state.lastRecord) as OpenBatch;
    if (!isStored) return void this.#record({ kind: "refused", batch: batch.n });
    try {
      const requests = parcels.map(({ permit, params }) => ({ id: this.#idOf(permit), params }));
      this.#record({ kind: "sent", batch: batch.n, id: await client.create(requests, this.#over.signal) });
      this.#tell(batch, "out");
      return batch;
    } catch (error) {
      if (!(error instanceof BatchError)) throw error;
      const { fault, maybeBilled, message } = error.fault;
      // A gateway that answers with a failure of its own may have passed the batch on.
      if (maybeBilled || fault === "server") {
        this.#tell(batch, "out");
        // It must not be sent again while it is unknown whether it arrived.
        const isFound = await this.#find(client, batch).catch((failure: unknown) => this.#pauseFor(failure));
        if (isFound !== false) return isFound ? batch : undefined;
        if (maybeBilled) {
          this.#lose(batch, `The provider does not list it (${message})`);
          return undefined;
        }
        this.#tell(batch, "ended");
      }
      this.#record({ kind: "refused", batch: batch.n });
      throw error;
    }
  }

  /** Looks for a batch whose id never came. Only its results show its requests' ids, so each that may be it must end first. */
  async #find(client: BatchClient, batch: OpenBatch): Promise<boolean> {
    const { signal } = this.#over;
    const ours = new Set(batch.permits.map((permit) => this.#idOf(permit)));
    const others = new Set<string>();
    const listedBy = awakeNow() + UNLISTED.leastMs + UNLISTED.msPerRequest * ours.size;
    const look = async (): Promise<BatchStatus | "later" | undefined> => {
      let mayBeWorking = false;
      for await (const each of client.list(signal)) {
        if (each.createdAt < batch.at - CLOCK_SLACK_MS) break;
        const isKnown = others.has(each.id) || this.#run.state.providerBatches.ids.has(each.id);
        if (isKnown || each.requests !== ours.size || each.stage === "gone") continue;
        mayBeWorking ||= each.stage === "working" && each.createdAt < batch.at + CLOCK_SLACK_MS;
        if (each.stage === "working") continue;
        for await (const { id } of client.results(each.id, signal)) {
          if (ours.has(id)) return each;
          break;
        }
        others.add(each.id);
      }
      return mayBeWorking ? "later" : undefined;
    };
    for (let looks = 0; ; looks++) {
      this.#closing.signal.throwIfAborted();
      const isLast = awakeNow() >= listedBy;
      const found = await this.#patiently(look);
      if (typeof found === "object") {
        this.#record({ kind: "sent", batch: batch.n, id: found.id });
        return true;
      }
      if (isLast && (!found || Date.now() > batch.at + OVERDUE_MS)) return false;
      await this.#backOff(looks);
    }
  }

  async #follow(client: BatchClient, batch: OpenBatch): Promise<void> {
    const { signal } = this.#over;
    const id = batch.id as string;
    let isCancelled = false;
    for (let polls = 0; ; polls++) {
      if (isCancelled || !this.#closing.signal.aborted) await this.#backOff(polls);
      if (!isCancelled && !this.#recipient.isWanted(batch)) {
        // One that has just ended refuses this.
        await this.#patiently(() => client.cancel(id, signal)).catch((error: unknown) => {
          if (!(error instanceof BatchError && error.fault.fault === "invalid")) throw error;
        });
        this.#record({ kind: "cancelled", batch: batch.n });
        this.#tell(batch, "cancelling");
        [isCancelled, polls] = [true, 0];
      }
      if (!isCancelled && this.#closing.signal.aborted) return;
      const { stage } = await this.#patiently(() => client.status(id, signal));
      if (stage === "gone") return this.#lose(batch, "The provider no longer keeps its results");
      if (stage === "ended") return this.#collect(client, batch);
      const waitedMs = Date.now() - batch.at;
      if (waitedMs > OVERDUE_MS)
        return this.#run.pause("outage", `Batch ${id} has not ended after ${formatDuration(waitedMs)}. Resume later.`);
    }
  }

  async #collect(client: BatchClient, batch: OpenBatch): Promise<void> {
    const { openPermits } = this.#run.state;
    const due = new Map(batch.permits.filter((n) => openPermits.has(n)).map((n) => [this.#idOf(n), n]));
    for (let reads = 0; reads < READS_OF_RESULTS && due.size > 0; reads++) {
      await this.#patiently(async () => {
        for await (const result of client.results(batch.id as string, this.#over.signal)) {
          const permit = due.get(result.id);
          if (permit !== undefined) this.#recipient.settle(permit, result);
          due.delete(result.id);
        }
      });
    }
    for (const permit of due.values()) this.#recipient.giveUp(permit, "Its batch ended with no result for it.");
    this.#record({ kind: "collected", batch: batch.n });
    this.#tell(batch, "ended");
    this.#recipient.release();
  }

  #lose(batch: OpenBatch, why: string): void {
    const which = `A batch of ${plural(batch.permits.length, "request")} is lost. ${why}`;
    this.#run.warn(`${which}. They are sent again, and the most that it can have cost counts against the cap.`);
    for (const permit of batch.permits) this.#recipient.giveUp(permit, "Its batch was lost.");
    this.#record({ kind: "lost", batch: batch.n });
    this.#tell(batch, "ended");
    this.#recipient.release();
  }
}
