import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene, statuses } from "../support/scene.js";

interface Work {
  children: number;
  turns: number;
  /** Of each file that is read, and of the brief. */
  fileBytes: number;
  briefBytes?: number;
  outputTokens: number;
  /** Each batch outlasts the cache. */
  isSlow?: boolean;
}

async function bill({ children, turns, fileBytes, briefBytes = 0, outputTokens, isSlow }: Work, cacheHitRate?: number) {
  const line = "const value = compute(input);\n";
  const files = Object.fromEntries(
    Array.from({ length: turns }, (_, turn) => [`${turn}.txt`, `${turn}\n${line.repeat(fileBytes / line.length)}`]),
  );
  let skippedMs = 0;
  const { map, server } = await scene(
    ({ turn }) =>
      turn < turns - 1
        ? { calls: [{ name: "Read", input: { file_path: `${turn}.txt` } }], outputTokens }
        : { text: "done", outputTokens },
    {
      files,
      now: () => Date.now() + skippedMs,
      batches: { cacheHitRate, hold: () => (skippedMs += isSlow ? 600_000 : 0) },
    },
  );
  const items = Array.from({ length: children }, (_, index) => `item ${index}`);
  const prompt = `do {item}\n${"Mind this rule. ".repeat(briefBytes / 16)}`;
  const result = await map({ prompt, items, batch: cacheHitRate !== undefined }).result;
  expect(statuses(result)).toEqual(items.map(() => "completed"));
  expect(server.requests).toHaveLength(children * turns);
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 8);
  return { usd: server.totals().costUsd, batched: result.batched_requests };
}

async function ratios(work: Work) {
  const [direct, ...batched] = await Promise.all([undefined, 0, 0.5, 0.95].map((rate) => bill(work, rate)));
  return batched.map(({ usd }) => usd / direct.usd);
}

describe("with cache hit rates of 0, 50 and 95% in batches, ten-turn children cost at most 1.05 of what they do directly", () => {
  test.each<Work>([
    { children: 6, turns: 10, fileBytes: 30, outputTokens: 10 },
    { children: 30, turns: 10, fileBytes: 3000, outputTokens: 40 },
    { children: 20, turns: 10, fileBytes: 12_000, outputTokens: 300, isSlow: true },
  ])("%j", async (work) => {
    fullOnly(work.children > 6);
    for (const ratio of await ratios(work)) expect(ratio).toBeLessThanOrEqual(1.05);
  });
});

test("children that write much save at any hit rate, and nearly half where the cache is hit", async () => {
  fullOnly();
  const [never, , mostly] = await ratios({ children: 30, turns: 4, fileBytes: 3000, outputTokens: 1500 });
  expect(never).toBeLessThan(0.7);
  expect(mostly).toBeLessThan(0.58);
});

test("a long shared brief stays in batches only where they hit the cache", async () => {
  const work = { children: 150, turns: 1, fileBytes: 0, briefBytes: 30_000, outputTokens: 600 };
  const [never, mostly] = await Promise.all([0, 0.95].map((rate) => bill(work, rate)));
  expect(never.batched).toBeLessThanOrEqual(16);
  expect(mostly.batched).toBe(149);
});
