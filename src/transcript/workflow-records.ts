import * as z from "zod";
import { stamp } from "./jsonl.js";
import { denialSchema } from "./outcome.js";

const filled = z.string().regex(/\S/, "must not be empty");

export const workflowMetaSchema = z.object({
  name: filled,
  description: filled,
  whenToUse: z.string().optional(),
  /** The default of `--verify-at`. */
  verifyAt: z.enum(["each", "end"]).optional(),
  phases: z
    .array(z.object({ title: z.string(), detail: z.string().optional(), model: z.string().optional() }))
    .optional(),
});
export type WorkflowMeta = z.infer<typeof workflowMetaSchema>;

const sourceSchema = z.object({ file: z.string(), source: z.string() });
export type WorkflowSource = z.infer<typeof sourceSchema>;

/** The script runs from its top, and may keep results of earlier passes. */
const passRecordSchema = z.object({
  ...stamp,
  type: z.literal("workflow_pass"),
  agentId: z.string(),
  meta: workflowMetaSchema,
  /** Null for a function given in code. */
  script: sourceSchema.nullable(),
  args: z.unknown().optional(),
  /** What the script's `budget` says at its start. */
  budget: z.object({ total: z.number().nullable(), spent: z.number() }),
});
export type PassRecord = z.infer<typeof passRecordSchema>;

/** What a call came to. The script gets these in the order of their records. */
const resultRecordSchema = z.object({
  ...stamp,
  type: z.literal("workflow_result"),
  agentId: z.string(),
  /** A hash of what was asked, and how many equal calls came before. */
  call: z.string(),
  /** A small value stands here, and a large one in a file of JSON. With `error`, the call throws. */
  value: z.unknown().optional(),
  valuePath: z.string().optional(),
  error: z.string().optional(),
  budget: passRecordSchema.shape.budget,
  /** The next pass runs it again. */
  failed: z.boolean().optional(),
  /** For an agent that failed or could not start: which, and why. The workflow then fails. */
  failure: z.string().optional(),
  denial: denialSchema.optional(),
  /** The files that it changed, or true if those are not known. An empty list: it changed something else. */
  changed: z.union([z.array(z.string()), z.literal(true)]).optional(),
  /** For a command, `read` or `glob` that only looked: the files or folders that it read, or true for any. */
  reads: z.union([z.array(z.string()), z.literal(true)]).optional(),
  /** For a result that was kept from an earlier pass: the number of its first record. */
  keptFrom: z.number().optional(),
});
export type ResultRecord = z.infer<typeof resultRecordSchema>;

/** A command that must not run twice is about to run. */
const commandRecordSchema = z.object({
  ...stamp,
  type: z.literal("workflow_command"),
  agentId: z.string(),
  call: z.string(),
  command: z.string(),
});

const logRecordSchema = z.object({
  ...stamp,
  type: z.literal("workflow_log"),
  agentId: z.string(),
  kind: z.enum(["log", "phase", "warning"]),
  text: z.string(),
});
export type LogRecord = z.infer<typeof logRecordSchema>;

export const workflowRecordSchemas = [
  passRecordSchema,
  resultRecordSchema,
  commandRecordSchema,
  logRecordSchema,
] as const;
type WorkflowRecord = z.infer<(typeof workflowRecordSchemas)[number]>;

/** One workflow of a run, as its records make it. */
export class WorkflowState {
  pass: PassRecord;
  passes = 1;
  /** The latest result of each call, of any pass. */
  readonly results = new Map<string, ResultRecord>();
  /** Commands that began and have no result. */
  readonly openCommands = new Set<string>();
  /** Of this pass. */
  log: LogRecord[] = [];

  constructor(pass: PassRecord) {
    this.pass = pass;
  }

  apply(record: WorkflowRecord): void {
    if (record.type === "workflow_pass") Object.assign(this, { pass: record, passes: this.passes + 1, log: [] });
    else if (record.type === "workflow_log") this.log.push(record);
    else if (record.type === "workflow_command") this.openCommands.add(record.call);
    else {
      this.results.set(record.call, record);
      this.openCommands.delete(record.call);
    }
  }
}
