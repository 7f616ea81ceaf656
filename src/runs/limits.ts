import * as z from "zod";
import { impliedLimits, settingsSchema } from "../config/options.js";

const { shape } = settingsSchema;

/** The options that can change while a run is at work. */
export const limitsSchema = z
  .strictObject({
    concurrency: shape.concurrency.unwrap(),
    maxAgents: shape.maxAgents.unwrap(),
    maxBudgetUsd: shape.maxBudgetUsd,
    maxBudgetTokens: shape.maxBudgetTokens,
    childBudgetUsd: shape.childBudgetUsd,
    maxRpm: shape.maxRpm,
    maxTpm: shape.maxTpm,
  })
  .partial();

export type Limits = z.infer<typeof limitsSchema> & { concurrency: number; maxAgents: number; maxBudgetUsd: number };
export const LIMIT_NAMES = Object.keys(limitsSchema.shape) as (keyof Limits)[];

export function limitsOf(options: Record<string, unknown>): Limits {
  const set = LIMIT_NAMES.flatMap((name) => (options[name] === undefined ? [] : [[name, options[name]]]));
  return { maxBudgetUsd: impliedLimits().maxBudgetUsd, ...Object.fromEntries(set) } as Limits;
}
