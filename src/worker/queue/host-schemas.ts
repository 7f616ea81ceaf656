// What a worker may say on a child's behalf. The run records much of it, so none of it is taken on trust.
import * as z from "zod";
import type { LoopEvent } from "../../loop/events.js";
import type { Host } from "../../loop/host.js";
import { HOOK_EVENTS } from "../../policy/hooks/protocol.js";
import { taskTool } from "../../tools/task.js";
import { writtenSchema } from "../../transcript/outcome.js";
import { fileChangeSchema } from "../../transcript/run-records.js";
import { cacheTtlSchema, usageSchema } from "../../transcript/usage-schema.js";

const text = z.string();
const count = z.number().nonnegative();
const mailbox = z.object({ read: count, maxBytes: count });
const place = z.object({ key: text.regex(/^[\w-]+$/), maxBytes: count, sharedChars: count.optional() });
const resource = z.literal("shell");
const fault = z.object({
  fault: text,
  message: text,
  maybeBilled: z.boolean(),
  usageSoFar: usageSchema.optional(),
  retryAfterMs: count.optional(),
});
const paid = z.object({
  fault: z.never().optional(),
  stopReason: text,
  usage: usageSchema,
  searches: count.optional(),
  costUsd: count.nullable(),
  savedUsd: z.number().nullable(),
  durationMs: z.number(),
});
export const permitRequestSchema = z.object({
  model: text,
  mostInputTokens: count,
  newInputTokens: count,
  maxTokens: count,
  wasCut: z.boolean().optional(),
  searches: count.optional(),
  turn: z.object({ mailbox, stage: z.enum(["first", "middle", "last"]), number: count, tokens: count }).optional(),
  batch: z.never().optional(),
  renewal: cacheTtlSchema.optional(),
});
const question = z.strictObject({
  key: text,
  tool: text,
  input: z.unknown(),
  summary: text,
  reason: text,
  grants: z.array(text),
  change: fileChangeSchema.optional(),
});

const HOST_ARGUMENTS: Record<keyof Host, z.ZodType> = {
  permit: z.tuple([permitRequestSchema]),
  responseStarted: z.tuple([count, z.array(z.object({ unit: text, limit: z.number(), remaining: z.number() }))]),
  patience: z.tuple([count, z.number().nonnegative()]),
  settle: z.tuple([count, z.union([paid, fault])]),
  awaitBatch: z.tuple([count, text.nullable()]),
  awaitRetry: z.tuple([fault, count]),
  awaitMail: z.tuple([mailbox]),
  runHooks: z.tuple([z.object({ hook_event_name: z.enum(HOOK_EVENTS), cwd: z.never().optional() })]),
  ask: z.tuple([question]),
  land: z.tuple([z.object({ moment: z.literal("end"), written: writtenSchema })]),
  objectionToCheck: z.tuple([z.object({ written: writtenSchema, writes: z.array(text) })]),
  lock: z.tuple([resource]),
  unlock: z.tuple([resource]),
  // A worker's files reach the run only by way of a copy.
  watch: z.never(),
  unwatch: z.never(),
  startChildren: z.tuple([taskTool.input, place]),
  messageChild: z.tuple([text, text, place]),
  stopChild: z.tuple([text, place]),
  hasCall: z.tuple([text]),
  listChildren: z.tuple([]),
  callTool: z.tuple([text, z.unknown(), text]),
};

export const hostCallSchema = z.discriminatedUnion(
  "method",
  Object.entries(HOST_ARGUMENTS).map(([method, args]) => z.object({ method: z.literal(method), args })) as never,
) as z.ZodType<{ method: keyof Host; args: unknown[] }>;

const call = { callKey: text, toolUseId: text, name: text, summary: text };

export const loopEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("request_start"), turn: count, model: text, inputTokens: count }),
  z.object({ type: z.literal("delta"), kind: z.enum(["text", "thinking"]), text }),
  z.object({ type: z.literal("message"), turn: count, text, stopReason: text, contextTokens: count }),
  z.object({ type: z.literal("tool_call"), ...call, input: z.unknown() }),
  z.object({
    type: z.literal("tool_result"),
    ...call,
    isError: z.boolean(),
    denied: z.boolean(),
    durationMs: z.number(),
  }),
  z.object({ type: z.literal("retry"), attempt: count, fault: text, message: text }),
  z.object({ type: z.literal("compaction"), stage: text, tokensBefore: count, tokensAfter: count }),
  z.object({ type: z.literal("warning"), message: text }),
]) as z.ZodType<LoopEvent>;
