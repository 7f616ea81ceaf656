// Which caps cover which models. The one in dollars covers those with a price, and one in tokens the rest.
import { UsageError } from "../../base/errors.js";
import { asSettings } from "../../base/records.js";
import { type LimitChanges, type Limits, parseLimitChanges } from "../../runs/limits.js";
import { flagOf, type Settings, UNPRICED_BUDGET_TOKENS } from "../../config/options.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { Models } from "./models.js";
import type { Plan } from "./plan.js";

/** A run's own session, or in a suite those of its attempts and its grader. */
type Sessions = readonly { plan: Plan; models: Models }[];
type Budgets = Partial<Pick<Settings, "maxBudgetUsd" | "maxBudgetTokens" | "childBudgetUsd">>;

export function unpricedIn(sessions: Sessions): string[] {
  return [...new Set(sessions.flatMap(({ models }) => models.unpriced))];
}

export function hasPricedModel(sessions: Sessions): boolean {
  return sessions.some(({ models }) => models.configured.length > models.unpriced.length);
}

function refusal(models: readonly string[], flag: string, remedy: string): UsageError {
  return new UsageError(
    `brood knows no price for ${models.join(", ")}, so it cannot keep to ${flag}. ${remedy}, or give the price under \`models\` in settings.`,
  );
}

/** Refuses a budget in dollars that would hold nothing back. `changes` are about to replace the settings. */
export function checkBudgets(sessions: Sessions, changes: Budgets = {}): void {
  for (const { plan, models } of sessions) {
    const { maxBudgetUsd, maxBudgetTokens, childBudgetUsd } = { ...plan.settings, ...changes };
    if (maxBudgetUsd && !maxBudgetTokens && !hasPricedModel(sessions))
      throw refusal(unpricedIn(sessions), "--max-budget-usd", "Use --max-budget-tokens");
    // The small model only does chores, unless it has another role too.
    const { parent, child, small } = plan.models;
    const working = models.unpriced.filter((model) => model !== small || model === child || model === parent);
    if (childBudgetUsd && working.length > 0)
      throw refusal(working, "--child-budget-usd", "Use --max-budget-tokens in its place");
  }
}

/** Checks the budgets of a run that is about to start, and says what its cap in dollars leaves out. */
export function openBudgets(sessions: Sessions, warn: Warn): void {
  checkBudgets(sessions);
  const unpriced = unpricedIn(sessions);
  if (unpriced.length === 0) return;
  const { maxBudgetTokens } = sessions[0]?.plan.settings ?? {};
  const instead = maxBudgetTokens
    ? "--max-budget-tokens does"
    : `A cap of ${UNPRICED_BUDGET_TOKENS / 1e6} million tokens does, with cache reads at a tenth; --max-budget-tokens replaces it`;
  warn(`brood knows no price for ${unpriced.join(", ")}, so the dollar cap cannot apply there. ${instead}.`);
}

/** The changes that `given` asks for. Refuses those that the start of a run would have refused or overruled. */
export function checkLimits(sessions: Sessions, given: unknown): LimitChanges {
  const changes = parseLimitChanges(given);
  for (const name of Object.keys(changes) as (keyof Limits)[]) {
    if (sessions.some(({ plan }) => plan.files.managed[name] !== undefined))
      throw new UsageError(`Managed settings fix ${flagOf(name)}.`);
  }
  checkBudgets(sessions, asSettings(changes));
  return changes;
}
