import { UNPRICED_BUDGET_TOKENS } from "../../config/options.js";
import type { Policy } from "../../policy/access.js";
import { describeDenials } from "../../policy/describe.js";
import { limitsOf } from "../../runs/limits.js";
import type { RunEvent } from "./events.js";
import type { RunContext } from "../run-context.js";
import { hasPricedModel, unpricedIn } from "../setup/budgets.js";
import type { Session } from "../setup/session.js";

/** A run's first event, which tells the user what it may spend and do. */
export function runStartOf(
  { state, plan, dir, session }: RunContext,
  sessions: readonly Session[],
  policy: Policy,
  resumed: boolean,
): RunEvent {
  const { id: runId, kind } = state.header;
  const { concurrency, maxBudgetTokens = null, permissionMode } = plan.settings;
  const byDefault = maxBudgetTokens === null ? unpricedIn(sessions) : [];
  const pass = state.workflows.get(state.root.id)?.pass;
  return {
    type: "run_start",
    runId,
    dir,
    kind,
    resumed,
    ...(pass && { workflow: { name: pass.meta.name, file: pass.script?.file ?? null } }),
    models: { ...plan.models, parent: state.kind.hasParent ? plan.models.parent : null },
    concurrency,
    maxBudgetUsd: hasPricedModel(sessions) ? limitsOf(plan.settings).maxBudgetUsd : null,
    maxBudgetTokens: byDefault.length > 0 ? UNPRICED_BUDGET_TOKENS : maxBudgetTokens,
    maxBudgetTokensFor: byDefault.length > 0 ? byDefault : null,
    permissionMode,
    queue: session.queue?.address ?? null,
    denies: describeDenials(policy),
  };
}
