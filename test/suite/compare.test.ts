import { expect, it } from "vitest";
import { compareSuites, savedResultSchema } from "../../src/suite/statistics/compare.js";
import type { AttemptResult } from "../../src/suite/suite.js";
import { alike, attemptsOf } from "./statistics-support.js";

const compare = (before: AttemptResult[], after: AttemptResult[]) =>
  compareSuites({ label: "old", attempts: before }, { label: "new", attempts: after });

it("gives the mean difference with its interval, and the cases that moved, most first", () => {
  const comparison = compare(
    attemptsOf({ a: "PF", b: "FF", c: "PP", d: "PP", e: "FF", f: "F" }),
    attemptsOf({ f: "FFE", e: "PF", d: "PF", c: "PP", b: "PP", a: "PP" }, { cost_usd: 1.5 }),
  );
  expect(comparison).toMatchObject({
    paired_cases: 6,
    difference: 0.25,
    // From scipy.stats.t.interval, on NumPy's weighted mean and variance with 1 and -1 added at half weight.
    interval: { low: expect.closeTo(-0.3579946, 6), high: expect.closeTo(0.7865661, 6) },
    better: [{ id: "b", difference: 1 }, { id: "a" }, { id: "e" }],
    worse: [{ id: "d", baseline: { passed: 2, scored: 2 }, candidate: { passed: 1, scored: 2 } }],
    cost_difference_usd: 0.5,
    verdict: "cannot_tell",
    sentence:
      "The data cannot tell whether new is better or worse than old: +25.0 points over 6 cases (95% interval -35.8 to +78.7). This is unfinished: 1 attempt may still change it.",
  });
});

it("calls a clear change better one way and worse the other", () => {
  const weak = attemptsOf({ ...alike(20, "P"), ...alike(8, "F") });
  const strong = attemptsOf(alike(20, "P"));
  expect(compare(weak, strong).verdict).toBe("better");
  expect(compare(strong, weak).sentence).toMatch(/^new is worse than old: -40\.0 points over 20 cases/);
});

it.each([1, 2, 3, 4])("cannot tell from %i cases, however often they are repeated", (count) => {
  const [before, after] = [attemptsOf(alike(count, "P".repeat(50))), attemptsOf(alike(count, "F".repeat(50)))];
  expect(compare(before, after).verdict).toBe("cannot_tell");
});

it("does not take equal results for proof of no difference", () => {
  const attempts = attemptsOf(alike(10, "PPP"));
  expect(compare(attempts, attempts).interval?.high).toBeGreaterThan(0.2);
});

it("leaves out, and lists, the cases that changed or that a side did not score", () => {
  const comparison = compare(attemptsOf({ gone: "P", outage: "P", edited: "P", never: "E" }), [
    ...attemptsOf({ outage: "E", never: "_", added: "F" }),
    ...attemptsOf({ edited: "F" }, { case_hash: "other" }),
  ]);
  expect(comparison).toMatchObject({
    paired_cases: 0,
    difference: null,
    interval: null,
    worse: [],
    verdict: "cannot_tell",
  });
  expect(comparison.left_out).toEqual([
    { id: "gone", reason: "only_baseline" },
    { id: "outage", reason: "only_baseline" },
    { id: "edited", reason: "changed" },
    { id: "never", reason: "not_scored" },
    { id: "added", reason: "only_candidate" },
  ]);
});

it("reads a saved result, whole or trimmed, and refuses anything else", () => {
  const cases = attemptsOf({ a: "PF" }, { agent_status: "completed" });
  expect(savedResultSchema.parse(JSON.parse(JSON.stringify({ passed: 1, cases }))).cases).toEqual(cases);
  const trimmed = savedResultSchema.parse({ cases: [{ id: "a", outcome: "passed" }] }).cases;
  expect(compare(trimmed, cases)).toMatchObject({ difference: -0.5, cost_difference_usd: null });
  expect(savedResultSchema.safeParse({ cases: [{ id: "a", outcome: "fine" }] }).success).toBe(false);
  expect(savedResultSchema.safeParse({ result: "hello" }).success).toBe(false);
});
