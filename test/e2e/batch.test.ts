import { existsSync } from "node:fs";
import { join } from "node:path";
import { resume, previewMap, runSuite, stop, workflow } from "brood";
import type { BatchOptions, ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { runClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { collect, latch, scene, statuses, until } from "../support/scene.js";

/** With replies this long, a batch is the cheaper way at any hit rate. */
const outputTokens = 2000;
const answer = ({ item, prompt }: ScriptedRequest) => ({ text: `about ${item ?? prompt}`, outputTokens });
const readsFirst = (request: ScriptedRequest) =>
  request.turn === 0
    ? { thinking: "Look first.", calls: [{ name: "Read", input: { file_path: "a.txt" } }], outputTokens }
    : answer(request);
const files = { "a.txt": "text\n" };
const itemsOf = (count: number) => Array.from({ length: count }, (_, index) => `item ${index}`);
const batched = ({ requests }: { requests: ScriptedRequest[] }) => requests.filter(({ batchId }) => batchId);

test("after one scout, each turn is a request of a batch, for which no slot, clock or rate is held", async () => {
  const clock = runClock();
  const hold: BatchOptions["hold"] = async ({ id, polledAt }) => {
    await until(() => id !== "msgbatch_0" || polledAt.length >= 4);
    clock.pass(50_000);
  };
  const { map, server, home } = await scene(readsFirst, { files, batches: { hold } });
  const items = itemsOf(30);
  const job = map({ items, batch: true, concurrency: 2, maxRpm: 3, childTimeout: 45 });
  const { result, of } = await collect(job);
  expect(result.agents.slice(1).map(({ summary }) => summary)).toEqual(items.map((item) => `about ${item}`));
  expect(server.batches.map(({ customIds }) => customIds.length)).toEqual([29, 29]);
  expect(result).toMatchObject({ status: "completed", batched_requests: 58, batches_out: [], unconfirmed_usd: 0 });
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
  expect(of("batch").map(({ id, status, requests }) => [id, status, requests])).toEqual([
    ["msgbatch_0", "out", 29],
    ["msgbatch_0", "ended", 29],
    ["msgbatch_1", "out", 29],
    ["msgbatch_1", "ended", 29],
  ]);
  const [first, , third, fourth] = server.batches[0].polledAt;
  expect(first - server.batches[0].startedAt).toBeLessThan(5000);
  expect(fourth - third).toBeGreaterThan(800);
  expect(existsSync(join(home, "runs", result.session_id, "batches"))).toBe(false);
});

test("a plain suite costs half, and a request that expired, was cancelled or errored is tried again", async () => {
  let hasFailed = false;
  const script = (request: ScriptedRequest) => {
    if (request.prompt === "case 3" && request.batchId) return { error: { status: 400, message: "Not in a batch" } };
    if (request.prompt !== "case 2" || hasFailed) return { text: "4", outputTokens };
    hasFailed = true;
    return { error: { status: 529 } };
  };
  const drops: BatchOptions["drops"] = ({ id }, index) =>
    id === "msgbatch_0" ? (["expired", "canceled"] as const)[index] : undefined;
  const { options, server } = await scene(script, { batches: { drops } });
  const cases = Array.from({ length: 8 }, (_, index) => ({ id: `c${index}`, prompt: `case ${index}`, target: "4" }));
  const result = await runSuite({ ...options, suite: { name: "sums", cases }, model: "sonnet", batch: true }).result;
  expect(result).toMatchObject({ passed: 8, failed: 0, errored: 0, batched_requests: 7, unconfirmed_usd: 0 });
  expect(server.batches.map(({ customIds }) => customIds.length)).toEqual([8, 3]);
  const [direct] = server.requests.filter(({ batchId }) => !batchId);
  expect(direct.prompt).toBe("case 3");
  expect(result.total_cost_usd).toBeCloseTo(direct.costUsd * 4.5, 9);
});

test("a turn that batches keep letting down goes directly, and that is no outage", async () => {
  const { map, server } = await scene(answer, { batches: { drops: () => "expired" } });
  const { result, of } = await collect(map({ items: itemsOf(3), batch: true, maxRetries: 0, waitOutage: 0 }));
  expect([result.status, server.batches.length, server.requests.length]).toEqual(["completed", 3, 3]);
  expect(of("notice").at(-1)?.message).toContain("failed in a batch goes directly");
});

test("the stages of a workflow go in batches", async () => {
  const { options, server } = await scene(answer);
  const script = `export const meta = { name: "two", description: "Two stages" };
    return pipeline(args, (item) => agent(item, { phase: "Find" }), (found) => agent(found, { phase: "Doubt" }));`;
  const result = await workflow({ ...options, script, args: itemsOf(10), batch: true }).result;
  expect(result.structured_output).toEqual(itemsOf(10).map((item) => `about about ${item}`));
  expect(batched(server)).toHaveLength(18);
});

test("the budget holds: batches are only as large as it covers, and the run pauses at the cap", async () => {
  fullOnly();
  const { map, server, options } = await scene(({ maxTokens }) => ({ text: "long", outputTokens: maxTokens }));
  const result = await map({ items: itemsOf(30), batch: true, maxBudgetUsd: 0.2, maxOutputTokens: 4000 }).result;
  expect(result).toMatchObject({ status: "paused", cause: "budget_usd", unconfirmed_usd: 0 });
  expect(server.totals().costUsd).toBeGreaterThan(0.15);
  expect(server.totals().costUsd).toBeLessThanOrEqual(0.2);
  expect((await resume(result.session_id, { ...options, maxBudgetUsd: 5 }).result).status).toBe("completed");
  expect(server.requests).toHaveLength(30);
});

test("a history that is too long for a batch is compacted, and the child goes on in batches", async () => {
  fullOnly();
  const script = (request: ScriptedRequest) => {
    if (request.toolNames.length === 0) return "A summary.";
    const done = (reads[request.item as string] = (reads[request.item as string] ?? 0) + 1);
    return done < 5 ? { calls: [{ name: "Read", input: { file_path: `${done}.txt` } }], outputTokens: 6000 } : "done";
  };
  const reads: Record<string, number> = {};
  const big = Object.fromEntries([1, 2, 3, 4].map((n) => [`${n}.txt`, `line ${n} of a file\n`.repeat(600)]));
  const { map, server } = await scene(script, { files: big, contextWindow: 12_000, advertisedWindow: 200_000 });
  const { result, of } = await collect(map({ items: itemsOf(3), batch: true }));
  expect(statuses(result)).toEqual(["completed", "completed", "completed"]);
  expect(new Set(of("compaction").map(({ agentId }) => agentId)).size).toBe(3);
  expect(batched(server).length).toBeGreaterThan(4);
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
});

test("Ctrl-C leaves a batch out, and a resume collects it, even with --no-batch", async () => {
  fullOnly();
  const { open, opened } = latch();
  const { start, command, server } = await scene(answer, { batches: { hold: () => opened } });
  const first = start(["map", "do {item}", "--items", "-", "--batch"], { input: itemsOf(5).join("\n") });
  await until(() => /Batch msgbatch_0 of 4 requests is out, since \d\d:\d\d/.test(first.output.stderr));
  first.child.kill("SIGINT");
  const { code, stderr } = await first.done;
  expect([code, server.batches[0].status]).toEqual([130, "in_progress"]);
  expect(stderr).toMatch(/4 requests are out in 1 batch, since \d\d:\d\d .* A resume collects the replies/);
  expect((await command(["show", "last"])).stdout).toContain("4 requests are out in 1 batch");
  expect(await command(["rm", "last"])).toMatchObject({ code: 2, stderr: expect.stringContaining("not collected") });
  open();
  const resumed = await command(["resume", "last", "--no-batch"]);
  expect([resumed.code, server.batches.length, server.requests.length]).toEqual([0, 1, 5]);
  expect(resumed.stderr).toMatch(/Batch msgbatch_0 of 4 requests has ended, after \d/);
  expect(resumed.stderr).toContain("4 requests went in batches, at half the price.");
});

test("stop cancels the batch of a live run, and that of a run which is not live", async () => {
  fullOnly();
  const { map, server, options, command } = await scene(answer, {
    batches: { hold: ({ id }) => id === "msgbatch_2" || latch().opened },
  });
  const job = map({ items: itemsOf(4), batch: true });
  await until(() => server.batches[0]?.polledAt.length);
  await stop("last", undefined, options);
  const stopped = await job.result;
  expect(stopped).toMatchObject({ status: "cancelled", batches_out: [], unconfirmed_usd: 0 });

  const interruption = new AbortController();
  const again = resume("last", { ...options, signal: interruption.signal });
  await until(() => server.batches[1]?.polledAt.length);
  interruption.abort();
  expect((await again.result).batches_out).toMatchObject([{ id: "msgbatch_1", requests: 3 }]);
  await stop("last", undefined, options);
  const shown = (await command(["show", "last"])).stdout;
  expect(shown).toContain("1 batch was cancelled.");
  expect(shown).not.toContain("brood stop");
  expect(await command(["rm", "last", "--dry-run"])).toMatchObject({ code: 0 });
  await until(() => server.batches[1].status === "ended");
  expect(await resume("last", options).result).toMatchObject({ status: "completed", unconfirmed_usd: 0 });
  expect(server.requests).toHaveLength(4);
});

test("a batch whose children were all stopped is cancelled, and one that is still wanted is paid for in full", async () => {
  const { open, opened } = latch();
  const { map, server } = await scene(answer, { batches: { hold: () => opened } });
  const alone = map({ items: itemsOf(2), batch: true });
  await until(() => server.batches[0]);
  await alone.stop(2);
  expect(await alone.result).toMatchObject({ batches_out: [], unconfirmed_usd: 0, batched_requests: 0 });

  const before = server.totals().costUsd;
  const job = map({ items: itemsOf(3), batch: true });
  await until(() => server.batches[1]);
  await job.stop(2);
  open();
  const result = await job.result;
  expect(statuses(result)).toEqual(["completed", "cancelled", "completed"]);
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd - before, 9);
});

test("a batch whose id was lost is found among others by its requests' ids, through faults of every call", async () => {
  fullOnly();
  const failed = new Set<string>();
  let isTroubled = false;
  const before: BatchOptions["before"] = (route) => {
    if (!isTroubled || failed.has(route) || (route === "list" && !failed.has("create"))) return undefined;
    failed.add(route);
    return route === "create" || route === "results" ? "reset" : { error: { status: 529 } };
  };
  const { map, server } = await scene(answer, { batches: { before } });
  await map({ items: itemsOf(4), batch: true }).result;
  isTroubled = true;
  const result = await map({ items: itemsOf(4), batch: true }).result;
  expect(result).toMatchObject({ status: "completed", unconfirmed_usd: 0, batched_requests: 3 });
  expect([server.batches.length, server.requests.length, failed.size]).toEqual([2, 8, 4]);
});

test("a batch that is refused costs nothing: a rate limit is waited out, a large one is split, and no credit pauses", async () => {
  const refusals = [
    { status: 429, headers: { "retry-after-ms": "10" } },
    { status: 413 },
    undefined,
    undefined,
    { status: 402 },
  ];
  const before: BatchOptions["before"] = (route) => {
    const error = route === "create" ? refusals.shift() : undefined;
    return error && { error };
  };
  const { map, server, options } = await scene(answer, { batches: { before } });
  expect(await map({ items: itemsOf(5), batch: true }).result).toMatchObject({ status: "completed" });
  expect(server.batches.map(({ customIds }) => customIds.length)).toEqual([2, 2]);
  const paused = await map({ items: itemsOf(3), batch: true }).result;
  expect(paused).toMatchObject({ status: "paused", cause: "account", unconfirmed_usd: 0, batches_out: [] });
  expect(await resume("last", options).result).toMatchObject({ status: "completed", batched_requests: 2 });
});

test("a key that does not know the batch pauses the run, and buys nothing", async () => {
  const { map, server, options } = await scene(answer, { batches: { hold: () => latch().opened } });
  const other = await scene(answer);
  const interruption = new AbortController();
  const job = map({ items: itemsOf(3), batch: true, signal: interruption.signal });
  await until(() => server.batches[0]?.polledAt.length);
  interruption.abort();
  await job.result;
  const elsewhere = { ...options, baseURL: other.server.url };
  const paused = await resume("last", elsewhere).result;
  expect([paused.cause, other.server.requests.length]).toEqual(["forbidden", 0]);
  expect(paused.errors?.[0]).toContain("give it up with `brood stop");
  await stop("last", undefined, elsewhere);
  const result = await resume("last", elsewhere).result;
  expect(result.status).toBe("completed");
  expect(result.unconfirmed_usd).toBe(paused.unconfirmed_usd);
});

test("a provider or an address with no batches is exit 2, before anything is spent", async () => {
  const { command, server } = await scene(answer, { batches: false, files });
  const args = ["map", "do {item}", "--glob", "a.txt", "--batch"];
  const env = { OPENAI_API_KEY: server.apiKey, OPENAI_BASE_URL: `${server.url}/v1` };
  const [gateway, openai] = await Promise.all([
    command(args),
    command([...args, "--model", "openai/claude-sonnet-5-6"], { env }),
  ]);
  expect([gateway.code, openai.code, server.requests.length]).toEqual([2, 2, 0]);
  expect(gateway.stderr).toContain("offers none to this key");
  expect(openai.stderr).toContain("brood has no batches for openai");
});

test("a dry run's floor is at the price of a batch", async () => {
  const { options } = await scene(answer);
  const floorWith = async (batch: boolean) =>
    (await previewMap({ ...options, prompt: "do {item}", items: itemsOf(5), batch })).floorUsd as number;
  expect((await floorWith(true)) / (await floorWith(false))).toBeCloseTo(0.5);
});

test("a child that is sent a message while its request is out gets that reply first", async () => {
  const { open, opened } = latch();
  const { map, server, requestsOf } = await scene(readsFirst, { files, batches: { hold: () => opened } });
  const job = map({ items: itemsOf(2), batch: true });
  await until(() => server.batches[0]);
  await job.send(2, "Be brief.");
  open();
  const { agents } = await job.result;
  expect(requestsOf(agents[2].item as string).map(({ lastText }) => lastText.includes("Be brief."))).toEqual([
    false,
    true,
  ]);
});

test("only so many children with a workspace wait without a slot", async () => {
  fullOnly();
  const { open, opened } = latch();
  const { options, server } = await scene(answer, { batches: { hold: () => opened } });
  const cases = itemsOf(80).map((prompt, index) => ({ id: `c${index}`, prompt, target: "about" }));
  const suite = { name: "agents", cases };
  const job = runSuite({ ...options, suite, model: "sonnet", plain: false, batch: true, concurrency: 2 });
  const sent = () => server.batches.flatMap(({ customIds }) => customIds).length;
  await until(() => sent() >= 66);
  expect(sent()).toBe(66);
  open();
  expect(await job.result).toMatchObject({ errored: 0, pending: 0, batched_requests: 79 });
});
