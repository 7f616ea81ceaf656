import * as z from "zod";
import { UsageError } from "../base/errors.js";
import { asSettings, defined, isRecord } from "../base/records.js";
import { formatUsd } from "../base/text.js";
import { flagOf, impliedLimits, parseOptions, settingsSchema, UNPRICED_BUDGET_TOKENS } from "../config/options.js";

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

/** New values. `null` lifts a limit. */
export type LimitChanges = { [Name in keyof Limits]?: number | null };

const ALWAYS_SET: readonly string[] = ["concurrency", "maxAgents", "maxBudgetUsd"];

export function parseLimitChanges(given: unknown): LimitChanges {
  const lifted = isRecord(given) ? LIMIT_NAMES.filter((name) => given[name] === null) : [];
  const needed = lifted.find((name) => ALWAYS_SET.includes(name));
  if (needed) throw new UsageError(`Every run has a ${flagOf(needed)}, so it cannot be lifted. Give a higher number.`);
  const set = parseOptions(limitsSchema, isRecord(given) ? asSettings(given) : given);
  return { ...defined(set), ...Object.fromEntries(lifted.map((name) => [name, null])) };
}

/** As its flag, without the dashes before it. */
export function limitWord(name: string): string {
  return flagOf(name).slice(2);
}

/** What holds when a limit is not set. */
export function noLimit(name: string): string {
  return name === "maxBudgetTokens" ? `none; ${UNPRICED_BUDGET_TOKENS} for models with no known price` : "none";
}

export function limitValue(name: string, value: number | undefined): string {
  if (value === undefined) return noLimit(name);
  return name.endsWith("Usd") ? formatUsd(value) : String(value);
}
