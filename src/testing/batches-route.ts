import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import * as z from "zod";
import { parseBody } from "./body.js";
import type { MessagesRoute } from "./messages-route.js";
import { timestamp } from "./record.js";
import { invalid, Refusal } from "./refusal.js";
import type { BatchOptions, BatchRoute, ScriptedBatch } from "./types.js";

export const BATCHES_PATH = "/v1/messages/batches";
export const MAX_BATCH_BYTES = 256 * 1024 * 1024;
const DAY_MS = 86_400_000;

const ROUTES = new Map<string, BatchRoute>([
  ["POST /", "create"],
  ["GET /", "list"],
  ["GET ID/", "retrieve"],
  ["POST ID/cancel", "cancel"],
  ["GET ID/results", "results"],
]);

const createSchema = z.strictObject({
  requests: z
    .array(z.strictObject({ custom_id: z.string().regex(/^[\w-]{1,64}$/), params: z.looseObject({}) }))
    .min(1)
    .max(100_000),
});
type Requests = z.infer<typeof createSchema>["requests"];

interface Progress {
  createdAt: number;
  canceledAt?: number;
  endedAt?: number;
  wake?: () => void;
  results: { custom_id: string; result: { type: string } }[];
}

/** A body to send, or nothing if the connection is to break in its place. */
export type BatchAnswer = { json: object } | { lines: object[] } | undefined;

/** A number from 0 to 1 that is the same in every run. */
function chance(seed: string): number {
  return createHash("sha256").update(seed).digest().readUInt32BE() / 2 ** 32;
}

/** The Message Batches API. Each request is checked, answered and billed as a direct one is, at half the price. */
export class BatchesRoute {
  readonly batches: ScriptedBatch[] = [];
  readonly #progress = new Map<ScriptedBatch, Progress>();
  readonly #options: BatchOptions;
  readonly #messages: MessagesRoute;
  readonly #now: () => number;

  constructor(options: BatchOptions, messages: MessagesRoute, now: () => number) {
    this.#options = options;
    this.#messages = messages;
    this.#now = now;
  }

  async answer(method: string, url: URL, headers: IncomingHttpHeaders, bytes?: Buffer): Promise<BatchAnswer> {
    const [id, action = ""] = url.pathname.slice(BATCHES_PATH.length + 1).split("/");
    const route = `${method} ${id ? "ID" : ""}/${action}`;
    const name = ROUTES.get(route);
    if (!name) throw new Refusal({ status: 404, message: `Not found: ${method} ${url.pathname}` });
    const trouble = await this.#options.before?.(name);
    if (trouble && trouble !== "reset") throw new Refusal(trouble.error);
    const answer = await this.#perform(name, id, url, headers, bytes);
    return trouble ? undefined : answer;
  }

  async #perform(
    name: BatchRoute,
    id: string | undefined,
    url: URL,
    headers: IncomingHttpHeaders,
    bytes?: Buffer,
  ): Promise<BatchAnswer> {
    if (name === "list") return { json: this.#list(url, headers) };
    const batch = name === "create" ? await this.#create(bytes, headers) : this.batches.find((each) => each.id === id);
    const progress = batch && this.#progress.get(batch);
    if (!batch || !progress) throw new Refusal({ status: 404, message: `No batch has the id ${id}` });
    if (name === "retrieve") batch.polledAt.push(timestamp());
    if (name === "cancel" && batch.status === "in_progress") {
      batch.status = "canceling";
      progress.canceledAt = this.#now();
      progress.wake?.();
    }
    if (name !== "results") return { json: this.#describe(batch, headers) };
    if (batch.status !== "ended") throw invalid(`Batch ${id} has not ended, so it has no results yet`);
    return { lines: progress.results };
  }

  async #create(bytes: Buffer | undefined, headers: IncomingHttpHeaders): Promise<ScriptedBatch> {
    if (!bytes) throw new Refusal({ status: 413, message: "The batch exceeds the maximum size of 256 MB" });
    const parsed = createSchema.safeParse(parseBody(bytes));
    if (!parsed.success) throw invalid(z.prettifyError(parsed.error));
    const { requests } = parsed.data;
    const customIds = requests.map(({ custom_id }) => custom_id);
    if (new Set(customIds).size < customIds.length) throw invalid("requests: each custom_id must be unique");
    const id = `msgbatch_${this.batches.length}`;
    const batch: ScriptedBatch = { id, customIds, status: "in_progress", startedAt: timestamp(), polledAt: [] };
    const progress: Progress = { createdAt: this.#now(), results: [] };
    this.batches.push(batch);
    this.#progress.set(batch, progress);
    void this.#process(batch, progress, requests, headers);
    await this.#options.onCreate?.(batch);
    return batch;
  }

  async #process(
    batch: ScriptedBatch,
    progress: Progress,
    requests: Requests,
    headers: IncomingHttpHeaders,
  ): Promise<void> {
    const { hold, cacheHitRate = 1, drops } = this.#options;
    await Promise.race([hold?.(batch), new Promise<void>((resolve) => (progress.wake = resolve))]);
    const results = requests.map(async ({ custom_id, params }, index) => {
      const dropped = batch.status === "canceling" ? "canceled" : drops?.(batch, index);
      const hitsCache = chance(`${batch.id}/${index}`) < cacheHitRate;
      const result = dropped
        ? { type: dropped }
        : await this.#messages.answerInBatch(params, headers, batch.id, hitsCache);
      return { custom_id, result };
    });
    // The API keeps to no order, and no client may count on one.
    progress.results = (await Promise.all(results)).reverse();
    progress.endedAt = this.#now();
    batch.status = "ended";
  }

  #list({ searchParams }: URL, headers: IncomingHttpHeaders): object {
    const newestFirst = this.batches.toReversed();
    const start = newestFirst.findIndex(({ id }) => id === searchParams.get("after_id")) + 1;
    const page = newestFirst.slice(start, start + (Number(searchParams.get("limit")) || 20));
    return {
      data: page.map((batch) => this.#describe(batch, headers)),
      has_more: start + page.length < newestFirst.length,
      first_id: page[0]?.id ?? null,
      last_id: page.at(-1)?.id ?? null,
    };
  }

  #describe(batch: ScriptedBatch, { host }: IncomingHttpHeaders): object {
    const { id, status, customIds } = batch;
    const { createdAt, canceledAt, endedAt, results } = this.#progress.get(batch) as Progress;
    const time = (at: number | undefined): string | null => (at === undefined ? null : new Date(at).toISOString());
    const counts = ["succeeded", "errored", "canceled", "expired"].map((type) => [
      type,
      results.filter(({ result }) => result.type === type).length,
    ]);
    return {
      id,
      type: "message_batch",
      processing_status: status,
      request_counts: { processing: customIds.length - results.length, ...Object.fromEntries(counts) },
      created_at: time(createdAt),
      expires_at: time(createdAt + DAY_MS),
      cancel_initiated_at: time(canceledAt),
      ended_at: time(endedAt),
      archived_at: null,
      results_url: status === "ended" ? `http://${host}${BATCHES_PATH}/${id}/results` : null,
    };
  }
}
