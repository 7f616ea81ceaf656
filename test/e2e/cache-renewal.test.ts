import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { RunResult } from "brood";
import type { ScriptedRequest, ScriptedServerOptions } from "brood/testing";
import { expect, test } from "vitest";
import { commandClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { latch, recordsOf, scene, task, until } from "../support/scene.js";

const MINUTE = 60_000;
/** About 20,000 tokens, far more than a reply that starts a child. */
const LONG = "Here is much that matters. ".repeat(3000);

const isRenewal = ({ maxTokens }: ScriptedRequest) => maxTokens === 1;

/** A run whose child "slow" works until it is let go, on a clock that the test moves. */
async function waiting(script: ScriptedServerOptions["script"], prompt: string, flags: string[] = []) {
  const { env, pass, now } = commandClock();
  const slow = latch();
  const stage = await scene(
    (request) => (request.prompt === "slow" ? slow.opened.then(() => "slow is done") : script(request)),
    { now },
  );
  const { done } = stage.start(["run", "--json", "--stall-timeout", "86400", ...flags], { input: prompt, env });
  await until(() => stage.requestsOf("slow").length > 0);
  const runs = join(stage.home, "runs");
  const dir = join(runs, readdirSync(runs).find((name) => existsSync(join(runs, name, "run.jsonl"))) as string);
  const journal = () => recordsOf(join(dir, "run.jsonl"));
  const settled = () => journal().filter(({ type }) => type === "settle").length;
  await until(() => journal().some(({ status }) => status === "waiting"));

  return {
    ...stage,
    pass,
    journal,
    renewals: () => stage.server.requests.filter(isRenewal),
    /** Moves on to when `count` renewals are due, and waits until they have been paid for. */
    async renewAfter(ms: number, count = 1) {
      const before = settled();
      pass(ms);
      await until(() => settled() >= before + count);
    },
    async finish() {
      slow.open();
      const result: RunResult = JSON.parse((await done).stdout);
      expect(result.status).toBe("completed");
      return result;
    },
  };
}

const leading =
  (more: Record<string, unknown> = {}, text = "Starting.") =>
  ({ turn }: ScriptedRequest) =>
    turn === 0 ? { thinking: "Let me delegate.", text, calls: [task("slow", more)] } : "All done.";

const renewalsOf = (result: RunResult, agent = 0) =>
  recordsOf(result.agents[agent]?.transcript_path).filter(({ type }) => type === "cache_renewal");

test.each([
  ["in a call", {}],
  ["in the background", { run_in_background: true }],
])("a parent that waits hours for a child %s keeps its cache, and pays for that on record", async (_where, more) => {
  fullOnly();
  const run = await waiting(leading(more), LONG);
  await run.renewAfter(4.5 * MINUTE);
  await run.renewAfter(59.5 * MINUTE);
  run.pass(50 * MINUTE);
  const result = await run.finish();

  const last = run.server.requests.at(-1);
  expect(last?.usage.cache_read_input_tokens).toBeGreaterThan(20_000);
  expect(last?.usage.cache_creation_input_tokens).toBeLessThan(200);
  expect(last?.text).not.toContain("Not ready yet.");
  const renewals = renewalsOf(result);
  expect(renewals.map(({ ttl }) => ttl)).toEqual(["1h", "1h"]);
  expect(renewals.map(({ costUsd }) => costUsd)).toEqual(
    run.renewals().map(({ costUsd }) => expect.closeTo(costUsd, 9)),
  );
  expect(result.total_cost_usd).toBeCloseTo(run.server.totals().costUsd, 9);
  expect(result).toMatchObject({ usage: run.server.totals().usage, unconfirmed_usd: 0 });
  expect(result.num_turns).toBe("run_in_background" in more ? 3 : 2);
  expect((await run.command(["show", "last", "root"])).stdout).toContain("Cache renewed");
});

test("after a long reply it renews for five minutes at a time, and stops before that costs more than it saves", async () => {
  const run = await waiting(leading({}, LONG.slice(0, 40_000)), "lead", ["--model", "claude-sonnet-4-6"]);
  // A read costs a tenth of input and a write a quarter more than input, which pays for 11 renewals.
  for (let count = 0; count < 11; count++) await run.renewAfter(4.5 * MINUTE);
  run.pass(4.5 * MINUTE);
  const result = await run.finish();
  expect(renewalsOf(result).map(({ ttl }) => ttl)).toEqual(Array(11).fill("5m"));
  const cached = run.server.requests[0]?.inputTokens;
  for (const { usage } of run.renewals())
    expect(usage).toMatchObject({ cache_read_input_tokens: cached, input_tokens: 0 });
});

test("a child with a shared brief keeps its cache too, and takes no slot from its own child", async () => {
  fullOnly();
  const run = await waiting(
    (request) =>
      request.prompt === "lead" && request.turn === 0
        ? { calls: [task(LONG, { items: ["middle"] })] }
        : request.item === "middle"
          ? leading()(request)
          : "All done.",
    "lead",
    ["--concurrency", "1"],
  );
  const statuses = () => run.journal().filter(({ type }) => type === "status");
  const before = statuses();
  // The parent renews too, and the next move would cut off a request that is still open.
  await run.renewAfter(4.5 * MINUTE, 2);
  expect(statuses()).toEqual(before);
  run.pass(30 * MINUTE);
  const result = await run.finish();
  expect(renewalsOf(result, 1).map(({ ttl }) => ttl)).toEqual(["1h"]);
  expect(run.requestsOf("middle").at(-1)?.usage.cache_read_input_tokens).toBeGreaterThan(20_000);
  expect(result.total_cost_usd).toBeCloseTo(run.server.totals().costUsd, 9);
});

test("a renewal that is refused does not pause the run, and is tried again while the cache lives", async () => {
  let refusals = 0;
  const run = await waiting(
    (request) => (isRenewal(request) && refusals++ === 0 ? { error: { status: 401 } } : leading()(request)),
    LONG,
  );
  await run.renewAfter(4.34 * MINUTE);
  await run.renewAfter(0.2 * MINUTE);
  const result = await run.finish();
  expect(run.renewals().map(({ status }) => status)).toEqual([401, 200]);
  expect(renewalsOf(result)).toHaveLength(1);
});

test("nothing is sent for a cache that lapsed while the machine slept", async () => {
  const run = await waiting(leading(), LONG);
  run.pass(20 * MINUTE);
  await run.finish();
  expect(run.renewals()).toEqual([]);
  expect(run.server.requests.at(-1)?.usage.cache_read_input_tokens).toBe(0);
});
