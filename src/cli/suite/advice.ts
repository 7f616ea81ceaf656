import { plural } from "../../base/text.js";
import { effectiveSettings } from "../../orchestrator/setup/inspect.js";
import type { RunResult } from "../../runs/result.js";
import { openRun } from "../../runs/stored-runs.js";
import type { SuiteResult } from "../../suite/result.js";
import { isScored, meanOf } from "../../suite/statistics/tally.js";
import { denialLines } from "../ending/denials.js";
import { GROUPS_SHOWN } from "../ending/lists.js";
import { raisedBudget } from "../ending/next-steps.js";
import { checkoutHint, suggestion } from "../ending/suggestion.js";
import { questionLines } from "../questions/listing.js";
import type { Line } from "../terminal/text.js";

async function budgetFlag({ cases }: SuiteResult, run: RunResult): Promise<string> {
  const settings = await effectiveSettings({}, run.session_id).catch(() => undefined);
  const projectedUsd = (meanOf(cases.filter(isScored).map(({ cost_usd }) => cost_usd)) ?? 0) * cases.length;
  return settings ? raisedBudget(run, { settings, projectedUsd }) : "";
}

/** What may explain a poor result, and the commands that go on from it. */
export async function adviceLines(result: SuiteResult): Promise<Line[]> {
  const { session_id: id, status, errored, variants, cases } = result;
  const lines: Line[] = [];
  const isHalted = status !== "completed" && status !== "running";
  if (isHalted || result.passed < cases.length) {
    const { result: run } = await openRun(id);
    lines.push(...denialLines(run.permission_denials), ...questionLines(run, GROUPS_SHOWN));
    if (isHalted) lines.push(suggestion("Continue with", `suite resume ${id}${await budgetFlag(result, run)}`));
  }
  if (status === "completed" && errored > 0)
    lines.push(suggestion(`Retry ${plural(errored, "errored attempt")} with`, `suite resume ${id}`));
  if (status === "completed" && result.steered > 0)
    lines.push(suggestion(`Run ${plural(result.steered, "steered attempt")} again with`, `suite resume ${id}`));
  if (variants.filter(({ scored }) => scored > 0).length > 1)
    lines.push(suggestion("Compare the variants with", `suite compare ${id}`));
  return lines.length > 0 ? [...lines, ...checkoutHint()] : [];
}
