import { namesItem } from "../../base/fill-item.js";
import { plural } from "../../base/text.js";
import { flagOf, MAX_AGENTS, UNPRICED_BUDGET_TOKENS } from "../../config/options.js";
import type { RunResult } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { itemsOf } from "../../runs/result.js";
import { kindOf } from "../../transcript/kinds.js";
import { isFinal } from "../../transcript/outcome.js";
import { totalTokens } from "../../transcript/usage.js";
import { fellShort } from "../terminal/format.js";
import type { Line } from "../terminal/text.js";
import { hasStandingWork } from "./changes.js";
import { allowingFlags, doOverLines } from "./denials.js";
import { lineagesOf } from "./lists.js";
import { checkoutHint, suggestion } from "./suggestion.js";
import { isHalted } from "./summary.js";

/** Items differ, and requests reserve more than they cost. */
const PROJECTION_MARGIN = 1.2;

interface Circumstances {
  settings: EffectiveSettings;
  /** The last projection that the user was shown. */
  projectedUsd?: number | undefined;
  isFollowUp?: boolean | undefined;
}

/** What all of a map's items would cost at the rate of those completed. A resume may pause before it projects. */
function costOfAllItems(result: RunResult): number {
  const items = itemsOf(result);
  const lineages = lineagesOf(result);
  const completed = items.filter(({ status }) => status === "completed").length;
  const theirs = result.agents.filter(({ id }) => lineages.get(id)?.[0]?.status === "completed");
  return completed && (theirs.reduce((sum, { cost_usd }) => sum + (cost_usd ?? 0), 0) / completed) * items.length;
}

/** A run that a budget paused would pause again at once under the same one. */
export function raisedBudget(result: RunResult, { settings, projectedUsd = 0 }: Circumstances): string {
  const { cause, unconfirmed_usd } = result;
  const { maxBudgetUsd, maxBudgetTokens } = settings;
  if (cause === "budget_usd") {
    const projected = Math.max(projectedUsd, costOfAllItems(result)) * PROJECTION_MARGIN + (unconfirmed_usd ?? 0);
    return ` ${flagOf("maxBudgetUsd")} ${Math.ceil(Math.max(maxBudgetUsd * 2, projected))}`;
  }
  if (cause === "max_agents")
    return ` ${flagOf("maxAgents")} ${Math.min(MAX_AGENTS, Math.max(10, settings.maxAgents) * 10)}`;
  if (cause !== "budget_tokens") return "";
  // A cap that is set counts every model and cache reads in full, as the default does not.
  const used = Math.max(maxBudgetTokens ?? UNPRICED_BUDGET_TOKENS, totalTokens(result.usage));
  return ` ${flagOf("maxBudgetTokens")} ${Math.max(used * 2, 100_000)}`;
}

/** A script that throws after an agent failed, or a call was denied, may need no more than another try. */
function needsMending({ cause, agents, permission_denials }: RunResult): boolean {
  const hasOtherCause =
    permission_denials.length > 0 ||
    agents.slice(1).some((agent) => fellShort(agent.status) && agent.cause !== "parent_ended");
  return cause === "script_limit" || (cause === "script_error" && !hasOtherCause);
}

function reasonToResume(result: RunResult): string | undefined {
  if (result.cause === "blocked" && result.permission_denials.length === 0) return "Once that is mended, continue with";
  if (result.cause === "open_todos") return "Continue with";
  if (isHalted(result)) return result.questions.length > 0 ? "Once you have answered, continue with" : "Continue with";
  if (needsMending(result)) return "Mend the script, and go on from the agents that completed with";
  if (result.cause === "agents_failed" || result.cause === "script_error")
    return "Run again only what did not complete with";
  if (result.cause === "max_agents") return "Continue with";
  const items = itemsOf(result);
  const left = items.filter(({ status }) => !isFinal(status)).length;
  const failed = items.filter(({ status }) => fellShort(status)).length;
  const retry = failed > 0 ? `, and retry the ${failed} that did not complete,` : "";
  if (left > 0) return `${plural(left, "item is", "items are")} left. Run the rest${retry} with`;
  if (result.cause === "reduce_failed") return "The items are done. Reduce their reports with";
  if (result.cause === "not_merged") return `Try again to land the work${retry} with`;
  return failed > 0 ? `Retry ${plural(failed, "item")} with` : undefined;
}

/** The command that continues a run that has stopped, if anything is left to do. */
export function* resumeLines(result: RunResult, circumstances: Circumstances | undefined): Iterable<Line> {
  const reason = reasonToResume(result);
  const flags = circumstances ? raisedBudget(result, circumstances) : "";
  if (!reason) return;
  const resume = `${kindOf(result).resume} ${result.session_id}${flags}${needsMending(result) ? " --script FILE" : ""}`;
  // The items that are left would meet the same denials. A parent gets a follow-up instead.
  const allowing =
    circumstances &&
    !kindOf(result).hasParent &&
    !kindOf(result).hasAttempts &&
    allowingFlags(result, circumstances.settings);
  if (allowing && itemsOf(result).some(({ cause }) => cause === "blocked"))
    return yield suggestion(reason, `${resume} ${allowing}`);
  yield suggestion(reason, resume);
  if (allowing) yield suggestion("Or, allowing what was denied", `${resume} ${allowing}`);
}

/** Only a few sets of refused changes are tried together, so one bad change can keep out many that need each other. */
function* verifyAtEndHint({ verify_at, agents }: RunResult, { verify = "" }: EffectiveSettings): Iterable<Line> {
  const refused = agents
    .slice(1)
    .filter(({ cause, isolation }) => isolation?.unmerged && (cause === "not_merged" || cause === "blocked"));
  if (verify_at !== "each" || refused.length < 2 || namesItem(verify)) return;
  yield [
    `If those ${refused.length} changes can pass only together, start the job again with `,
    { text: "--verify-at end", tone: "bold" },
    ", which checks them as a whole and repairs what fails.",
  ];
}

/** The commands that look into a run that has stopped, and that continue it. */
export function* nextSteps(result: RunResult, circumstances: Circumstances): Iterable<Line> {
  const { settings, isFollowUp = false } = circumstances;
  const id = result.session_id;
  yield suggestion("Look into it with", `show ${id}`);
  if (hasStandingWork(result)) {
    yield suggestion("See what changed with", `diff ${id}`);
    yield suggestion("Take it back with", `undo ${id}`);
  }
  yield* resumeLines(result, circumstances);
  yield* verifyAtEndHint(result, settings);
  yield* doOverLines(result, settings, isFollowUp);
  yield* checkoutHint();
}
