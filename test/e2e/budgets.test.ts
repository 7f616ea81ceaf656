import { openRun, redo, resume } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import { runClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { collect, delegating, scene, statuses, task, until } from "../support/scene.js";

const greedy = { text: "one more finding", calls: [call("TodoWrite", { todos: [] })], outputTokens: 1e6 };

describe("the run's budget", () => {
  test("is never passed, pauses the run with its partial work, and a higher one goes on", async () => {
    const lead = delegating(task("loop", { items: ["a", "b", "c", "d"] }));
    const { run, server, options } = await scene((request) => (request.item ? greedy : lead(request)));
    const paused = await run({ maxBudgetUsd: 1 }).result;

    expect(server.totals().costUsd).toBeLessThanOrEqual(1);
    expect(server.totals().costUsd).toBeGreaterThan(0.95);
    expect(paused).toMatchObject({
      status: "paused",
      subtype: "error_max_budget_usd",
      errors: [expect.stringContaining("--max-budget-usd")],
    });
    expect(paused.agents.slice(1).map(({ status, summary }) => [status, summary.includes("one more finding")])).toEqual(
      Array(4).fill(["paused", true]),
    );
    expect(server.requests.some(({ text }) => text.includes("last reply"))).toBe(false);

    const spent = server.requests.length;
    expect((await resume("last", options).result).status).toBe("paused");
    expect(server.requests).toHaveLength(spent);
    server.script = (request) => (request.item ? "finished" : lead(request));
    const done = await resume("last", { ...options, maxBudgetUsd: 2 }).result;
    expect(done.status).toBe("completed");
    expect(done.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
  });

  test("counts in full a request whose stream broke", async () => {
    const { map, server } = await scene(() => ({ ...greedy, fault: "drop" }));
    const result = await map({ items: ["a"], maxBudgetUsd: 0.5 }).result;
    expect(result).toMatchObject({ status: "paused", total_cost_usd: 0 });
    expect(result.unconfirmed_usd).toBeLessThanOrEqual(0.5);
    expect(result.unconfirmed_usd).toBeGreaterThan(server.totals().costUsd);
  });

  test("is not used up by streams that the server itself ends with an error", async () => {
    const { map, server } = await scene(({ index }) =>
      index < 100 ? { text: "half a thought", fault: "overloaded" } : "fine",
    );
    const result = await map({ items: Array.from({ length: 16 }, (_, index) => `i${index}`), maxBudgetUsd: 10 }).result;
    expect(result.status).toBe("completed");
    expect((result.total_cost_usd ?? 0) + (result.unconfirmed_usd ?? 0)).toBeGreaterThanOrEqual(
      server.totals().costUsd,
    );
  });

  test("can be set in tokens, for a model with no known price", async () => {
    const { map, server } = await scene(() => greedy, { extraModels: ["local-llama"] });
    const { result, of } = await collect(map({ items: ["a", "b"], model: "local-llama", maxBudgetTokens: 100_000 }));
    expect(Object.values(server.totals().usage).reduce((a, b) => a + b)).toBeLessThanOrEqual(100_000);
    expect(result).toMatchObject({
      status: "paused",
      total_cost_usd: null,
      errors: [expect.stringContaining("--max-budget-tokens")],
    });
    expect(result.agents[1]?.cost_usd).toBeNull();
    expect(of("run_start")[0]?.maxBudgetUsd).toBeNull();
    expect(of("warning")[0]?.message).toContain("dollar cap cannot apply");
  });

  test.each(["maxBudgetUsd", "childBudgetUsd"])("%s is refused when a price is unknown", async (option) => {
    const { run, server } = await scene(() => "never", { extraModels: ["local-llama"] });
    await expect(run({ model: "local-llama", [option]: 5 }).result).rejects.toThrow(
      /no price for local-llama.*--max-budget-tokens/,
    );
    expect(server.requests).toEqual([]);
  });

  test("a map projects its cost after a few items, and says when that passes the cap", async () => {
    const { map } = await scene(() => ({ text: "ok", outputTokens: 1000 }));
    const items = Array.from({ length: 200 }, (_, index) => `i${index}`);
    const { of } = await collect(map({ items, limit: 4, concurrency: 1, maxBudgetUsd: 1 }));
    expect(of("projection")).toMatchObject([{ ended: 3, total: 200, overBudget: true }]);
    expect(of("projection")[0]?.projectedUsd).toBeCloseTo(2.3, 0);
  });

  test("requests that an interruption cut off are no part of a projection, but count against its cap", async () => {
    fullOnly();
    const { map, server, options, command } = await scene(() => ({ fault: "hang" }));
    const job = map({ items: Array.from({ length: 40 }, (_, index) => `i${index}`), concurrency: 8 });
    await until(() => server.requests.length === 8);
    await job.stop();
    const unconfirmed = (await job.result).unconfirmed_usd as number;
    server.script = () => ({ text: "ok", outputTokens: 1000 });
    const { of } = await collect(resume("last", { ...options, limit: 3, concurrency: 2 }));
    expect(of("projection")).toMatchObject([
      { projectedUsd: expect.closeTo(0.46, 1), unconfirmedUsd: expect.closeTo(unconfirmed), overBudget: false },
    ]);

    const { stderr } = await command(["resume", "last", "--limit", "3", "--max-budget-usd", `${unconfirmed + 0.35}`]);
    expect(stderr).toMatch(/completed: \$0\.4\d\. With \$[\d.]+ more unconfirmed, the run will pause at its cap/);
  });
});

describe("a child's own limits", () => {
  test("near its budget it is told to wrap up, and ends as budget", async () => {
    const { map, server } = await scene(({ lastText }) =>
      lastText.includes("budget is nearly spent") ? "what I have" : { ...greedy, outputTokens: 3000 },
    );
    const result = await map({ items: ["a"], childBudgetUsd: 0.2 }).result;
    expect(result.agents[1]).toMatchObject({ status: "budget", summary: "what I have" });
    expect(server.totals().costUsd).toBeLessThanOrEqual(0.2);
  });

  test("a resume keeps the report of an item with no money left, and a redo gives it a new budget", async () => {
    const { map, server, options } = await scene(({ lastText }) => ({
      ...(lastText.includes("budget") ? { text: "PAID FINDINGS" } : greedy),
      outputTokens: 1e6,
    }));
    await map({ items: ["a"], childBudgetUsd: 0.2 }).result;
    expect((await resume("last", options).result).agents[1]).toMatchObject({
      status: "budget",
      summary: expect.stringContaining("PAID FINDINGS"),
    });
    server.script = () => "afresh";
    expect((await redo("last", ["a"], options).result).agents[1]).toMatchObject({
      status: "completed",
      summary: "afresh",
    });
  });

  test("its budget covers its own children", async () => {
    const { map, server } = await scene((request) =>
      request.prompt === "leaf" ? greedy : delegating(task("leaf", { items: ["x", "y", "z"] }))(request),
    );
    const result = await map({ items: ["a"], childBudgetUsd: 0.4 }).result;
    expect(server.totals().costUsd).toBeLessThanOrEqual(0.4);
    expect(statuses(result).slice(1)).toEqual(["budget", "budget", "budget"]);
  });

  test("near its time limit it is told to wrap up, and ends as timeout", async () => {
    const clock = runClock();
    const { map, server } = await scene(({ lastText }) => {
      if (lastText.includes("time is nearly up")) return "what I have";
      clock.pass(300_000);
      return { ...greedy, outputTokens: 10 };
    });
    const result = await map({ items: ["a"], childTimeout: 1000 }).result;
    expect(server.requests).toHaveLength(4);
    expect(result.agents[1]).toMatchObject({ status: "timeout", summary: "what I have" });
  });
});

test("costs sum to the server's own bill: per child, per model, with a compaction, a failure and a resume", async () => {
  const blocks = { thinking: "hm", text: "reading", calls: [call("Read", { file_path: "big" })], outputTokens: 500 };
  let reads = 0;
  let broke = true;
  const { run, server, options } = await scene(
    (request) => {
      const { prompt, turn, toolNames } = request;
      if (toolNames.length === 0) return "a summary";
      if (prompt === "lead")
        return turn === 1 && broke
          ? { error: { status: 402 } }
          : delegating(task("reader"), task("failing", { model: "opus" }))(request);
      if (prompt === "failing") return turn === 0 ? blocks : { error: { status: 400 } };
      const calls = [call("Read", { file_path: "big", limit: 1000 + reads })];
      return reads++ < 12 ? { thinking: "hm", text: "a long note ".repeat(500), calls } : "read it all";
    },
    { files: { big: "some words here\n".repeat(300) }, contextWindow: 16_000 },
  );
  await run().result;
  broke = false;
  const result = await resume("last", options).result;

  const bill = server.totals();
  expect(statuses(result)).toEqual(["completed", "failed"]);
  expect(result.usage).toEqual(bill.usage);
  expect(result.unconfirmed_usd).toBe(0);
  expect(result.agents.reduce((sum, { cost_usd }) => sum + (cost_usd ?? 0), 0)).toBeCloseTo(bill.costUsd, 9);
  expect(result.agents[2]?.usage.output_tokens).toBe(500);
  expect(Object.keys(result.modelUsage).sort()).toEqual(["claude-haiku-5-5", "claude-opus-5-6", "claude-sonnet-5-6"]);
  for (const [model, { costUSD }] of Object.entries(result.modelUsage))
    expect(costUSD).toBeCloseTo(bill.byModel[model]?.costUsd as number, 9);
  expect((await openRun("last", options)).result).toEqual(result);
});
