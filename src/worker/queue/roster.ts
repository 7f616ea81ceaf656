import * as z from "zod";
import { parseJson } from "../../transcript/jsonl.js";
import type { QueueServer } from "./server.js";

const TOPIC = "workers.";
const LOOK_MS = 250;
/** A server that has restarted has forgotten it. */
const REPEAT_MS = 2000;

const workerStatusSchema = z.object({
  id: z.string(),
  name: z.string(),
  version: z.string(),
  protocol: z.number(),
  /** Children that it runs at once, and how many it is running. */
  slots: z.number(),
  busy: z.number(),
  /** Children that it holds while they wait for theirs, or for a person. */
  waiting: z.number(),
  /** The runs that it is serving. */
  runs: z.array(z.string()),
  /** Which shell commands it runs for a job. */
  commands: z.enum(["none", "listed", "sandboxed", "all"]),
  draining: z.boolean(),
  /** Its API fails, so it leaves jobs to the others. */
  sick: z.boolean().default(false),
  /** What it has spent since it started; null if a price is unknown. */
  spent_usd: z.number().nullable(),
  started_at: z.string(),
});
export type WorkerStatus = z.infer<typeof workerStatusSchema>;

/** Keeps a worker's status up to date. Each holds for one lease, so a worker that dies drops out of the list. */
export class Announcer {
  readonly #server: QueueServer;
  readonly #status: () => WorkerStatus;
  readonly #timer = setInterval(() => void this.post(), LOOK_MS);
  #last = { json: "", at: 0 };
  #posting: Promise<unknown> | undefined;

  constructor(server: QueueServer, status: () => WorkerStatus) {
    this.#server = server;
    this.#status = status;
  }

  async post(): Promise<void> {
    const { relay, leaseMs, report } = this.#server;
    const status = this.#status();
    const json = JSON.stringify(status);
    const isFresh = json === this.#last.json && Date.now() - this.#last.at < Math.min(leaseMs / 3, REPEAT_MS);
    if (isFresh || this.#posting) return;
    this.#last = { json, at: Date.now() };
    this.#posting = relay.publish(TOPIC + status.id, status, { retain: leaseMs }).catch(report);
    await this.#posting;
    this.#posting = undefined;
  }

  async withdraw(): Promise<void> {
    clearInterval(this.#timer);
    await this.#posting;
    await this.#server.relay.deleteRetained(TOPIC + this.#status().id);
  }
}

/** The workers besides the one with this id that could take over from it. */
export async function othersThatAreWell(server: QueueServer, id: string): Promise<WorkerStatus[]> {
  return (await readStatuses(server)).filter((worker) => worker.id !== id && !worker.sick && !worker.draining);
}

/** @internal */
export async function readStatuses({ relay }: QueueServer): Promise<WorkerStatus[]> {
  const retained = await relay.getRetained();
  return retained
    .filter(({ topic }) => topic.startsWith(TOPIC))
    .flatMap(({ data }) => workerStatusSchema.safeParse(parseJson(data)).data ?? [])
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}
