import * as z from "zod";
import { usageSchema } from "../../transcript/usage-schema.js";
import { emptyUsage } from "../../transcript/usage.js";
import type { AttemptResult } from "../suite.js";

const checkOutcome = z.enum(["passed", "failed", "errored"]);
const textOrNull = z.string().nullable().default(null);

/** Only `id` and `outcome` must be there, so that a result trimmed for keeping in a repository still reads. */
const savedAttemptSchema: z.ZodType<AttemptResult> = z
  .object({
    id: z.string(),
    variant: z.string().default("default"),
    repeat: z.int().default(1),
    outcome: z.enum([...checkOutcome.options, "unscored", "pending", "steered"]),
    reason: textOrNull,
    checks: z.array(z.object({ check: z.string(), outcome: checkOutcome, output: z.string() })).default([]),
    answer: z.string().default(""),
    final_answer: textOrNull,
    no_answer: z.boolean().default(false),
    target_rule: z.number().nullable().optional(),
    agent_id: textOrNull,
    agent_status: z
      .custom<AttemptResult["agent_status"]>((status) => typeof status === "string" || status === null)
      .default(null),
    cost_usd: z.number().nullable().default(null),
    usage: usageSchema.default(emptyUsage),
    turns: z.number().default(0),
    duration_ms: z.number().default(0),
    transcript_path: textOrNull,
    case_hash: z.string().default(""),
  })
  .transform(({ target_rule, ...row }) => ({
    ...row,
    target_rule: target_rule === undefined && row.case_hash ? 1 : (target_rule ?? null),
  }));

/** Reads the attempts of a result saved as JSON, and ignores the rest. */
export const savedResultSchema = z.object({ cases: z.array(savedAttemptSchema) });
