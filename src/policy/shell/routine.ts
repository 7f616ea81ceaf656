import type { Policy } from "../access.js";
import { Checks } from "./checks.js";
import { shellEffects } from "./effects.js";
import type { Part } from "./part.js";
import { MAKE, PACKAGE_SCRIPT, runnerCallOf } from "./runners.js";
import { textsOf } from "./usage.js";

const ROUTINE_TARGET = /^(tests?|build|lint|check|type-?check|tsc|vet|all)([:_-](?!.*(fix|write|update))[\w:-]+)?$/;
const REWRITES = /^(--(fix|write|update|apply)[\w-]*|-[uw])$/;
/** Without one of `CHECKS_ONLY`, these change the code. */
const FORMATTER = /^(black|ruff format)$/;
const CHECKS_ONLY = /^--(check|diff)$/;

function isRoutineRun({ invocation, runs }: Part): boolean {
  return runs.every(({ args }) => {
    const call = args && runnerCallOf([invocation.name, ...textsOf(args)]);
    if (!call || call.args.some((word) => REWRITES.test(word))) return false;
    if (call.runner === PACKAGE_SCRIPT) return ROUTINE_TARGET.test(call.subject);
    if (call.runner === MAKE) return call.args.every((word) => word.startsWith("-") || ROUTINE_TARGET.test(word));
    return !FORMATTER.test(call.subject) || call.args.some((word) => CHECKS_ONLY.test(word));
  });
}

/** Whether a line only reads, runs the check, or tests, builds or lints, so that to run it again does no harm. */
export async function onlyLooks(line: string, policy: Policy): Promise<boolean> {
  const { readOnly, frame, parts } = await shellEffects(line, policy.cwd);
  if (readOnly || policy.checks?.includes(line)) return true;
  if (frame.doubts.length + frame.writes.length > 0) return false;
  const checks = await Checks.of(policy);
  return parts.every(
    (part) => part.doubts.length + part.writes.length === 0 || isRoutineRun(part) || checks.match(part) === true,
  );
}
