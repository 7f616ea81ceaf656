import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fork, listRuns, openRun, openSuite, redo, resume, type SuiteEvent } from "brood";
import { describe, expect, test } from "vitest";
import { delegating, latch, recordsOf, task, until } from "../support/scene.js";
import { asking, outcomes, suiteScene } from "./suite-scene.js";

const isGrading = (prompt: string) => prompt.includes("<rubric>");

describe("attempts", () => {
  test("are interleaved by repeat, case and variant, and told as events", async () => {
    const { suite, prompts, options } = await suiteScene(({ prompt }) => (prompt === "b" ? "wrong" : "right"));
    const variants = { plain: {}, polite: { prompt: "please {prompt}" } };
    const job = suite({ name: "two", variants, cases: [asking("a"), asking("b")] }, { repeats: 2, concurrency: 1 });
    const events: SuiteEvent[] = [];
    for await (const event of job) events.push(event);
    const result = await job.result;

    const round = ["a", "please a", "b", "please b"];
    expect(prompts()).toEqual([...round, ...round]);
    expect(result).toMatchObject({ status: "completed", passed: 6, failed: 2, errored: 0, pending: 0 });
    expect(events[1]).toEqual({ type: "suite_start", name: "two", attempts: 8, done: 0, plain: true });
    expect(events.filter(({ type }) => type === "attempt_end")).toEqual(
      result.cases.map((row) => ({ type: "attempt_end", ...row })),
    );
    expect(events.at(-1)).toBe(result);
    expect(await openSuite("last", options)).toEqual(result);
  });

  test("lead on a worker thread, with the parent's system prompt and their whole answer checked", async () => {
    const long = `${"word ".repeat(5000)}\nAnswer: right`;
    const { suite, run, server } = await suiteScene(() => long);
    const { cases } = await suite({ cases: [asking("a")] }, { plain: false }).result;
    await run().result;
    expect(cases[0]).toMatchObject({ outcome: "passed", answer: long });
    expect(recordsOf(cases[0]?.transcript_path)[0].thread).toBeGreaterThan(0);
    expect(server.requests[0]?.system).toBe(server.requests[1]?.system);
  });

  test("that end short fail with their status, unless the fault was not theirs", async () => {
    const { suite } = await suiteScene(({ prompt }) =>
      prompt === "rejected"
        ? { error: { status: 400 } }
        : { text: "right", calls: [{ name: "Glob", input: { pattern: "*" } }] },
    );
    const { cases } = await suite({ cases: [asking("endless", { maxTurns: 2 }), asking("rejected")] }).result;
    expect(cases).toMatchObject([
      { outcome: "failed", reason: expect.stringMatching(/^max_turns/) },
      { outcome: "errored" },
    ]);
  });

  test("share the run's budget and live control", async () => {
    const held = latch();
    const { suite, server } = await suiteScene(() => held.opened.then(() => "right"));
    const poor = await suite({ cases: [asking("a"), asking("b")] }, { maxBudgetUsd: 0.001, concurrency: 1 }).result;
    expect(poor).toMatchObject({ status: "paused", errored: 0, pending: 2, total_cost_usd: 0 });

    const job = suite({ cases: ["a", "b", "c"].map((id) => asking(id)) }, { concurrency: 1 });
    await job.stop(3);
    await expect(job.send(3, "go on")).rejects.toThrow("yet to end");
    await job.setLimits({ concurrency: 2 });
    await until(() => server.inFlight === 2);
    held.open();
    expect(outcomes(await job.result)).toEqual(["passed", "passed", "errored"]);
  });
});

describe("a scope", () => {
  test("takes defaults, then the case, then flags, then the variant, and no personal files", async () => {
    const files = { "CLAUDE.md": "PERSONAL", ".claude/settings.json": '{"permissions":{"deny":["Grep"]}}' };
    const { suite, server } = await suiteScene(() => "right", { files });
    const definition = {
      defaults: { maxOutputTokens: 100, model: "haiku" },
      variants: { plain: {}, own: { maxOutputTokens: 400, deny: ["Glob"] } },
      cases: [asking("a"), asking("b", { maxOutputTokens: 200 })],
    };
    await suite(definition, { concurrency: 1 }).result;
    await suite(definition, { concurrency: 1, maxOutputTokens: 300, deny: ["Bash"], settingSources: ["project"] })
      .result;
    expect(server.requests.map(({ maxTokens }) => maxTokens)).toEqual([100, 400, 200, 400, 300, 400, 300, 400]);
    const { toolNames, text } = server.requests[7] ?? {};
    expect(toolNames?.filter((name) => ["Glob", "Grep", "Bash"].includes(name))).toEqual(["Grep"]);
    expect(text).not.toContain("PERSONAL");
  });

  test("gives children its models, folder and hooks, and counts them by itself", async () => {
    const lead = delegating(task("help"), task("too many"), task("apart", { isolation: "worktree" }));
    const write = { name: "Write", input: { file_path: "made.txt", content: "x" } };
    const { suite, requestsOf } = await suiteScene((request) =>
      (request.prompt === "help" ? delegating(write) : lead)(request),
    );
    const writers: unknown[] = [];
    const hooks = {
      PostToolUse: [{ matcher: "Write", hooks: [async ({ cwd }: { cwd: string }) => (writers.push(cwd), {})] }],
    };
    const result = await suite(
      {
        defaults: { permissionMode: "acceptEdits", repeats: 2 },
        variants: { solo: { maxDepth: 0 }, team: { maxDepth: 1, maxAgents: 1, childModel: "haiku", hooks } },
        cases: [{ id: "a", prompt: "lead", checks: [{ file: "made.txt" }] }],
      },
      { concurrency: 1 },
    ).result;
    expect(outcomes(result)).toEqual(["failed", "passed", "failed", "passed"]);
    expect(result.cases[3]?.answer).toMatch(/--max-agents[^]*copies of their own in a suite/);
    expect(
      requestsOf("help").every(({ model, toolNames }) => model.includes("haiku") && !toolNames.includes("Task")),
    ).toBe(true);
    expect(new Set(writers).size).toBe(2);
    expect(result.cases.reduce((sum, row) => sum + (row.cost_usd ?? 0), 0)).toBeCloseTo(result.total_cost_usd ?? 0, 9);
    expect(result.cache_read_share).toBeGreaterThan(0);
    expect(result.cache_saved_usd).toBeGreaterThan(0);
  });

  test("gives children its model, unless they have their own", async () => {
    const { suite, requestsOf } = await suiteScene((request) =>
      request.prompt === "help" ? "right" : delegating(task("help"))(request),
    );
    const variants = { same: {}, other: { childModel: "opus" } };
    await suite({ variants, cases: [asking("a")] }, { model: "haiku" }).result;
    const families = requestsOf("help").map(({ model }) => /haiku|opus|sonnet/.exec(model)?.[0]);
    expect(new Set(families)).toEqual(new Set(["haiku", "opus"]));
  });

  test("has a Stop hook that can send its attempt back to work before it is scored", async () => {
    const { suite } = await suiteScene(({ lastText }) => (lastText.includes("Try again") ? "right" : "no"));
    const command = `test -e seen || { touch seen; echo Try again >&2; exit 2; }`;
    const hooks = { Stop: [{ hooks: [{ type: "command" as const, command }] }] };
    const checks = [{ file: "seen" }];
    const result = await suite({ variants: { plain: {}, held: { hooks } }, cases: [asking("a", { checks })] }).result;
    expect(result.cases).toMatchObject([
      { outcome: "failed", turns: 1 },
      { outcome: "passed", turns: 2 },
    ]);
  });

  test.each([
    [{ concurrency: 2 }, {}, /concurrency.*whole run/],
    [{ verify: "true" }, {}, /verify, which does not work in a suite/],
    [{ model: "no-such-model" }, {}, /Variant odd: .*no-such-model/],
    [{ model: "unpriced" }, { maxBudgetUsd: 1 }, /no price for unpriced/],
    [{}, { variants: ["other"] }, /no variant "other"/],
  ])("that cannot work is refused before anything is spent: %j", async (odd, more, message) => {
    const { suite, server, home } = await suiteScene(() => "right", { extraModels: ["unpriced"] });
    await expect(suite({ variants: { fine: {}, odd }, cases: [asking("a")] }, more).result).rejects.toThrow(message);
    expect(server.requests).toEqual([]);
    expect(existsSync(join(home, "runs"))).toBe(false);
  });
});

describe("a rubric", () => {
  const cases = ["a", "b", "c"].map((id) => ({ id, prompt: id, checks: [{ rubric: "Is polite." }] }));

  test("is graded with no tools, ahead of the queue, and paid for apart", async () => {
    const { suite, server, prompts } = await suiteScene(({ prompt }) =>
      isGrading(prompt) ? JSON.stringify({ reason: "Seen.", pass: !prompt.includes("said b") }) : `said ${prompt}`,
    );
    const result = await suite({ defaults: { model: "haiku" }, cases }, { concurrency: 1 }).result;
    expect(outcomes(result)).toEqual(["passed", "failed", "passed"]);
    expect(prompts().map(isGrading)).toEqual([false, true, false, true, false, true]);
    const graders = server.requests.filter(({ prompt }) => isGrading(prompt));
    expect(graders.every(({ model, toolNames }) => model.includes("sonnet") && toolNames.length === 0)).toBe(true);
    expect(result.grader_cost_usd).toBeCloseTo(
      graders.reduce((sum, { costUsd }) => sum + costUsd, 0),
      9,
    );
    expect(result.cases[0]?.cost_usd).toBeCloseTo(server.requests[0]?.costUsd ?? 0, 9);
  });

  test.each([400, 529])("whose grader gets %i is errored, and a resume asks only the grader", async (status) => {
    const { suite, again, server, prompts } = await suiteScene(({ prompt }) =>
      isGrading(prompt) ? { error: { status } } : "hello",
    );
    const patience = { maxRetries: 0, waitOutage: 0 };
    expect(outcomes(await suite({ cases: cases.slice(0, 1) }, patience).result)).toEqual(["errored"]);
    server.script = () => '{"reason":"Fine.","pass":true}';
    expect(await again({ suite: { cases: cases.slice(0, 1) } })).toMatchObject({ status: "completed", passed: 1 });
    expect(prompts().filter((prompt) => !isGrading(prompt))).toEqual(["a"]);
  });
});

test("a suite is listed and shown like any run, but continued only as a suite", async () => {
  const { suite, options, command, home, again } = await suiteScene(() => "right");
  const { session_id: id } = await suite({ name: "mine", cases: [asking("a")] }).result;
  expect(await listRuns(options)).toMatchObject([{ kind: "suite", prompt: "mine", status: "completed" }]);
  expect((await openRun(id, options)).agent(1).summary).toBe("right");
  expect(await command(["show", id])).toMatchObject({ code: 0, stdout: expect.stringContaining("a (default, 1)") });
  for (const job of [
    () => resume(id, options),
    () => redo(id, ["1"], options),
    () => fork(id, { ...options, prompt: "x" }),
  ])
    await expect(job().result).rejects.toThrow("brood suite resume");
  await expect(again()).rejects.toThrow("has no suite file");
  expect(readdirSync(join(home, "runs"))).toEqual([id]);
});
