import type { Check } from "../../src/checks/check.js";
import { type CheckContext, runChecks } from "../../src/checks/run-checks.js";

type WithoutOrigin<T> = T extends unknown ? Omit<T, "origin"> : never;
export type BareCheck = WithoutOrigin<Check>;

export const located = (check: BareCheck): Check => ({ ...check, origin: "suite.yaml:1" });

export function run(checks: BareCheck[], context: Partial<CheckContext> = {}) {
  return runChecks(checks.map(located), {
    answer: "",
    workspace: "/no-workspace",
    caseId: "case",
    variant: "default",
    vars: {},
    env: { PATH: process.env.PATH ?? "" },
    signal: new AbortController().signal,
    grade: () => Promise.reject(new Error("No grader.")),
    ...context,
  });
}

export async function outcomeOf(check: BareCheck, context: Partial<CheckContext> = {}) {
  return (await run([check], context)).outcome;
}
