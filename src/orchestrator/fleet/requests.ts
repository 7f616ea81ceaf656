import type { Job, Queue } from "bullmq";
import { PROTOCOL, type SeatRequest } from "../../worker/queue/messages.js";
import type { QueueServer } from "../../worker/queue/server.js";

/** Enough to keep workers from waiting for the next, and few enough that their priorities stay true. */
const MAX_OPEN = 8;

interface OpenRequest {
  priority: number;
  job: Promise<Job | undefined>;
}

/**
 * A run's jobs in the queue. A job's priority is the number of seats that the run would hold with it, and BullMQ serves
 * the lowest first, so a free slot goes to the run that holds the fewest.
 */
export class SeatRequests {
  readonly #server: QueueServer;
  readonly #queue: Queue;
  readonly #request: SeatRequest;
  readonly #open = new Map<string, OpenRequest>();
  readonly #pending = new Set<Promise<unknown>>();
  #lastNumber = 0;

  constructor(server: QueueServer, runId: string) {
    this.#server = server;
    this.#queue = server.queue();
    this.#request = { protocol: PROTOCOL, runId, node: server.relay.nodeId };
  }

  /** Removes what an earlier process of this run left. */
  async removeStale(): Promise<void> {
    const jobs = await this.#queue.getJobs(["prioritized", "waiting"]);
    const { runId, node } = this.#request;
    for (const job of jobs) if (job?.data?.runId === runId && job.data.node !== node) this.remove(job.id as string);
  }

  /** Has the queue ask for `wanted` seats beyond those that are `held`. */
  adjust(held: number, wanted: number): void {
    const lacking = new Set(Array.from({ length: Math.min(wanted, MAX_OPEN) }, (_, index) => held + index + 1));
    const spare = [...this.#open].filter(([, { priority }]) => !lacking.delete(priority));
    for (const priority of lacking) {
      const [, request] = spare.pop() ?? [];
      if (!request) this.#add(`${this.#request.node}-${++this.#lastNumber}`, priority);
      else {
        request.priority = priority;
        // It fails if a worker has just finished with the job.
        void this.#track(request.job.then((job) => job?.changePriority({ priority })).catch(() => undefined));
      }
    }
    for (const [id] of spare) this.remove(id);
  }

  /** A worker has the job. */
  taken(id: string): void {
    this.#open.delete(id);
  }

  /** Adds again any job that the server has lost. BullMQ ignores one that it has. */
  renew(): void {
    if (this.#pending.size === 0) for (const [id, { priority }] of this.#open) this.#add(id, priority);
  }

  /** A job that a worker holds stays until that is done with it. */
  remove(id: string): void {
    const added = this.#open.get(id)?.job ?? Promise.resolve();
    this.#open.delete(id);
    void this.#track(added.then(() => this.#queue.remove(id)));
  }

  async close(): Promise<void> {
    this.adjust(0, 0);
    await Promise.all(this.#pending);
    await this.#queue.trimEvents(0);
  }

  #add(jobId: string, priority: number): void {
    const options = { jobId, priority, removeOnComplete: true, removeOnFail: true };
    this.#open.set(jobId, { priority, job: this.#track(this.#queue.add("seat", this.#request, options)) });
  }

  #track<Result>(work: Promise<Result>): Promise<Result | undefined> {
    const done = work.catch((error: unknown) => {
      this.#server.report(error);
      return undefined;
    });
    this.#pending.add(done);
    return done.finally(() => this.#pending.delete(done));
  }
}
