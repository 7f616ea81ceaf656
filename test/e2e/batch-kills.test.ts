import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { ScriptedRequest } from "brood/testing";
import { expect, test, vi } from "vitest";
import { fullOnly } from "../support/extent.js";
import { recordsOf, scene } from "../support/scene.js";
import { seeded } from "../support/seeded.js";

// Each test starts the command several times.
vi.setConfig({ testTimeout: 180_000 });

const ITEMS = Array.from({ length: 12 }, (_, index) => `item ${index}`);
const MAP = ["map", "do {item}", "--items", "-", "--batch", "--max-output-tokens", "2500", "--output-format", "json"];

const script = ({ turn, item }: ScriptedRequest) =>
  turn < 2
    ? { thinking: "Hm.", calls: [{ name: "Read", input: { file_path: `${turn}.txt` } }], outputTokens: 2000 }
    : { text: `about ${item}`, outputTokens: 2000 };

/** Kills the command at each of `moments` in turn, which are calls of the batch API, or some milliseconds after one. */
async function killed(moments: { at: string; afterMs?: number }[], cap: number) {
  let running: ReturnType<typeof start>;
  async function reach(at: string) {
    if (moments[0]?.at !== at) return;
    const { afterMs } = moments.shift() ?? {};
    const { child, done } = running;
    if (afterMs !== undefined) return void setTimeout(() => child.kill("SIGKILL"), afterMs);
    child.kill("SIGKILL");
    await done;
  }
  const { start, server, home } = await scene(script, {
    files: { "0.txt": "zero\n", "1.txt": "one\n" },
    batches: {
      onCreate: () => reach("created"),
      async before(route) {
        const isDropped = route === "create" && moments[0]?.at === "dropped";
        await reach(isDropped ? "dropped" : route);
        return isDropped ? { error: { status: 500 } } : undefined;
      },
    },
  });
  running = start([...MAP, "--max-budget-usd", String(cap)], { input: ITEMS.join("\n") });
  while ((await running.done).code === null) running = start(["resume", "last", "--output-format", "json"]);
  const result = JSON.parse((await running.done).stdout);
  const [run] = readdirSync(join(home, "runs"));
  const steps = recordsOf(join(home, "runs", run, "run.jsonl")).flatMap(({ type, step }) =>
    type === "batch" ? [step.kind] : [],
  );

  const turns = server.requests.filter(({ batchId }) => batchId).map(({ item, turn }) => `${item} ${turn}`);
  expect(turns).toEqual([...new Set(turns)]);
  expect(server.totals().costUsd).toBeLessThanOrEqual(cap);
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
  return { result, server, steps };
}

test("a kill at each call of the batch API buys nothing twice", async () => {
  fullOnly();
  const moments = ["created", "retrieve", "results", "create", "results"].map((at) => ({ at }));
  const { result, server } = await killed(moments, 25);
  expect(moments).toEqual([]);
  expect(result).toMatchObject({ status: "completed", unconfirmed_usd: 0, batched_requests: 33 });
  expect(server.requests).toHaveLength(36);
  expect(result.agents.slice(1).map(({ summary }) => summary)).toEqual(ITEMS.map((item) => `about ${item}`));
});

test("a batch that was recorded and never arrived keeps its reservation", async () => {
  fullOnly();
  const { result, steps } = await killed([{ at: "dropped" }], 25);
  expect(steps.slice(0, 2)).toEqual(["sending", "lost"]);
  expect(result.status).toBe("completed");
  expect(result.unconfirmed_usd).toBeGreaterThan(0.1);
});

test("kills at random moments after a batch's results, under a cap that the job would pass, never pass it", async () => {
  fullOnly();
  const random = seeded(Number(process.env.CHAOS_SEED ?? 18));
  const moments = Array.from({ length: 4 }, () => ({ at: "results", afterMs: random(15) ** 2 }));
  const { result } = await killed(moments, 0.35);
  expect(result).toMatchObject({ status: "paused", cause: "budget_usd" });
  expect(result.total_cost_usd).toBeGreaterThan(0.2);
});
