import * as z from "zod";
import { batchRecordSchema, batchTermsSchema } from "./batch-records.js";
import { causeSchema } from "./cause.js";
import { stamp } from "./jsonl.js";
import { KIND_NAMES } from "./kinds.js";
import { endStatusSchema, outcomeSchema } from "./outcome.js";
import { scoreRecordSchema, suiteRecordSchema } from "./suite-records.js";
import { usageSchema } from "./usage-schema.js";
import { workflowRecordSchemas } from "./workflow-records.js";
import { workspaceRecordSchema } from "./workspace-records.js";

export const ROOT_ID = "root";
/** Opens the key of a message that a person sent. */
export const USER_KEY = "user-";

/** The key of a message to which its sender gave an id. */
export function keyOfMessage(id: string): string {
  return `${USER_KEY}m${id}`;
}

/** What a call would do to a file, as that stood when the question was put. */
export const fileChangeSchema = z.object({
  /** The lines of a unified diff. */
  diff: z.array(z.string()),
  isNew: z.boolean().optional(),
  /** Where a link in the path leads. */
  target: z.string().optional(),
  /** Why the call would fail. The diff then shows only its input. */
  problem: z.string().optional(),
});
export type FileChange = z.infer<typeof fileChangeSchema>;

export const decisionSchema = z.enum(["allow", "always", "deny"]);
export type Decision = z.infer<typeof decisionSchema>;

const modelLimitsSchema = z.object({ window: z.number(), maxOutputTokens: z.number() });

const session = {
  /** The options in force, and those of them that were given and not read from a file. A resume starts from the latter. */
  options: z.record(z.string(), z.unknown()),
  asked: z.record(z.string(), z.unknown()),
  /** The parent's model, and that of children for which none was chosen. */
  model: z.string(),
  childModel: z.string(),
  models: z.record(z.string(), modelLimitsSchema),
  /** Names of the tools that were given in code. */
  tools: z.array(z.string()),
  hasHooksInCode: z.boolean(),
  /** Of the project's files that needed trust, as they were when they got it. */
  trustedDigest: z.string().optional(),
  /** Another agent set it to work, through `brood mcp`. */
  byCaller: z.boolean().optional(),
};

export const runRecordSchema = z.discriminatedUnion("type", [
  z.object({
    ...stamp,
    type: z.literal("run"),
    format: z.number(),
    id: z.string(),
    kind: z.enum(KIND_NAMES),
    prompt: z.string(),
    cwd: z.string(),
    /** The folder that brood was started from, by which `last` finds the run. */
    startedIn: z.string(),
    /** The runs that this one was forked from, oldest first. */
    forkedFrom: z.array(z.string()),
    /** The user's name for it, and a digest of each part of the job, which a later command of that name must match. */
    name: z.string().optional(),
    job: z.record(z.string(), z.string()).optional(),
    ...session,
  }),
  /** A process took the run up again. Its `format` keeps an older brood from misreading what follows. */
  z.object({ ...stamp, type: z.literal("resume"), format: z.number().optional(), ...session }),
  z.object({
    ...stamp,
    type: z.literal("spawn"),
    /** Names the call that started these children; their ids follow from it. */
    key: z.string(),
    parentId: z.string(),
    description: z.string(),
    prompt: z.string(),
    agentType: z.string(),
    model: z.string().optional(),
    background: z.boolean(),
    items: z.array(z.string()).optional(),
    /** Each works on a copy of its own, which must pass these commands to be merged. */
    isolated: z.boolean().optional(),
    verify: z.string().optional(),
    /** brood started it, to mend work that failed its check as a whole. In a map it is no item. */
    repair: z.boolean().optional(),
    /** brood started it, to reduce a map's reports, in groups of at most so many bytes. It is no item either. */
    reduces: z.object({ room: z.number() }).optional(),
    /** Its report goes into no agent's context as it is, and so has no cap. */
    wholeReport: z.boolean().optional(),
    /** The prompts of other calls in the same reply begin with this many of its characters. */
    sharedChars: z.number().optional(),
    outputSchema: z.record(z.string(), z.unknown()).optional(),
    /** It is a workflow that the parent runs, and has no model. */
    workflow: z.boolean().optional(),
    /** A workflow's script started it, with these options. With `keepsBranch`, its work is left on a branch. */
    call: z
      .object({
        phase: z.string().optional(),
        effort: z.string().optional(),
        disallowedTools: z.array(z.string()).optional(),
        readOnly: z.boolean().optional(),
        keepsBranch: z.boolean().optional(),
      })
      .optional(),
    /** In a suite: it leads a job of its own, as a parent does. */
    scope: z.enum(["attempt", "grader"]).optional(),
  }),
  /** An agent that had ended works again: with its context and a message, or afresh. */
  z.object({
    ...stamp,
    type: z.literal("continue"),
    key: z.string(),
    agentId: z.string(),
    background: z.boolean(),
    message: z.string().optional(),
    redo: z.object({ prompt: z.string().optional() }).optional(),
  }),
  z.object({
    ...stamp,
    type: z.literal("status"),
    agentId: z.string(),
    status: z.enum(["running", "waiting"]),
    model: z.string(),
  }),
  z.object({
    ...stamp,
    type: z.literal("permit"),
    agentId: z.string(),
    model: z.string(),
    /** The request's worst case. */
    usd: z.number().nullable(),
    tokens: z.number(),
    /** The agent's running time so far. */
    runningMs: z.number(),
    batch: batchTermsSchema.optional(),
  }),
  z.object({
    ...stamp,
    type: z.literal("settle"),
    permit: z.number(),
    agentId: z.string(),
    model: z.string(),
    usage: usageSchema,
    searches: z.number().optional(),
    usd: z.number().nullable(),
    /** What it cost less than with no cache. A request that was not billed has none. */
    savedUsd: z.number().nullish(),
    durationMs: z.number(),
  }),
  /** The server ended a stream with an error, so less than the worst case can have been billed. */
  z.object({
    ...stamp,
    type: z.literal("bound"),
    permit: z.number(),
    agentId: z.string(),
    usd: z.number().nullable(),
    tokens: z.number(),
  }),
  z.object({ ...stamp, type: z.literal("message"), key: z.string(), agentId: z.string(), text: z.string() }),
  /** The agent loaded a skill that brings hooks or takes tools away, or the user ran one by name. */
  z.object({
    ...stamp,
    type: z.literal("skill"),
    agentId: z.string(),
    name: z.string(),
    /** The user ran it by name, and its `allowed-tools` apply. */
    allows: z.boolean().optional(),
    /** What the run's prompt, which named it, stands for. */
    brief: z.string().optional(),
  }),
  /** With `--reuse`: the earlier child whose turns the agent took over, or why there is none. */
  z.object({
    ...stamp,
    type: z.literal("reuse"),
    agentId: z.string(),
    from: z.object({ run: z.string(), agent: z.string() }).optional(),
    why: z.string().optional(),
  }),
  /** The children of a background call have all ended, and their reports await their parent. */
  z.object({ ...stamp, type: z.literal("reports"), key: z.string() }),
  z.object({
    ...stamp,
    type: z.literal("question"),
    key: z.string(),
    agentId: z.string(),
    tool: z.string(),
    input: z.unknown(),
    summary: z.string(),
    reason: z.string(),
    /** What "always" would allow. Empty when it can only be allowed once. */
    grants: z.array(z.string()),
    change: fileChangeSchema.optional(),
  }),
  z.object({
    ...stamp,
    type: z.literal("answer"),
    key: z.string(),
    decision: decisionSchema,
    /** Why the person said no. */
    message: z.string().optional(),
    /** Allow rules that the person gave with a yes, for the whole run. */
    rules: z.array(z.string()).optional(),
  }),
  /** The user asked for the agent's history to be summarised. */
  z.object({ ...stamp, type: z.literal("compact"), agentId: z.string() }),
  z.object({ ...stamp, type: z.literal("limits"), limits: z.record(z.string(), z.number().nullable()) }),
  batchRecordSchema,
  workspaceRecordSchema,
  suiteRecordSchema,
  scoreRecordSchema,
  ...workflowRecordSchemas,
  z.object({ ...stamp, type: z.literal("stop"), agentId: z.string(), cause: causeSchema, reason: z.string() }),
  z.object({
    ...stamp,
    type: z.literal("agent_end"),
    agentId: z.string(),
    runningMs: z.number(),
    outcome: outcomeSchema,
  }),
  z.object({
    ...stamp,
    type: z.literal("run_end"),
    status: endStatusSchema,
    cause: causeSchema.nullable(),
    reason: z.string().nullable(),
    /** The agent whose answer is a map's result. */
    reducedBy: z.string().optional(),
    costUsd: z.number().nullable(),
    unconfirmedUsd: z.number().nullable(),
    children: z.number(),
    itemsLeft: z.number(),
  }),
]);

export type RunRecord = z.infer<typeof runRecordSchema>;
export type RunRecordOf<Type extends RunRecord["type"]> = Extract<RunRecord, { type: Type }>;
