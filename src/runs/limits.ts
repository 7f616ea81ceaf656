import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { defined } from "../base/records.js";
import { flagOf, impliedLimits, parseOptions, settingsSchema } from "../config/options.js";
import type { Session } from "../orchestrator/setup/session.js";
import { checkBudgets } from "../orchestrator/setup/budgets.js";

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
export function checkLimits(sessions: readonly Session[], given: unknown): Partial<Limits> {
  const changes = defined(parseOptions(limitsSchema, given));
  for (const name of Object.keys(changes) as (keyof Limits)[]) {
    if (sessions.some(({ plan }) => plan.files.managed[name] !== undefined))
      throw new UsageError(`Managed settings fix ${flagOf(name)}.`);
  }
  checkBudgets(sessions, changes);
  return changes;
}
