import * as z from "zod";
import { stamp } from "./jsonl.js";

/** Which cache breakpoints a request carries: the usual ones, only those that siblings share, or none. */
export const cacheMarksSchema = z.enum(["all", "shared", "none"]);
export type CacheMarks = z.infer<typeof cacheMarksSchema>;

/** What a permit says of a request that goes in a batch. */
export const batchTermsSchema = z.object({
  /** Which of its agent's turns it is, by which the agent finds it again. */
  turn: z.number(),
  maxTokens: z.number(),
  marks: cacheMarksSchema,
  /** It tries out the cache, and may cost this many dollars more than the safest way would. */
  risk: z.object({ ifHit: z.number(), ifMissed: z.number() }).optional(),
});
export type BatchTerms = z.infer<typeof batchTermsSchema>;

export const batchRecordSchema = z.object({
  ...stamp,
  type: z.literal("batch"),
  step: z.discriminatedUnion("kind", [
    /** Before it is sent. The other steps name it by this record's number. */
    z.object({ kind: z.literal("sending"), model: z.string(), permits: z.array(z.number()) }),
    z.object({ kind: z.literal("sent"), batch: z.number(), id: z.string() }),
    /** It is given up, but stays open: what it had answered is billed, and can still be collected. */
    z.object({ kind: z.literal("cancelled"), batch: z.number() }),
    /** One that was refused cost nothing. One that is lost may have, so its permits stay open. */
    z.object({ kind: z.enum(["collected", "refused", "lost"]), batch: z.number() }),
  ]),
});
export type BatchStep = z.infer<typeof batchRecordSchema>["step"];

/** A batch that is, or may be, at the provider. */
export interface OpenBatch {
  readonly n: number;
  readonly at: number;
  /** That of its first request, which tells its provider. */
  readonly model: string;
  readonly permits: readonly number[];
  id: string | undefined;
  isCancelled: boolean;
}

/** A run's dealings with a provider's batch API. */
export class ProviderBatches {
  readonly open = new Map<number, OpenBatch>();
  readonly ids = new Set<string>();
  /** Unsettled permits whose requests may have reached the provider. */
  readonly sent = new Set<number>();
  /** By agent, the last request that was to go in a batch. An agent that has ended has no use for its reply. */
  readonly claims = new Map<string, BatchTerms & { permit: number }>();
  /** The requests that batches have answered. */
  answered = 0;

  get isUsed(): boolean {
    return this.claims.size + this.open.size + this.ids.size > 0;
  }

  apply({ n, at, step }: z.infer<typeof batchRecordSchema>): void {
    if (step.kind === "sending") {
      this.open.set(n, { n, at, model: step.model, permits: step.permits, id: undefined, isCancelled: false });
      for (const permit of step.permits) this.sent.add(permit);
      return;
    }
    const batch = this.open.get(step.batch);
    if (!batch) return;
    if (step.kind === "sent") return void this.ids.add((batch.id = step.id));
    if (step.kind === "cancelled") return void (batch.isCancelled = true);
    this.open.delete(step.batch);
    if (step.kind === "refused") for (const permit of batch.permits) this.sent.delete(permit);
  }

  settle(permit: number, isBilled: boolean): void {
    if (this.sent.delete(permit) && isBilled) this.answered++;
  }
}
