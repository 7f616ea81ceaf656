import { messageOf } from "../base/errors.js";
import { headBytes } from "../base/text.js";
import type { Check, CheckOutcome, CheckResult } from "./check.js";
import { judgeCommand } from "./command-check.js";
import { describeCheck } from "./describe-check.js";
import { judgeFile } from "./file-check.js";
import { judgeFunction } from "./function-check.js";
import type { CheckContext, Judgement } from "./judgement.js";
import { judgeRubric } from "./rubric-check.js";
import { judgeTarget } from "./target-check.js";
import { judgeText } from "./text-check.js";

export { checkFingerprint } from "./describe-check.js";
export type { CheckContext } from "./judgement.js";
export { GRADE_SCHEMA } from "./rubric-check.js";

/** Room for all that is kept of a command's output. */
const MAX_OUTPUT_BYTES = 9 * 1024;

/** Whether the answer alone is not enough to run the check. */
export function needsWorkspace({ kind }: Check): boolean {
  return kind === "file" || kind === "command" || kind === "function" || kind === "module";
}

async function judge(check: Check, context: CheckContext): Promise<Judgement> {
  switch (check.kind) {
    case "file":
      return context.elsewhere?.(check, context) ?? judgeFile(context.workspace, check.path, check.test);
    case "command":
      return context.elsewhere?.(check, context) ?? judgeCommand(check, context);
    case "function":
    case "module":
      return judgeFunction(check, context);
    case "rubric":
      return judgeRubric(check.rubric, context);
    case "target":
      return judgeTarget(check, context.answer);
    default:
      return judgeText(check, context.answer);
  }
}

async function resultOf(check: Check, context: CheckContext): Promise<CheckResult> {
  const result = (outcome: CheckOutcome, output: string): CheckResult => ({
    check: describeCheck(check),
    outcome,
    output: headBytes(output, MAX_OUTPUT_BYTES),
  });
  try {
    const { pass, output, isFinal, finalAnswer } = await judge(check, context);
    const found = result(!isFinal && pass !== (check.not === true) ? "passed" : "failed", output);
    return finalAnswer === undefined ? found : { ...found, final_answer: finalAnswer };
  } catch (error) {
    return result("errored", messageOf(error));
  }
}

/**
 * Runs an attempt's checks in order, rubrics last. A rubric is left out, of the results too, once a check has failed.
 * Rejects only if the signal aborts.
 */
export async function runChecks(
  checks: readonly Check[],
  context: CheckContext,
): Promise<{ outcome: CheckOutcome; results: CheckResult[] }> {
  context.signal.throwIfAborted();
  const results: CheckResult[] = [];
  const some = (outcome: CheckOutcome): boolean => results.some((result) => result.outcome === outcome);
  for (const check of checks.toSorted((a, b) => Number(a.kind === "rubric") - Number(b.kind === "rubric"))) {
    if (check.kind === "rubric" && some("failed")) break;
    results.push(await resultOf(check, context));
    context.signal.throwIfAborted();
  }
  return { outcome: some("failed") ? "failed" : some("errored") ? "errored" : "passed", results };
}
