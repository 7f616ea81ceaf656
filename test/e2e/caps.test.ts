import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedServer } from "brood/testing";
import { describe, expect, test } from "vitest";
import { suggested } from "../cli/reading.js";
import { fullOnly } from "../support/extent.js";
import { collect, scene, until } from "../support/scene.js";

const LOCAL = { extraModels: ["local"] };
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `item-${index}`);
const tokensOf = (server: ScriptedServer) => Object.values(server.totals().usage).reduce((a, b) => a + b);
const wordy = { text: "right", outputTokens: 60_000 };
const MAP = ["map", "do {item}", "--items", "-", "--max-output-tokens", "60000"];

describe("a model with no known price", () => {
  test("is capped at 5 million tokens, as the opening says, and the command that is suggested goes on", async () => {
    const { command, server } = await scene(() => wordy, LOCAL);
    const paused = await command([...MAP, "--model", "local"], { input: numbered(100).join("\n") });
    expect([paused.code, paused.stderr]).toEqual([
      3,
      expect.stringMatching(/Cap +5(\.0+)?M tokens for local, 16 children/),
    ]);
    const counted = tokensOf(server) - server.totals().usage.cache_read_input_tokens * 0.9;
    expect([counted > 4_900_000, counted <= 5_000_000, tokensOf(server) > 5_000_000]).toEqual([true, true, true]);
    expect((await command(suggested("resume", paused.stderr))).code).toBe(0);
  });

  test("beside priced ones leaves them their cap in dollars, which the suggested command lifts", async () => {
    fullOnly();
    const { command } = await scene(() => wordy, LOCAL);
    const paused = await command([...MAP, "--small-model", "local"], { input: numbered(50).join("\n") });
    expect([paused.code, paused.stderr]).toEqual([
      3,
      expect.stringMatching(/Cap +\$25\.00, 5(\.0+)?M tokens for local/),
    ]);
    expect(suggested("resume", paused.stderr)).toContain("--max-budget-usd");
    expect((await command(suggested("resume", paused.stderr))).code).toBe(0);
  });

  test("does not lend its default cap to the priced ones", async () => {
    const { map, server } = await scene(() => wordy, LOCAL);
    const job = map({ items: numbered(90), smallModel: "local", maxOutputTokens: 60_000, maxBudgetUsd: 100 });
    expect([(await job.result).status, tokensOf(server) > 5_000_000]).toEqual(["completed", true]);
  });

  test("runs under a standing cap in dollars once it has one in tokens", async () => {
    const { run } = await scene(() => "fine", LOCAL);
    const { result, of } = await collect(run({ model: "local", maxBudgetUsd: 1, maxBudgetTokens: 100_000 }));
    expect([result.status, of("run_start")[0]]).toMatchObject([
      "completed",
      { maxBudgetUsd: null, maxBudgetTokens: 100_000, maxBudgetTokensFor: null },
    ]);
  });
});

describe("the user's caps bind a suite", () => {
  async function suiteWith(defaults: object, settings?: object) {
    const cases = numbered(10).map((id) => ({ id, prompt: id, target: "right" }));
    const files = {
      "suite.json": JSON.stringify({ defaults: { model: "sonnet", maxOutputTokens: 60_000, ...defaults }, cases }),
    };
    const stage = await scene(() => wordy, { files });
    const setUp = (values: object) => writeFileSync(join(stage.home, "settings.json"), JSON.stringify(values));
    if (settings) setUp(settings);
    return { ...stage, setUp, billed: () => stage.server.totals().costUsd };
  }
  const RUN = ["suite", "run", "suite.json"];

  test.each([
    ["a variable", {}, undefined, { BROOD_MAX_BUDGET_USD: "1" }],
    ["settings, over the suite's own", { maxBudgetUsd: 100 }, { maxBudgetUsd: 1 }, {}],
    ["the suite, where that is lower", { maxBudgetUsd: 1 }, { maxBudgetUsd: 100 }, {}],
    ["a variable in tokens", {}, undefined, { BROOD_MAX_BUDGET_TOKENS: "90k" }],
  ])("from %s", async (_source, defaults, settings, env) => {
    const { command, billed } = await suiteWith(defaults, settings);
    expect((await command(RUN, { env })).code).toBe(3);
    expect([billed() > 0.5, billed() <= 1]).toEqual([true, true]);
  });

  test("but a flag lifts them, and a change of them runs no attempt again", async () => {
    fullOnly();
    const { command, server, setUp } = await suiteWith({}, { maxBudgetUsd: 1, childBudgetUsd: 2, model: "haiku" });
    expect((await command([...RUN, "--max-budget-usd", "20"])).code).toBe(0);
    setUp({ childBudgetUsd: 3 });
    expect((await command(["suite", "resume"])).code).toBe(0);
    expect(server.requests.map(({ model }) => model)).toEqual(Array(10).fill("claude-sonnet-5-6"));
  });
});

describe("a cap on tokens a minute", () => {
  test("holds for what replies write, however many could be in flight", async () => {
    const { map, server } = await scene(() => ({ text: "fine", outputTokens: 7000, firstByteMs: 50 }));
    const job = map({ items: numbered(16), maxTpm: 20_000 });
    await until(
      () => tokensOf(server) - server.totals().usage.cache_read_input_tokens > 15_000 && server.inFlight === 0,
    );
    await job.stop();
    await job.result;
    expect(tokensOf(server) - server.totals().usage.cache_read_input_tokens).toBeLessThanOrEqual(20_000);
  });

  test("keeps no short reply waiting for room that it will not use", async () => {
    const { map, server } = await scene(({ turn }) =>
      turn === 0 ? { calls: [call("Glob", { pattern: "*" })] } : "fine",
    );
    expect((await map({ items: numbered(16), maxTpm: 15_000 }).result).status).toBe("completed");
    expect(Math.max(...server.requests.map(({ maxTokens }) => maxTokens))).toBeLessThan(15_000);
  });
});
