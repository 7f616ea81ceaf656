import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { resume } from "brood";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { jsonLines } from "../cli/reading.js";
import { commandClock, runClock } from "../support/clocks.js";
import { fullOnly } from "../support/extent.js";
import { collect, delegating, latch, recordsOf, scene, statuses, task, until } from "../support/scene.js";

const tally = (name = "") => call("Bash", { command: `echo ${name} >> tally` });
const overloaded = { error: { status: 529 } };
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `i${index}`);

const IMPATIENT = "--stall-timeout 10 --retry-delay 0.002 --output-format stream-json".split(" ");

/** A command's clock that races only while `isQuiet`, so that no request stalls but those that are meant to. */
function racingWhile(isQuiet: () => boolean) {
  const { env, pass } = commandClock();
  const timer = setInterval(() => isQuiet() && pass(2000), 10);
  onTestFinished(() => clearInterval(timer));
  return env;
}

describe("retries", () => {
  test("each passing fault is retried on the same turn, no tool runs twice, and a success resets the count", async () => {
    const faults: ScriptedReply[] = [
      overloaded,
      { error: { status: 500 } },
      ...(["reset", "drop", "close", "overloaded", "stall", "hang"] as const).map((fault) => ({
        calls: [tally("never")],
        fault,
      })),
    ];
    const replies = [...faults, { calls: [tally("once")] }, ...faults, "through"];
    const { command, server, cwd } = await scene(({ index }) => replies[index] as ScriptedReply);
    const quiet = new Set(faults.slice(-2));
    const env = racingWhile(() =>
      server.requests.some(({ index, endedAt }) => !endedAt && quiet.has(replies[index] as ScriptedReply)),
    );
    const { stdout } = await command(["map", "p", "--items", "-", "--allow", "Bash", ...IMPATIENT], {
      env,
      input: "a",
    });
    const events = jsonLines(stdout);
    const retries = events.filter(({ type }) => type === "retry");
    const result = events.at(-1);

    expect(result.agents[1]).toMatchObject({ status: "completed", summary: "through", turns: 2 });
    expect(readFileSync(join(cwd, "tally"), "utf8")).toBe("once\n");
    expect(new Set(server.requests.map(({ body }) => JSON.stringify(body))).size).toBe(2);
    expect(retries.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8]);
    expect(retries.slice(0, 8).map(({ fault }) => fault)).toEqual([
      "server",
      "server",
      "connection",
      "connection",
      "incomplete",
      "server",
      "stall",
      "stall",
    ]);
    expect((result.total_cost_usd ?? 0) + (result.unconfirmed_usd ?? 0)).toBeGreaterThan(server.totals().costUsd);
  });

  test.each([
    ["retry-after-ms", "300"],
    ["retry-after", "0.3"],
  ])("%s replaces the backoff", async (name, value) => {
    const { run, server } = await scene(({ index }) =>
      index === 0 ? { error: { status: 503, headers: { [name]: value } } } : "ok",
    );
    expect((await run({ retryDelay: 60 }).result).status).toBe("completed");
    const [first, second] = server.requests;
    expect((second?.startedAt ?? 0) - (first?.startedAt ?? 0)).toBeGreaterThanOrEqual(290);
  });

  test.each(["stall", "pings"] as const)(
    "a child whose stream only ever gives %s times out, and its siblings' results arrive",
    async (fault) => {
      fullOnly();
      const { start, requestsOf } = await scene((request) => {
        if (request.prompt === "lead") return delegating(task("a"), task("quiet"), task("b"))(request);
        return request.prompt === "quiet" ? { fault } : "fine";
      });
      const siblingsHaveEnded = () => output.stdout.split('"type":"agent_end"').length > 2;
      const env = racingWhile(() => siblingsHaveEnded() && requestsOf("quiet").some(({ endedAt }) => !endedAt));
      const { output, done } = start(["run", "lead", "--max-retries", "1", ...IMPATIENT], { env });
      const result = jsonLines((await done).stdout).at(-1);
      expect(statuses(result)).toEqual(["completed", "timeout", "completed"]);
      expect(requestsOf("quiet")).toHaveLength(2);
      expect(result.unconfirmed_usd).toBeGreaterThan(0.32);
    },
  );

  test("a child that outlasts its retries is parked, and goes on when another request succeeds", async () => {
    const parked = latch();
    let healed = false;
    const { map, requestsOf } = await scene(async ({ item }) => {
      if (item === "other") await parked.opened.then(() => (healed = true));
      return healed ? "fine" : overloaded;
    });
    const job = map({ items: ["unlucky", "other"], maxRetries: 2 });
    for await (const event of job) if (event.type === "agent_status" && event.status === "waiting") parked.open();
    expect(statuses(await job.result)).toEqual(["completed", "completed"]);
    expect(requestsOf("unlucky")).toHaveLength(4);
  });
});

describe("a fault of one child", () => {
  test("items that always get a 500 do not hold up the queue behind them", async () => {
    const { map } = await scene(({ item }) => (item?.startsWith("bad") ? { error: { status: 500 } } : "fine"));
    const result = await map({ items: ["bad1", "bad2", "a", "b"], concurrency: 2, maxRetries: 1, waitOutage: 0.3 })
      .result;
    expect([result.status, ...statuses(result)]).toEqual(["paused", "paused", "paused", "completed", "completed"]);
  });

  test("a model that a Task call chose and the key may not use fails that child alone", async () => {
    const lead = delegating(task("a", { model: "fable" }), task("b"));
    const { run } = await scene((request) =>
      request.prompt === "lead" ? lead(request) : request.model.includes("fable") ? { error: { status: 403 } } : "fine",
    );
    const result = await run().result;
    expect([result.status, ...statuses(result)]).toEqual(["completed", "failed", "completed"]);
  });
});

describe("rate limits", () => {
  test("a history that is no longer cached counts in full against --max-tpm, which is not taken for the window", async () => {
    let reads = 0;
    const { run, server, options } = await scene(
      ({ toolNames }) =>
        toolNames.length > 0 && reads++ < 4 ? { calls: [call("Read", { file_path: "big" })] } : "fine",
      { files: { big: "some words here\n".repeat(1500) } },
    );
    const { agents } = await run().result;
    const before = server.requests.length;
    await resume("last", { ...options, prompt: "more", model: "sonnet", maxTpm: 25_000 }).result;
    expect(Math.max(...server.requests.slice(before).map(({ inputTokens }) => inputTokens))).toBeLessThan(25_000);
    expect(recordsOf(agents[0]?.transcript_path).filter(({ type }) => type === "compaction")).toEqual([
      expect.not.objectContaining({ windowLearned: true }),
    ]);
  });

  test("a first request that no minute could hold is not sent, and the limit is named", async () => {
    const { run, server } = await scene(() => "fine");
    const { status, errors } = await run({ maxTpm: 500 }).result;
    expect([status, server.requests]).toEqual(["context_exhausted", []]);
    expect(errors?.[0]).toMatch(/it holds about \d+ tokens, and --max-tpm allows 500 a minute\.$/);
  });

  test("a wait longer than --wait-outage pauses the run, and the next in the same process", async () => {
    // The process keeps the wait by address and key, and a later test's server may get this port.
    const { run, server, options } = await scene(
      () => ({ error: { status: 429, headers: { "retry-after": "86400" } } }),
      { apiKey: "dummy-key-that-must-wait" },
    );
    const results = [await run().result, await resume("last", options).result];
    expect(results.map(({ status, errors }) => [status, errors?.[0]?.includes("--wait-outage")])).toEqual(
      Array(2).fill(["paused", true]),
    );
    expect(server.requests).toHaveLength(1);
  });

  test("a burst of 429s cools the whole tree down once, and uses up no retries", async () => {
    fullOnly();
    const atThirdTurn = latch();
    let limitedUntil: number | undefined;
    let sentOverload = false;
    const { map, server, cwd } = await scene(async ({ item, turn }) => {
      if (turn < 2) return { calls: [tally(`${item}-${turn}`)] };
      if (server.requests.filter((request) => request.turn === 2).length === 6) atThirdTurn.open();
      await atThirdTurn.opened;
      limitedUntil ??= Date.now() + 1000;
      if (Date.now() < limitedUntil) return { error: { status: 429, headers: { "retry-after": "1" } } };
      if (sentOverload) return "fine";
      sentOverload = true;
      return { text: "half", fault: "overloaded" };
    });
    const { result, of } = await collect(map({ items: numbered(6), allow: ["Bash"], maxRetries: 1 }));

    expect(new Set(statuses(result))).toEqual(new Set(["completed"]));
    expect(server.requests.filter(({ status }) => status === 429)).toHaveLength(6);
    expect(
      of("retry")
        .map(({ attempt }) => attempt)
        .sort((a, b) => a - b),
    ).toEqual([0, 0, 0, 0, 0, 0, 1]);
    expect(new Set(server.requests.map(({ model }) => model)).size).toBe(1);
    const lines = readFileSync(join(cwd, "tally"), "utf8").trim().split("\n");
    expect([lines.length, new Set(lines).size]).toEqual([12, 12]);
  });

  test("requests in flight come down to what the server admits", async () => {
    fullOnly();
    const { map, server } = await scene(
      ({ turn }) => (turn < 2 ? { calls: [call("TodoWrite", { todos: [] })] } : "fine"),
      { maxInFlight: 4, firstByteMs: 100 },
    );
    const result = await map({ items: numbered(16) }).result;
    expect(result.status).toBe("completed");
    // Twelve of the first burst are turned away. Without adapting, as many would be in every round.
    expect(server.requests.filter(({ status }) => status === 429).length).toBeLessThan(24);
  });

  test("the rate-limit headers slow a run before any 429, and --rate-headroom sooner", async () => {
    const headers = { "anthropic-ratelimit-requests-limit": "600", "anthropic-ratelimit-requests-remaining": "297" };
    const { run, server } = await scene(({ turn }) =>
      turn === 0 ? { calls: [call("TodoWrite", { todos: [] })], headers } : "fine",
    );
    await run({ rateHeadroom: 0.5 }).result;
    expect((server.requests[1]?.startedAt ?? 0) - (server.requests[0]?.startedAt ?? 0)).toBeGreaterThanOrEqual(390);
  });

  test.each([[{ maxRpm: 3 }], [{ maxTpm: 11_000 }]])("%o holds back the requests that would pass it", async (cap) => {
    const { map, server } = await scene(() => ({ text: "fine", firstByteMs: 200, outputTokens: 2000 }));
    const job = map({ items: numbered(6), ...cap });
    let ended = 0;
    for await (const event of job)
      if (event.type === "agent_end" && ++ended === 3) setTimeout(() => void job.stop(), 300);
    expect(server.requests).toHaveLength(3);
  });

  test("a request too large for the minute's limit is compacted, not retried for ever", async () => {
    let turns = 0;
    const { map, server } = await scene(
      ({ model, inputTokens }) => {
        if (model.includes("haiku")) return "a summary";
        if (inputTokens > 8000)
          return {
            error: { status: 429, headers: { "retry-after": "0", "anthropic-ratelimit-input-tokens-limit": "8000" } },
          };
        return turns++ === 0 ? { calls: [call("Read", { file_path: "big" })] } : "fine";
      },
      { files: { big: "some words here\n".repeat(2500) } },
    );
    const { result, of } = await collect(map({ items: ["a"] }));
    expect([result.status, of("compaction").length]).toEqual(["completed", 1]);
    expect(server.requests.filter(({ status }) => status === 429)).toHaveLength(1);
  });
});

describe("a fault of the whole run pauses it", () => {
  test.each([
    ["no credit", { status: 400, message: "Your credit balance is too low to access the API." }, /Add credit/],
    ["a billing error", { status: 402 }, /Add credit/],
    ["a spend limit", { status: 429, code: "enforced_spend_limit_reached" }, /Add credit/],
    ["a revoked key", { status: 401 }, /refused the key/],
  ])("%s stops the launching, and a resume does only what is left", async (_name, error, advice) => {
    const { map, server, options } = await scene(({ index }) => (index < 9 ? "fine" : { error }));
    const paused = await map({ items: numbered(30), concurrency: 3 }).result;
    expect(paused).toMatchObject({ status: "paused", is_error: true, errors: [expect.stringMatching(advice)] });
    expect(server.requests.length).toBeLessThanOrEqual(12);
    expect(statuses(paused).filter((status) => status === "completed")).toHaveLength(9);
    expect(statuses(paused)).not.toContain("failed");

    const before = server.requests.length;
    server.script = () => "fine";
    expect((await resume("last", options).result).status).toBe("completed");
    expect(server.requests.length - before).toBe(21);
  });

  test("a reply in flight at the pause is kept", async () => {
    const refused = latch();
    const { map, server, options, requestsOf } = await scene(async ({ item }) => {
      if (item === "slow") return refused.opened.then(() => ({ text: "paid for", firstByteMs: 200 }));
      await until(() => requestsOf("slow").length);
      refused.open();
      return { error: { status: 402 } };
    });
    expect(statuses(await map({ items: ["slow", "broke"] }).result)).toEqual(["completed", "paused"]);
    server.script = () => "fine";
    expect((await resume("last", options).result).agents[1]?.summary).toBe("paid for");
  });

  test.each([
    ["529s", overloaded],
    ["429s", { error: { status: 429, headers: { "retry-after-ms": "50" } } }],
  ])("endless %s are waited out, and then pause the run with no child failed", async (_name, reply) => {
    const clock = runClock();
    const { run, server, options } = await scene(
      (request) => {
        if (request.index === 5) clock.pass(8000);
        return request.prompt === "lead" ? delegating(task("a"), task("b"))(request) : reply;
      },
      // A cooldown that is set by the moved clock must not reach a later test.
      { apiKey: `dummy-key-for-${reply.error.status}` },
    );
    const paused = await run({ maxRetries: 1, waitOutage: 8 }).result;
    expect([paused.status, ...statuses(paused)]).toEqual(["paused", "paused", "paused"]);
    expect(paused.errors?.[0]).toContain("--wait-outage");
    expect(server.requests.length).toBeGreaterThan(5);

    server.script = (request) => (request.prompt === "lead" ? delegating()(request) : "fine");
    expect((await resume("last", options).result).result?.match(/fine/g)).toHaveLength(2);
  });

  test("an outage that ends in time needs nobody, and is not charged to a child's time", async () => {
    fullOnly();
    const clock = runClock();
    const { map, requestsOf } = await scene(({ item = "" }) => (requestsOf(item).length > 3 ? "fine" : overloaded));
    const job = map({ items: ["a", "b"], maxRetries: 1, waitOutage: 18, childTimeout: 9 });
    const parked = new Set<string>();
    const outage = until(() => parked.size === 2).then(() => clock.pass(9000));
    for await (const event of job)
      if (event.type === "agent_status") parked[event.status === "waiting" ? "add" : "delete"](event.agentId);
    await outage;
    expect((await job.result).status).toBe("completed");
  });

  test("a server that is down is named at once, and costs nothing", async () => {
    const { run, server } = await scene(() => "never");
    // A closed server's port may be taken by another. Nobody listens on a client's, and nobody else is given it.
    const holder = connect({ host: "127.0.0.1", port: Number(new URL(server.url).port), localAddress: "127.0.0.1" });
    onTestFinished(() => void holder.destroy());
    await once(holder, "connect");
    const baseURL = `http://127.0.0.1:${holder.localPort}`;
    const { result, of } = await collect(run({ baseURL, maxRetries: 1, waitOutage: 0.1 }));
    expect(of("warning")[0]?.message).toMatch(/Could not reach 127\.0\.0\.1.*ANTHROPIC_BASE_URL/);
    expect(result).toMatchObject({ status: "paused", total_cost_usd: 0, unconfirmed_usd: 0 });
  });
});
