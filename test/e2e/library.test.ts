import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { defineTool, listItems, listRuns, map as mapItems, openRun, run as runJob, UsageError } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { delegating, recordsOf, scene, statuses, task } from "../support/scene.js";

describe("tools and agents given in code", () => {
  test("a tool is a closure on this thread that children call, with checked input", async () => {
    const seen: unknown[] = [];
    const price = defineTool({
      name: "price",
      description: "The price of a part",
      input: z.object({ part: z.string().describe("its code"), count: z.number().default(1) }),
      run({ part, count }, { agentId, toolUseId }) {
        seen.push({ agentId, toolUseId });
        if (part === "none") throw new Error("no such part");
        return { total: count * 3 };
      },
    });
    const { map, server } = await scene(
      delegating(call("price", { part: "bolt" }), call("price", { part: [5, 6] }), call("price", { part: "none" })),
    );
    const result = await map({ items: ["a"], tools: [price], builtinTools: [] }).result;

    expect(server.requests[0]?.body.tools).toMatchObject([
      { name: "price", input_schema: { required: ["part"], properties: { part: { description: "its code" } } } },
    ]);
    const results = server.requests[1]?.results;
    expect(results).toMatchObject([
      { text: '{"total":3}', isError: false },
      { text: expect.stringContaining("part"), isError: true },
      { text: "price failed: no such part", isError: true },
    ]);
    expect(seen).toMatchObject([{ agentId: result.agents[1]?.id, toolUseId: results?.[0]?.id }, {}]);
  });

  test("a tool that overruns its timeout is aborted, and the agent goes on", async () => {
    let signal: AbortSignal | undefined;
    const slow = defineTool({
      name: "slow",
      description: "x",
      input: z.object({}),
      timeout: 50,
      run: (_input, context) => new Promise(() => (signal = context.signal)),
    });
    const { run } = await scene(delegating(call("slow", {})));
    expect((await run({ tools: [slow] }).result).result).toContain("did not finish in 50 ms");
    expect(signal?.aborted).toBe(true);
  });

  test("a rule denies a tool given in code, and so does plan mode unless it is read-only", async () => {
    const tools = [false, true].map((readOnly) =>
      defineTool({
        name: readOnly ? "look" : "change",
        description: "x",
        readOnly,
        input: z.object({}),
        run: () => "ran",
      }),
    );
    const { run } = await scene(delegating(call("change", {}), call("look", {})));
    const denied = async (options: object) =>
      (await run({ tools, ...options }).result).permission_denials.map(({ tool_name }) => tool_name);
    expect([await denied({}), await denied({ deny: ["look"] }), await denied({ permissionMode: "plan" })]).toEqual([
      [],
      ["look"],
      ["change"],
    ]);
  });

  test("an agent type sets its children's prompt, tools, model and turns", async () => {
    const agents = {
      reviewer: { description: "Reviews a diff", prompt: "Be strict.", tools: ["Read"], model: "haiku", maxTurns: 2 },
    };
    const { run, requestsOf } = await scene((request) =>
      request.prompt === "lead"
        ? delegating(task("review", { subagent_type: "reviewer" }))(request)
        : { calls: [call("Bash", { command: "ls" })] },
    );
    expect(statuses(await run({ agents }).result)).toEqual(["max_turns"]);
    expect(requestsOf("lead")[0]?.system).toContain("reviewer: Reviews a diff");
    expect(requestsOf("review")).toMatchObject([
      { model: "claude-haiku-5-5", toolNames: ["Read"], system: expect.stringContaining("Be strict.") },
      { results: [{ isError: true }] },
    ]);
  });
});

test.each<[object, RegExp]>([
  [{ prompt: " \n" }, /prompt is empty/],
  [{ apiKey: undefined }, /Set ANTHROPIC_API_KEY/],
  [{ apiKey: "another-dummy-key" }, /refused the key/],
  [{ baseURL: "localhost:1" }, /must start with https/],
  [{ model: "claude-nonesuch" }, /no model "claude-nonesuch".*--model/],
  [{ childModel: "sonet" }, /no model "sonet".*--child-model/],
  [{ concurrency: 0 }, /--concurrency .*whole number from 1.*not 0/],
  [{ maxBudgetUsd: Number.NaN }, /--max-budget-usd .*not NaN/],
  [{ concurency: 3 }, /Unknown option concurency\. Did you mean concurrency\?/],
  [{ openai: { baseUrl: "x" } }, /Unknown option openai\.baseUrl\. Did you mean baseURL\?/],
  [{ permissionMode: "yolo" }, /one of default, acceptEdits/],
  [{ deny: ["Bash(rm *"] }, /--deny.*Bash\(rm/],
  [{ deny: ["Bsh"] }, /--deny.*Bsh/],
  [{ cwd: "/no/such/folder" }, /--cwd: \/no\/such\/folder is not a folder/],
  [{ tools: [{ name: "Read", description: "x", input: z.object({}), run() {} }] }, /Two tools are named Read/],
  [{ tools: [{ name: "t", description: "x", input: z.string(), run() {} }] }, /must be a z\.object/],
  [
    { agents: { a: { description: "x", prompt: "", allowedTools: [] } } },
    /Unknown option agents\.a\.allowedTools\. docs/,
  ],
])("%o is refused before anything is spent or stored", async (options, message) => {
  const { run, server, home } = await scene(() => "never");
  const job = run(options);
  await expect(job.result).rejects.toThrow(message);
  await expect(job[Symbol.asyncIterator]().next()).rejects.toBeInstanceOf(UsageError);
  expect([server.requests, readdirSync(home)]).toEqual([[], []]);
});

test("a prompt given in place of the options is refused with an example of that very function", async () => {
  await expect(runJob("x" as never).result).rejects.toThrow("as in: run({ prompt:");
  await expect(mapItems("x" as never).result).rejects.toThrow(/as in: map\(\{ prompt: .*\{item\}.*glob:/);
});

test("several runs share a process and its threads, print nothing, and let it end by itself", async () => {
  const { options, home } = await scene((request) =>
    request.item ? `saw ${request.item}` : delegating(task("p", { items: [request.prompt] }))(request),
  );
  const program = `
    import { run } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
    const results = await Promise.all(["one", "two"].map((prompt) => run({ prompt, ...${JSON.stringify(options)} }).result));
    console.log(JSON.stringify({ results, handlers: process.listenerCount("SIGINT") + process.listenerCount("SIGTERM") }));`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
    env: { HOME: home },
  });
  const { results, handlers } = JSON.parse(stdout);
  expect([stderr, handlers]).toEqual(["", 0]);
  expect(results).toMatchObject([
    { result: expect.stringContaining("saw one") },
    { result: expect.stringContaining("saw two") },
  ]);
  expect(recordsOf(results[0].agents[1].transcript_path)[0].thread).toBe(
    recordsOf(results[1].agents[1].transcript_path)[0].thread,
  );
});

test("leaving the events early does not stop the run, and a signal that is already aborted spends nothing", async () => {
  const { run, server } = await scene(() => "fine");
  expect((await run({ signal: AbortSignal.abort() }).result).status).toBe("cancelled");
  expect(server.requests).toEqual([]);
  const job = run();
  for await (const event of job) if (event.type === "run_start") break;
  expect((await job.result).result).toBe("fine");
});

test("stored runs are found by prefix or as last, and agents by id, number or item", async () => {
  const { map, options } = await scene(({ item }) => `saw ${item}`);
  const first = await map({ items: ["x.ts", "y.ts", "y.ts"] }).result;
  const second = await map({ items: ["z.ts"] }).result;
  expect((await listRuns(options)).map(({ session_id, children }) => [session_id, children])).toEqual([
    [second.session_id, 1],
    [first.session_id, 3],
  ]);
  expect((await openRun("last", options)).id).toBe(second.session_id);

  // A child's number must never be the start of a run's id.
  for (const { session_id } of [first, second]) expect(session_id).toMatch(/^[a-z]/);
  const stored = await openRun(first.session_id.slice(0, 8), options);
  const { id } = first.agents[1] as { id: string };
  for (const reference of [id, id.slice(0, 7), "1", "x.ts"]) expect(stored.agent(reference).summary).toBe("saw x.ts");
  expect([...stored.transcript("1")].map(({ type }) => type)).toEqual(["agent", "user", "reply", "end"]);
  expect(() => stored.agent("y.ts")).toThrow(/any of these agents: 2 .*, 3 /);
  await expect(openRun("../..", options)).rejects.toThrow(new RegExp(`No run starts with.*${first.session_id}`));
  await expect(openRun("last", { ...options, cwd: tempFolder() })).rejects.toThrow(/No run was started in/);
});

test("a map over a real package's source gives every file to one child, through the command", async () => {
  fullOnly();
  const cwd = fileURLToPath(new URL("../../node_modules/@anthropic-ai/sdk", import.meta.url));
  const sources = readdirSync(`${cwd}/src`, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .map((path) => `src/${path}`);
  const { command } = await scene(({ item, results: [read] }) =>
    read ? `${read.isError ? "unreadable" : "read"} ${item}` : { calls: [call("Read", { file_path: item })] },
  );
  const { code, stdout } = await command(["map", "Review {item}", "--glob", "src/**/*.ts", "--cwd", cwd, "--json"]);
  expect(sources.length).toBeGreaterThanOrEqual(200);
  expect(code).toBe(0);
  const summaries = JSON.parse(stdout)
    .agents.slice(1)
    .map(({ summary }: { summary: string }) => summary);
  expect(summaries.sort()).toEqual(sources.map((path) => `read ${path}`).sort());
  expect(await listItems({ cwd, glob: "src/**/*.ts", exclude: "src/resources" })).toHaveLength(
    sources.filter((path) => !path.startsWith("src/resources/")).length,
  );
});
