import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job, Worker } from "bullmq";
import { messageOf } from "../base/errors.js";
import { startLimit } from "../base/time-limit.js";
import type { Channel } from "../worker/queue/channel.js";
import { describeMalformed, ChannelHub } from "../worker/queue/channel-hub.js";
import { jobSchema, PROTOCOL, type SeatRequest, TAKEOVERS } from "../worker/queue/messages.js";
import { othersThatAreWell } from "../worker/queue/roster.js";
import type { QueueServer } from "../worker/queue/server.js";
import type { Machine } from "./machine.js";
import { Seat } from "./seat.js";
import type { Hosting } from "./remote-host.js";

/** A job may be left over from a run that died, and must not hold a slot for a whole lease. */
const GREETING_MS = 5000;
const RETRY_MS = 250;

export interface Held {
  request: SeatRequest;
  seat: Seat;
  channel: Channel;
}

/** Takes a job from the queue whenever a slot is free, and keeps its lease for as long as its seat is open. */
export class Dispatcher implements Hosting {
  readonly held = new Set<Held>();
  readonly #server: QueueServer;
  readonly #hub: ChannelHub;
  readonly #worker: Worker;
  readonly #draining = new AbortController();
  readonly #leaving = new AbortController();
  readonly #serving = new Set<Promise<void>>();
  readonly #said = new Set<string>();

  private constructor(
    readonly machine: Machine,
    readonly name: string,
    server: QueueServer,
    readonly leave: (why: string) => void,
  ) {
    this.#server = server;
    this.#hub = new ChannelHub(server, (message) => machine.log("warning", message));
    this.#worker = server.worker();
    setMaxListeners(0, this.#leaving.signal);
  }

  /** `leave` is called when the worker may spend no more. */
  static async start(
    machine: Machine,
    name: string,
    server: QueueServer,
    leave: (why: string) => void,
  ): Promise<Dispatcher> {
    const dispatcher = new Dispatcher(machine, name, server, leave);
    await server.relay.subscribe(TAKEOVERS, ({ data }) => dispatcher.#onTakeover(data));
    await dispatcher.#worker.startStalledCheckTimer();
    void dispatcher.#takeJobs();
    return dispatcher;
  }

  get leaving(): AbortSignal {
    return this.#leaving.signal;
  }

  get isDraining(): boolean {
    return this.#draining.signal.aborted;
  }

  /** Takes no more jobs. Resolves when the last seat has closed. */
  async drain(): Promise<void> {
    this.#draining.abort();
    while (this.held.size > 0) await Promise.all([...this.held].map(({ seat }) => seat.finished));
  }

  /** Has every agent go back to its run at the end of its step. */
  handBack(why: string): void {
    this.#leaving.abort(why);
  }

  /** Closes every seat at once. Resolves when the queue has been told, which it may never be. */
  async close(): Promise<void> {
    this.#draining.abort();
    await this.#hub.close("the worker was stopped");
    await Promise.all(this.#serving);
  }

  async #takeJobs(): Promise<void> {
    const { signal } = this.#draining;
    const { slots } = this.machine;
    while (!signal.aborted) {
      try {
        // No slot is held during the wait for a job, or an agent that is here already could not go on.
        (await slots.hold(signal))();
        while (!signal.aborted && (await this.#leavesJobsToOthers())) await sleep(RETRY_MS);
        signal.throwIfAborted();
        const token = randomBytes(8).toString("hex");
        const job = await this.#worker.getNextJob(token);
        if (!job) continue;
        // It may have fallen sick while it waited.
        if (await this.#leavesJobsToOthers()) {
          await job.moveToWait(token);
          continue;
        }
        this.machine.health.tookJob();
        const serving = this.#serve(job, token).finally(() => this.#serving.delete(serving));
        this.#serving.add(serving);
      } catch (error) {
        if (signal.aborted) return;
        this.#server.report(error);
        await sleep(RETRY_MS);
      }
    }
  }

  /** When every worker is sick, all go on trying, as a run does without a queue. */
  async #leavesJobsToOthers(): Promise<boolean> {
    return (
      this.machine.health.isResting && (await othersThatAreWell(this.#server, this.#server.relay.nodeId)).length > 0
    );
  }

  async #serve(job: Job, token: string): Promise<void> {
    const { leaseMs } = this.#server;
    // If the server has forgotten the job, the seat goes on without it.
    const renewal = setInterval(() => void job.extendLock(token, leaseMs).catch(() => undefined), leaseMs / 3);
    try {
      const request = jobSchema.safeParse(job.data);
      if (request.success)
        await this.#sit(request.data, job.id ?? "", await this.machine.slots.hold(this.#draining.signal));
      else this.machine.log("warning", describeMalformed("job", request.error));
    } catch (error) {
      if (!this.isDraining) this.machine.log("warning", messageOf(error));
    }
    clearInterval(renewal);
    // A run that still wants a seat adds its job again.
    await job.moveToCompleted(null, token, false).catch(() => undefined);
  }

  async #sit(request: SeatRequest, jobId: string, giveBackSlot: () => void): Promise<void> {
    const { relay, leaseMs } = this.#server;
    const channel = this.#hub.open(request.node, randomBytes(8).toString("hex"));
    const onDecline = (why: string): void => this.#sayOnce(`Declined a job of run ${request.runId}: ${why}`);
    const held = { request, channel, seat: new Seat(this, channel, giveBackSlot, onDecline) };
    const { seat } = held;
    const me = { id: relay.nodeId, name: this.name, jobId };
    const limit = startLimit(GREETING_MS, () => channel.close("the run did not answer"));
    const onGreeted = (theirs: { leaseMs: number }): void => {
      limit.clear();
      channel.agreeOnLease(theirs.leaseMs);
    };
    if (request.protocol === PROTOCOL) seat.peer.ask("hello", { ...me, leaseMs }).then(onGreeted, () => undefined);
    else {
      const why = `it speaks protocol ${PROTOCOL}, and the run speaks ${request.protocol}. Use the same version of brood on both.`;
      onDecline(why);
      seat.peer.tell("decline", { ...me, why });
    }
    this.held.add(held);
    const why = await channel.closed;
    limit.clear();
    if (seat.isOccupied) this.#sayOnce(`Dropped what run ${request.runId} had here: ${why}.`);
    await seat.finished.finally(() => this.held.delete(held));
  }

  #sayOnce(message: string): void {
    if (this.#said.has(message)) return;
    this.#said.add(message);
    this.machine.log("warning", message);
    setTimeout(() => this.#said.delete(message), 60_000).unref();
  }

  #onTakeover(data: unknown): void {
    const takeover = jobSchema.omit({ protocol: true }).safeParse(data);
    if (!takeover.success) return this.machine.log("warning", describeMalformed("message", takeover.error));
    const { runId, node } = takeover.data;
    for (const { request, channel } of this.held)
      if (request.runId === runId && request.node !== node) channel.close("another process has taken the run over");
  }
}
