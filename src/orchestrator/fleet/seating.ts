import { awakeNow } from "../../base/time-limit.js";
import { Paused } from "../../loop/host.js";
import { ChannelHub } from "../../worker/queue/channel-hub.js";
import { TAKEOVERS } from "../../worker/queue/messages.js";
import { othersThatAreWell, readStatuses } from "../../worker/queue/roster.js";
import type { QueueServer } from "../../worker/queue/server.js";
import type { RunContext } from "../run-context.js";
import { SeatRequests } from "./requests.js";
import { Seat, type SeatOwner, type SeatHolder } from "./seat.js";

const WATCH_MS = 1000;
/** After a worker has declined, so that it is not asked again at once. */
const REST_MS = 250;
/** A worker that would do may be just starting. */
const MAX_PATIENCE_MS = 10_000;

interface Waiter {
  resolve(seat: Seat): void;
  reject(error: Error): void;
}

/** Gets seats on workers for a run, in the order of asking, and says so when none is to be had. */
export class Seating implements SeatOwner {
  readonly #run: RunContext;
  readonly #server: QueueServer;
  readonly #hub: ChannelHub;
  readonly #requests: SeatRequests;
  readonly #waiters = new Set<Waiter>();
  readonly #held = new Set<Seat>();
  /** Why each worker last declined, by its id, since any seat was last of use. */
  readonly #refusals = new Map<string, string>();
  /** The workers that declined the last seat that each was asked for. */
  readonly #decliners = new Set<string>();
  readonly #told = new Set<string>();
  readonly #watcher = setInterval(() => this.#watch(), WATCH_MS).unref();
  /** Since when agents have waited while no worker did anything for the run. */
  #idleSince: number | undefined;
  #resting: NodeJS.Timeout | undefined;
  #isLooking = false;

  constructor(run: RunContext, server: QueueServer) {
    this.#run = run;
    this.#server = server;
    this.#hub = new ChannelHub(server, (message) => run.warn(message));
    this.#requests = new SeatRequests(server, run.state.header.id);
    this.#hub.onChannel = (channel) => new Seat(run, channel, this);
    run.halting.signal.addEventListener("abort", () => {
      for (const waiter of this.#waiters) waiter.reject(new Paused(run.halt?.reason));
    });
    this.#takeOver().catch(server.report);
  }

  /** Rejects when `signal` aborts. */
  take(signal: AbortSignal): Promise<Seat> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (this.#run.halt) throw new Paused(this.#run.halt.reason);
      const giveUp = (): void => waiter.reject(signal.reason as Error);
      const ending =
        <Value>(settle: (value: Value) => void) =>
        (value: Value): void => {
          signal.removeEventListener("abort", giveUp);
          this.#waiters.delete(waiter);
          this.#adjust();
          settle(value);
        };
      const waiter: Waiter = { resolve: ending(resolve), reject: ending(reject) };
      signal.addEventListener("abort", giveUp);
      this.#waiters.add(waiter);
      this.#adjust();
    });
  }

  onHello(seat: Seat, { jobId }: SeatHolder): void {
    this.#requests.taken(jobId);
    const [waiter] = this.#waiters;
    if (!waiter) return seat.close("it is not needed");
    this.#held.add(seat);
    void seat.finished.then(() => {
      this.#held.delete(seat);
      // Its worker may not be there to end the job.
      if (seat.wasLost) this.#requests.remove(jobId);
      this.#adjust();
    });
    waiter.resolve(seat);
  }

  async mayMoveFrom({ id, name }: SeatHolder, why: string): Promise<boolean> {
    const others = await othersThatAreWell(this.#server, id).catch(() => []);
    if (others.every((other) => this.#decliners.has(other.id))) return false;
    if (!this.#told.has(id)) this.#run.warn(`The API of worker ${name} fails, so its agents go on elsewhere: ${why}`);
    this.#told.add(id);
    return true;
  }

  onOpened({ id }: SeatHolder): void {
    this.#decliners.delete(id);
    this.#refusals.clear();
    this.#idleSince = undefined;
  }

  onDecline({ id, name, jobId }: SeatHolder, why: string): void {
    const message = `Worker ${name} declines: ${why}`;
    this.#refusals.set(id, message);
    this.#decliners.add(id);
    if (!this.#told.has(message)) this.#run.warn(message);
    this.#told.add(message);
    this.#requests.taken(jobId);
    this.#resting ??= setTimeout(() => {
      this.#resting = undefined;
      this.#adjust();
    }, REST_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#watcher);
    clearTimeout(this.#resting);
    const told = this.#hub.close("the run has ended");
    await Promise.all([...this.#held].map(({ finished }) => finished));
    await this.#server.close(told.then(() => this.#requests.close()));
  }

  /** What an earlier process of this run left would hold slots until its lease ran out. */
  async #takeOver(): Promise<void> {
    const { relay } = this.#server;
    await relay.publish(TAKEOVERS, { runId: this.#run.state.header.id, node: relay.nodeId });
    await this.#requests.removeStale();
  }

  #adjust(): void {
    if (!this.#resting) this.#requests.adjust(this.#held.size, this.#waiters.size);
  }

  #watch(): void {
    this.#requests.renew();
    if (this.#waiters.size === 0 && this.#refusals.size === 0) this.#idleSince = undefined;
    if (this.#waiters.size === 0) return;
    if ([...this.#held].some((seat) => seat.isAtWork)) return void (this.#idleSince = undefined);
    this.#idleSince ??= awakeNow();
    const idleMs = awakeNow() - this.#idleSince;
    if (!this.#isLooking) void this.#lookAtWorkers(idleMs).catch(this.#server.report);
    else this.#pauseIfOverdue(idleMs);
  }

  /** While the server is down, this does not return. */
  async #lookAtWorkers(idleMs: number): Promise<void> {
    this.#isLooking = true;
    const statuses = await readStatuses(this.#server)
      .catch((error: unknown) => {
        this.#pauseIfOverdue(idleMs);
        throw error;
      })
      .finally(() => (this.#isLooking = false));
    if (this.#idleSince === undefined || this.#waiters.size === 0) return;
    const workers = statuses.filter(({ draining }) => !draining);
    const { address, leaseMs } = this.#server;
    const [refusal] = workers.map(({ id }) => this.#refusals.get(id));
    if (refusal && workers.every(({ id }) => this.#refusals.has(id))) {
      if (idleMs >= Math.min(leaseMs, MAX_PATIENCE_MS))
        this.#run.pause("no_worker", `No worker takes the job. ${refusal}`);
      return;
    }
    if (workers.length === 0) this.#pauseIfOverdue(idleMs);
    const message =
      workers.length === 0
        ? `Waiting for a worker. Start one with: brood worker --queue ${address}`
        : "Waiting for a worker: all are busy with other runs.";
    if (this.#told.has(message) || workers.some(({ busy, slots }) => busy < slots)) return;
    this.#told.add(message);
    this.#run.emit({ type: "notice", message });
  }

  #pauseIfOverdue(idleMs: number): void {
    if (idleMs < this.#run.plan.settings.waitOutage * 1000) return;
    const waited = `No worker has come for ${Math.round(idleMs / 1000)} s (--wait-outage)`;
    this.#run.pause("no_worker", `${waited}. Start one for the queue at ${this.#server.address}, and resume.`);
  }
}
