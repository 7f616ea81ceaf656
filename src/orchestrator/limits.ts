import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { flagOf, impliedLimits, parseOptions, settingsSchema } from "../config/options.js";
import type { Session } from "./session.js";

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

/** The changes that `given` asks for. Refuses those that the start of a run would have refused or overruled. */
export function checkLimits({ plan, models }: Session, given: unknown): Partial<Limits> {
  const changes = Object.entries(parseOptions(limitsSchema, given)).filter(([, value]) => value !== undefined);
  for (const [name] of changes) {
    if (plan.files.managed[name as keyof Limits] !== undefined)
      throw new UsageError(`Managed settings fix ${flagOf(name)}.`);
    if (name.endsWith("Usd") && models.unpriced.length > 0) {
      throw new UsageError(
        `brood knows no price for ${models.unpriced.join(", ")}, so it cannot keep to ${flagOf(name)}.`,
      );
    }
  }
  return Object.fromEntries(changes);
}
