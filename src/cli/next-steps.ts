import { plural } from "../base/text.js";
import { flagOf } from "../config/options.js";
import type { RunResult } from "../index.js";
import { isFinal } from "../transcript/outcome.js";
import { itemsOf } from "./answer.js";
import type { RunStart } from "./progress/board.js";
import { fellShort } from "./terminal/format.js";
import type { Line } from "./terminal/text.js";

export function suggestion(purpose: string, args: string): Line {
  return [`${purpose}: `, { text: `brood ${args}`, tone: "bold" }];
}

/** Someone who came by `npm start` has no `brood` on their PATH. */
export function checkoutHint(): Line[] {
  const cameByNpm = process.argv[1]?.endsWith("/scripts/start.js");
  return cameByNpm ? [[{ text: "In this checkout, type `npm start --` in place of `brood`.", tone: "dim" }]] : [];
}

/** A run that a budget paused would pause again at once under the same one. */
function raisedBudget({ status, subtype, errors }: RunResult, start: RunStart | undefined): string {
  if (status !== "paused" || !start) return "";
  const { maxBudgetUsd, maxBudgetTokens } = start;
  if (subtype === "error_max_budget_usd" && maxBudgetUsd)
    return ` ${flagOf("maxBudgetUsd")} ${Math.ceil(maxBudgetUsd * 2)}`;
  const flag = flagOf("maxBudgetTokens");
  if (!maxBudgetTokens || !errors?.some((reason) => reason.includes(flag))) return "";
  return ` ${flag} ${Math.max(maxBudgetTokens * 2, 100_000)}`;
}

function reasonToResume(result: RunResult): string | undefined {
  if (result.status === "paused" || result.status === "cancelled") return "Continue with";
  const items = itemsOf(result);
  const left = items.filter(({ status }) => !isFinal(status)).length;
  const failed = items.filter(({ status }) => fellShort(status)).length;
  const retry = failed > 0 ? `, and retry the ${failed} that did not complete,` : "";
  if (left > 0) return `${plural(left, "item is", "items are")} left. Run the rest${retry} with`;
  return failed > 0 ? `Retry ${plural(failed, "item")} with` : undefined;
}

/** The commands that look into a run that has stopped, and that continue it. */
export function* nextSteps(result: RunResult, start: RunStart | undefined): Iterable<Line> {
  const id = result.session_id;
  const reason = reasonToResume(result);
  yield suggestion("Look into it with", `show ${id}`);
  if (reason) yield suggestion(reason, `resume ${id}${raisedBudget(result, start)}`);
  yield* checkoutHint();
}
