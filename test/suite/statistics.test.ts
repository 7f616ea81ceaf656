import { describe, expect, it } from "vitest";
import { summarize } from "../../src/suite/statistics/summary.js";
import { alike, attemptsOf } from "./statistics-support.js";

const summaryOf = (cases: Record<string, string>) => summarize(attemptsOf(cases))[0]!;
const near = (low: number, high: number) => ({ low: expect.closeTo(low, 6), high: expect.closeTo(high, 6) });

it("keeps errored, unscored and pending attempts out of the denominator, and variants in their order", () => {
  const attempts = [
    ...attemptsOf({ a: "PPFE", b: "PU_" }, { variant: "z" }),
    ...attemptsOf({ a: "E" }, { variant: "1" }),
  ];
  expect(summarize(attempts)).toMatchObject([
    {
      variant: "z",
      cases: 2,
      attempts: 7,
      passed: 3,
      failed: 1,
      errored: 1,
      unscored: 1,
      pending: 1,
      scored: 4,
      pass_rate: 0.75,
    },
    { variant: "1", scored: 0, pass_rate: null, interval: null, pass_k: [], duration_ms: null },
  ]);
});

// The constants are from SciPy 1.17: binomtest(passed, cases).proportion_ci(method="wilson").
describe("the pass rate's interval", () => {
  it("is Wilson's when no case is repeated", () => {
    expect(summaryOf({ ...alike(6, "P"), a: "F", b: "F" }).interval).toEqual(near(0.4092754, 0.9285208));
    expect(summaryOf({ a: "P" }).interval).toEqual(near(0.2065493, 1));
  });

  it("gains nothing from repeats that always agree, at 0% and 100% too", () => {
    expect(summaryOf({ ...alike(6, "PPPP"), a: "FFFF", b: "FFFF" }).interval).toEqual(near(0.4092754, 0.9285208));
    expect(summaryOf(alike(10, "PPP")).interval).toEqual(near(0.7224672, 1));
    expect(summaryOf(alike(10, "FFF")).interval).toEqual(near(0, 0.2775328));
  });

  it("narrows when repeats differ", () => {
    // The roots of the score equation for 15 effective attempts, found with scipy.optimize.brentq.
    const cases = { a: "PPPP", b: "PPPF", c: "PPFF", d: "PFFF", e: "PPFF", f: "PPPF" };
    expect(summaryOf(cases).interval).toEqual(near(0.3794358, 0.8195933));
  });
});

describe("pass@k and pass^k", () => {
  const draws = (letters: string, k: number): string[] =>
    k === 0
      ? [""]
      : letters.split("").flatMap((letter, at) => draws(letters.slice(at + 1), k - 1).map((rest) => letter + rest));
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

  it("match a count of every draw of k attempts", () => {
    const cases = { a: "PPFPF", b: "FFFFP", c: "PPPPP", d: "FFF", e: "PFEEP" };
    const expected = [1, 2, 3, 4, 5].map((k) => {
      const drawn = Object.values(cases)
        .map((letters) => draws(letters.replaceAll("E", ""), k))
        .filter((all) => all.length > 0);
      const share = (pattern: RegExp) =>
        expect.closeTo(mean(drawn.map((all) => mean(all.map((draw) => Number(pattern.test(draw)))))), 12);
      return { k, cases: drawn.length, pass_at_k: share(/P/), pass_all_k: share(/^P+$/) };
    });
    expect(summaryOf(cases).pass_k).toEqual(expected);
  });

  it("do not overflow with many repeats", () => {
    expect(summaryOf({ a: `P${"F".repeat(1999)}` }).pass_k[999]?.pass_at_k).toBeCloseTo(0.5, 9);
  });
});

it("counts the cost of errored attempts, and gives none that is unknown", () => {
  expect(summaryOf({ a: "PPFE_" })).toMatchObject({ cost_usd: 4, cost_per_pass_usd: 2 });
  expect(summaryOf({ a: "F" })).toMatchObject({ cost_usd: 1, cost_per_pass_usd: null });
  const attempts = [...attemptsOf({ a: "P" }), ...attemptsOf({ b: "P" }, { cost_usd: null })];
  expect(summarize(attempts)).toMatchObject([{ cost_usd: null, cost_per_pass_usd: null }]);
});

it("gives time percentiles by nearest rank, without errored attempts", () => {
  const attempts = attemptsOf({ a: `E${"P".repeat(20)}` }).map((attempt, at) => ({ ...attempt, duration_ms: 21 - at }));
  expect(summarize(attempts)[0]?.duration_ms).toEqual({ p50: 10, p90: 18, p95: 19, max: 20 });
});

it("calls a case flaky only if it both passed and failed", () => {
  expect(summaryOf({ a: "PE", b: "PFP", c: "FF" }).flaky).toEqual([{ id: "b", passed: 2, scored: 3 }]);
});
