import * as z from "zod";
import { causeSchema } from "./cause.js";
import { replyBlockSchema, textBlockSchema, toolDefinitionSchema, toolResultBlockSchema } from "./content.js";
import { stamp } from "./jsonl.js";
import { deniedSchema, FINAL_STATUSES, sourceSchema } from "./outcome.js";
import { seenSchema } from "./seen-files.js";
import { cacheTtlSchema, usageSchema } from "./usage-schema.js";

const paid = {
  /** The number of the permit in `run.jsonl` that this answers. */
  permit: z.number(),
  model: z.string(),
  usage: usageSchema,
  /** Web searches that the API billed. */
  searches: z.number().optional(),
  costUsd: z.number().nullable(),
  /** What it cost less than with no cache. */
  savedUsd: z.number().nullish(),
  durationMs: z.number(),
};

const limitSchema = z.enum(["max_turns", "budget", "timeout", "context_exhausted"]);
/** A limit of an agent's own, near which it is told to wrap up. */
export type Limit = z.infer<typeof limitSchema>;

const noticeSchema = z.enum([
  ...limitSchema.options,
  "continue_text",
  "call_too_long",
  "ask_for_report",
  "repeated_call",
  "going_in_circles",
  "announced_work",
  "call_as_text",
  "call_lost",
]);
export type Notice = z.infer<typeof noticeSchema>;

/** What may send a report back for more work. */
const reviewerSchema = z.enum(["todos", "hook", "schema", "merge"]);

export function isLimit(notice: Notice): notice is Limit {
  return (limitSchema.options as readonly string[]).includes(notice);
}

export const agentRecordSchema = z.discriminatedUnion("type", [
  z.object({
    ...stamp,
    type: z.literal("agent"),
    format: z.number(),
    id: z.string(),
    parentId: z.string().nullable(),
    model: z.string(),
    effort: z.string().optional(),
    /** The worker thread that the agent started on; 0 is the main thread. */
    thread: z.number(),
    system: z.string(),
    tools: z.array(toolDefinitionSchema),
  }),
  z.object({
    ...stamp,
    type: z.literal("user"),
    /** The task; a later instruction; reports of background children; a word from the runtime. */
    kind: z.enum(["prompt", "message", "reports", "notice"]),
    notice: noticeSchema.optional(),
    sentBackBy: reviewerSchema.optional(),
    mail: z.number().optional(),
    /** The working folder that this tells the agent of. */
    folder: z.string().optional(),
    /** For `{content}`: the file whose text it holds, and the instruction files that came with that. */
    seen: seenSchema.optional(),
    instructions: z.array(z.string()).optional(),
    content: z.array(textBlockSchema),
  }),
  z.object({
    ...stamp,
    type: z.literal("reply"),
    ...paid,
    stopReason: z.string(),
    stopDetail: z.string().optional(),
    maxTokens: z.number(),
    /** The budget allowed fewer output tokens than the agent asked for. */
    rationed: z.boolean().optional(),
    /** Paid for and kept on record, but never sent back, and none of its calls run. */
    discarded: z.boolean().optional(),
    content: z.array(replyBlockSchema),
  }),
  z.object({
    ...stamp,
    type: z.literal("tool_start"),
    index: z.number(),
    name: z.string(),
    summary: z.string(),
    /** It is safe to run again. */
    repeatable: z.boolean(),
  }),
  z.object({
    ...stamp,
    type: z.literal("tool_result"),
    index: z.number(),
    name: z.string(),
    durationMs: z.number(),
    seen: seenSchema.optional(),
    changed: z.array(z.string()).optional(),
    untracked: z.boolean().optional(),
    sources: z.array(sourceSchema).optional(),
    /** Instruction files whose text the result ends with. */
    instructions: z.array(z.string()).optional(),
    denied: deniedSchema.optional(),
    /** The file of the project that a Write or an Edit was for. */
    edited: z.string().optional(),
    content: z.tuple([toolResultBlockSchema]),
  }),
  z.object({ ...stamp, type: z.literal("retry"), attempt: z.number(), fault: z.string(), message: z.string() }),
  /** The small model answered, outside the conversation: for compaction, or for a tool. */
  z.object({ ...stamp, type: z.literal("side_reply"), ...paid, text: z.string() }),
  /** While the agent waited for children, its history was sent again to keep it in the cache for `ttl` more. */
  z.object({ ...stamp, type: z.literal("cache_renewal"), ...paid, ttl: cacheTtlSchema }),
  z.object({ ...stamp, type: z.literal("compaction_requested"), mail: z.number() }),
  z.object({ ...stamp, type: z.literal("compaction_blocked"), reason: z.string() }),
  z.object({
    ...stamp,
    type: z.literal("compaction"),
    stage: z.enum(["drop_thinking", "clear_results", "summary", "key_facts", "full_summary", "mechanical"]),
    /** Tombstones: records that are no longer sent, and results that are sent as a placeholder. */
    removed: z.array(z.number()),
    cleared: z.array(z.number()),
    tokensBefore: z.number(),
    tokensAfter: z.number(),
    window: z.number(),
    /** The API refused a request, and so showed the window to be this small. */
    windowLearned: z.boolean().optional(),
    /** The model that refused, and the window that it was taken to have. */
    learnedOf: z.object({ id: z.string(), window: z.number() }).optional(),
    /** What thinking said is kept as text. Format 1 dropped it, and what was sent then must be sent the same. */
    keepsNotes: z.boolean().optional(),
    /** The cleared results held images that the server would not take, and their placeholders say so. */
    imagesRefused: z.boolean().optional(),
    content: z.array(textBlockSchema),
  }),
  /** What came before was copied from another agent or run. Calls still open get `answer`, and counts start anew. */
  z.object({ ...stamp, type: z.literal("fork"), from: z.string(), answer: z.string(), newAgent: z.boolean() }),
  /** The replies above are those of a child of another run, and cost nothing. The results are this run's, and were the same. */
  z.object({ ...stamp, type: z.literal("reused"), run: z.string(), agent: z.string() }),
  z.object({
    ...stamp,
    type: z.literal("end"),
    status: z.enum(FINAL_STATUSES),
    cause: causeSchema.nullable(),
    error: z.string().nullable(),
    report: z.string(),
    structuredOutput: z.unknown().optional(),
  }),
]);

export type AgentRecord = z.infer<typeof agentRecordSchema>;
export type AgentRecordOf<Type extends AgentRecord["type"]> = Extract<AgentRecord, { type: Type }>;
export type CompactionStage = AgentRecordOf<"compaction">["stage"];
