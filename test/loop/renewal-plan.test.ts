import fc from "fast-check";
import { expect, test } from "vitest";
import { planRenewal, type Standing } from "../../src/loop/renewal-plan.js";
import { assumedInfo } from "../../src/model/catalog.js";
import { fundRenewal } from "../../src/orchestrator/admission/ledger.js";
import { RunState } from "../../src/transcript/run-state.js";

const fresh = (cacheRead: number, tokens: number, replyTokens: number): Standing => ({
  model: { id: "priced", price: { input: 1, output: 5, cacheRead } },
  cache: { tokens, ttl: "5m", upkeepUsd: 0 },
  replyTokens,
  fillerTokens: 30,
});

test("the hour is for a short reply, five minutes for a long one, and neither for reads that save too little", () => {
  expect(planRenewal(fresh(0.1, 100_000, 500))).toBe("1h");
  expect(planRenewal(fresh(0.1, 100_000, 30_000))).toBe("5m");
  expect(planRenewal(fresh(0.7, 100_000, 500))).toBeUndefined();
  expect(planRenewal({ ...fresh(0.1, 100_000, 500), model: { id: "unpriced" } })).toBeUndefined();
});

test("a wait that goes on changes from five minutes to the hour", () => {
  const standing = fresh(0.1, 100_000, 30_000);
  expect(planRenewal({ ...standing, cache: { ...standing.cache, upkeepUsd: 0.02 } })).toBe("1h");
});

test("wherever the wait ends while renewals go on, they and the next turn cost less than a cold turn", () => {
  const readPrices = fc.double({ min: 0.02, max: 1, noNaN: true });
  const sizes = fc.integer({ min: 512, max: 900_000 });
  fc.assert(
    fc.property(readPrices, sizes, fc.nat(100_000), (read, tokens, reply) => {
      let standing = fresh(read, tokens, reply);
      for (let ttl = planRenewal(standing); ttl; ttl = planRenewal(standing)) {
        const { cache, replyTokens, fillerTokens } = standing;
        const taken = ttl === "1h" ? replyTokens : 0;
        const paid = cache.tokens * read + taken * 2 + (ttl === "1h" ? fillerTokens : 0) + 5;
        const next = { tokens: cache.tokens + taken, ttl, upkeepUsd: cache.upkeepUsd + paid / 1e6 };
        standing = { ...standing, cache: next, replyTokens: replyTokens - taken };
        const warm = next.upkeepUsd * 1e6 + next.tokens * read + standing.replyTokens * 1.25;
        expect(warm).toBeLessThan((tokens + reply) * 1.25 + 1e-6);
      }
    }),
  );
});

test("a renewal reserves its worst case, and is funded only from dollars of which it leaves as much again", () => {
  const state = new RunState({ n: 1, at: 0, kind: "run" } as RunState["header"]);
  const spawn = { key: "root-3-0", parentId: "root", description: "", prompt: "", agentType: "", background: false };
  state.apply({ n: 2, at: 0, type: "spawn", ...spawn });
  const model = { ...assumedInfo("priced"), price: { input: 1, output: 0, cacheRead: 0.1 } };
  const request = { model: model.id, mostInputTokens: 1e6, newInputTokens: 0, maxTokens: 1, renewal: "1h" } as const;
  const funded = (limits: object) =>
    fundRenewal(
      state,
      { maxBudgetUsd: 4, maxBudgetTokens: undefined, childBudgetUsd: undefined, ...limits },
      { node: state.root.children[0] ?? state.root, model, request },
    );
  expect(funded({})).toMatchObject({ usd: 2 });
  for (const limits of [{ maxBudgetUsd: 3.9 }, { childBudgetUsd: 3.9 }, { maxBudgetTokens: 1e9 }])
    expect(funded(limits)).toBeUndefined();
});
