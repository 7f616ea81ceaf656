import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listWorkflows, trust, UntrustedError, workflow } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { commitAll } from "../support/repository.js";
import { collect, latch, until } from "../support/scene.js";
import { FAILS, scriptOf, workflowScene } from "./scene.js";

const OBJECT = '{ type: "object", required: ["n"], properties: { n: { type: "number" } } }';

describe("a script", () => {
  test("gets whole texts and checked values, groups its agents by phase, and gives its value", async () => {
    const long = "word ".repeat(4000).trim();
    const stage = await workflowScene(({ prompt }) => ({ long, data: '{"n": 7}' })[prompt] ?? prompt.toUpperCase());
    const { result, of } = await collect(
      stage.flow(
        `phase("One");
        const [text, data] = await parallel([() => agent("long", { label: "the long one" }), () => agent("data", { schema: ${OBJECT}, phase: "Own" })]);
        phase("Two");
        console.log("got", data);
        return { length: text.length, data, last: await agent(args.word), set: new Set([1]) };`,
        { args: { word: "hi" } },
      ),
    );
    expect(result).toMatchObject({
      status: "completed",
      kind: "workflow",
      structured_output: { length: long.length, data: { n: 7 }, last: "HI", set: [1] },
    });
    expect(result.agents.map(({ phase, description }) => [phase, description])).toEqual([
      [null, "job"],
      ["One", "the long one"],
      ["Own", "data"],
      ["Two", "hi"],
    ]);
    expect(of("workflow_log").map(({ text }) => text)).toEqual(["One", "Two", 'got {"n":7}']);
  });

  test("moves each item of a pipeline on as soon as it can, and ends it at a throw or null only", async () => {
    const slow = latch();
    const stage = await workflowScene(async ({ prompt }) => {
      if (prompt === "first slow") await slow.opened;
      if (prompt === "second fast") slow.open();
      return prompt;
    });
    const { result, of } = await collect(
      stage.flow(`return pipeline(["slow", "fast", "throws", "null", "undefined"],
        (item) => { if (item === "throws") throw new Error("No."); return item === "null" ? null : item === "undefined" ? undefined : agent("first " + item); },
        async (last, item, index) => [String(last), await agent("second " + item), index]);`),
    );
    expect(result.structured_output).toEqual([
      ["first slow", "second slow", 0],
      ["first fast", "second fast", 1],
      null,
      null,
      ["undefined", "second undefined", 4],
    ]);
    expect(of("warning").map(({ message }) => message)).toEqual(["script:3: No. Its result is null."]);
  });

  test("gets null for an agent that failed, and the run then gives the value and names the failure", async () => {
    const stage = await workflowScene(({ prompt }) => (prompt === "bad" ? FAILS : "fine"), {
      files: { "job.js": scriptOf('return [await agent("good"), await agent("bad")];') },
    });
    const { code, stdout, stderr } = await stage.command(["workflow", "job.js"]);
    expect([code, JSON.parse(stdout)]).toEqual([1, ["fine", null]]);
    expect(stderr).toMatch(/1 agent did not complete: 2 \(bad\) failed/);
    expect(stderr).toMatch(/brood resume \w+/);
  });

  test("is thrown an error for a call that cannot be made, and for an answer that never fits", async () => {
    const stage = await workflowScene(() => "no JSON");
    const { structured_output, status } =
      await stage.flow(`const why = (promise) => promise.then(() => "no error", (error) => error.message);
      return Promise.all([
        agent("a", { agentType: "nobody" }),
        agent("b", { schema: { type: "object", required: ["x"], additionalProperties: false } }),
        agent("c", { schema: ${OBJECT} }),
        agent(""),
        agent("d", { effort: "utmost" }),
        parallel([Promise.resolve(1)]),
        pipeline(new Array(100001)),
      ].map(why));`).result;
    expect(structured_output).toEqual(
      [
        /no subagent_type "nobody"/,
        /Nothing can fit/,
        /does not fit the JSON Schema/,
        /must not be empty/,
        /effort/,
        /takes functions/,
        /at most 100000/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect([status, new Set(stage.newPrompts())]).toEqual(["failed", new Set(["c"])]);
  });

  test("chooses each agent's model, effort, type and tools", async () => {
    const stage = await workflowScene();
    await stage.flow(`await agent("plain");
      await agent("chosen", { model: "opus", effort: "low", disallowedTools: ["Bash"] });
      for (const agentType of ["Explore", "Plan"]) await agent(agentType, { agentType });
      await agent("reader", { readOnly: true, model: "inherit" });`).result;
    const [plain, chosen, ...readers] = stage.server.requests;
    expect(plain?.toolNames).toEqual(expect.arrayContaining(["Bash", "Write", "Task"]));
    expect(plain?.toolNames).not.toContain("Workflow");
    expect(chosen).toMatchObject({
      model: expect.stringContaining("opus"),
      body: { output_config: { effort: "low" } },
    });
    expect(chosen?.toolNames).toEqual(plain?.toolNames.filter((name) => name !== "Bash"));
    expect(readers.map(({ toolNames, model }) => [toolNames.includes("Write"), model])).toEqual(
      Array(3).fill([false, plain?.model]),
    );
  });

  test("has timers, and sees the token budget go down", async () => {
    const stage = await workflowScene();
    const body = `const order = [];
      clearTimeout(setTimeout(() => order.push("never"), 0));
      setTimeout(() => order.push("too late"), 1e9);
      await new Promise((resolve) => setTimeout(resolve, 1));
      const before = budget.remaining();
      await agent("a");
      return { order, total: budget.total, before: String(before), spent: budget.spent() };`;
    const capped = await stage.flow(body, { maxBudgetTokens: 500_000 }).result;
    const spent = Object.values(capped.usage).reduce((sum, tokens) => sum + tokens, 0);
    expect(capped.structured_output).toEqual({ order: [], total: 500_000, before: "500000", spent });
    expect((await stage.flow(body).result).structured_output).toMatchObject({ total: null, before: "Infinity" });
  });

  test("runs another workflow, one level deep", async () => {
    const stage = await workflowScene(undefined, {
      files: {
        "inner.js": scriptOf("return [await agent(args), await workflow('x').catch((error) => error.message)];"),
        "broken.js": scriptOf("null.x;"),
      },
    });
    const { structured_output } = await stage.flow(`return [
      ...(await parallel(["a", "b"].map((word) => () => workflow({ scriptPath: "inner.js" }, word)))),
      await workflow({ scriptPath: "broken.js" }).catch((error) => error.message)];`).result;
    const refusal = expect.stringContaining("cannot start a third");
    expect(structured_output).toEqual([
      ["A", refusal],
      ["B", refusal],
      expect.stringMatching(/^broken.js:2: TypeError/),
    ]);
  });

  test("shares the cache among calls that begin alike, however far apart they come", async () => {
    const stage = await workflowScene(() => "done");
    await stage.flow(`const rules = "Follow this rule with care.\\n".repeat(1000);
      await parallel([1, 2, 3].map((n) => () => agent(rules + "Item " + n)));
      await agent(rules + "One more");`).result;
    const written = stage.server.requests.map(({ usage }) => usage.cache_creation_input_tokens > 3000);
    expect(written).toEqual([true, false, false, false]);
  });

  test("is told of a missing await and of an unknown option, and starts no agent once it has ended", async () => {
    fullOnly();
    const stage = await workflowScene(() => ({ fault: "hang" }), { files: { a: "" } });
    commitAll(stage.cwd);
    expect(await stage.flow('return ["a", "b"].map((word) => agent(word));').result).toMatchObject({
      cause: "script_error",
      errors: [expect.stringContaining("holds a promise")],
    });
    // The script ends while git is asked about the repository for some of these.
    const { result, of } = await collect(
      stage.flow(`for (let n = 0; n < 20; n++) {
        agent("late" + n, { isolation: "worktree", readonly: true });
        await read("a");
      }
      return new Error("as text");`),
    );
    expect(result).toMatchObject({ status: "completed", result: "Error: as text" });
    expect(of("warning").map(({ message }) => message)).toEqual([
      expect.stringContaining('no option "readonly"'),
      expect.stringContaining("an await is missing"),
    ]);
    const stored = await stage.command(["show", result.session_id, "--json"]);
    expect(JSON.parse(stored.stdout).agents).toHaveLength(result.agents.length);
    expect(result.agents.filter(({ status }) => status !== "cancelled")).toHaveLength(1);
  });

  test("stops the agents that it no longer waits for when it returns", async () => {
    const stage = await workflowScene(({ prompt }) => (prompt === "slow" ? { fault: "hang" } : prompt));
    const result = await stage.flow('return Promise.race([agent("slow"), agent("fast")]);').result;
    expect(result).toMatchObject({
      status: "completed",
      result: "fast",
      agents: [{}, { status: "cancelled" }, { status: "completed" }],
    });
  });
});

test("a function in code gets the same calls, takes zod schemas, and is resumed only with itself", async () => {
  let isDown = true;
  const stage = await workflowScene(({ prompt }) => (prompt === "b" && isDown ? FAILS : '{"n": "7"}'));
  const schema = z.object({ n: z.string().transform(Number) });
  const run: NonNullable<Parameters<typeof workflow<string[]>>[0]["run"]> = ({ pipeline, agent, args }) =>
    pipeline(
      args,
      (word) => agent(word, { schema }),
      ({ n }) => n + 1,
    );
  const first = await workflow({ ...stage.options, run, args: ["a", "b"] }).result;
  expect([first.structured_output, stage.newPrompts().sort()]).toEqual([
    [8, null],
    ["a", "b"],
  ]);
  isDown = false;
  await expect(stage.again(first.session_id)).rejects.toThrow("is a function in code");
  expect((await stage.again(first.session_id, { run: run as never })).structured_output).toEqual([8, 8]);
  expect(stage.newPrompts()).toEqual(["b"]);
  const sourced = await workflow({ ...stage.options, run: ({ agent }) => agent("c", { schema, withSources: true }) })
    .result;
  expect(sourced.structured_output).toEqual({ value: { n: 7 }, sources: [] });
});

describe("saved workflows", () => {
  const saved = (name: string, value: string) =>
    `export const meta = { name: "${name}", description: "Saved" };\nreturn "${value}";`;

  test("are found by name, the nearest first and brood's before Claude Code's, and a project's need trust", async () => {
    const stage = await workflowScene(undefined, {
      files: {
        ".git/HEAD": "",
        ".claude/workflows/far.js": saved("both", "far"),
        "sub/.claude/workflows/near.mjs": saved("both", "near"),
        "sub/.brood/workflows/twin.js": saved("both", "twin"),
        "sub/.claude/workflows/broken.js": "const x = ;",
      },
    });
    mkdirSync(join(stage.home, "workflows"));
    writeFileSync(join(stage.home, "workflows", "mine.js"), saved("mine", "mine"));
    const options = {
      ...stage.options,
      cwd: join(stage.cwd, "sub"),
      settingSources: ["user" as const, "project" as const],
    };
    const valueOf = async (name: string, more = {}) => (await workflow({ ...options, name, ...more }).result).result;
    expect(await valueOf("mine")).toBe("mine");
    await expect(valueOf("both")).rejects.toThrow(UntrustedError);
    await expect(valueOf("both", { ignoreProject: true })).rejects.toThrow('no workflow named "both"');
    expect((await listWorkflows(options)).filter(({ source }) => source !== "bundled")).toMatchObject([
      { name: "both", source: "project", needsTrust: true },
      { name: "broken", problem: expect.stringContaining("broken.js:1: Unexpected token") },
      { name: "mine", source: "user", needsTrust: false },
    ]);
    await trust(options);
    expect([await valueOf("both"), await valueOf("near"), await valueOf("far")]).toEqual(["twin", "near", "far"]);
    writeFileSync(join(stage.cwd, ".claude/workflows/far.js"), saved("both", "changed"));
    await expect(valueOf("far")).rejects.toThrow(UntrustedError);
  });

  test("take their args as text, as JSON or from a file, and a name makes the command safe to repeat", async () => {
    fullOnly();
    const stage = await workflowScene(undefined, {
      files: { "job.js": scriptOf("await agent('a'); return [args ?? 'none'];"), "args.json": '{"a":1}' },
    });
    const given = [[], ["some text"], ["--args", "[1]"], ["--args", "@args.json", "--name", "nightly"]];
    const endings = await Promise.all(given.map((args) => stage.command(["workflow", "job.js", ...args])));
    expect(endings.map(({ stdout }) => JSON.parse(stdout)[0])).toEqual(["none", "some text", [1], { a: 1 }]);
    expect((await stage.command(["workflow", "job.js", ...(given[3] ?? [])])).stdout).toBe(endings[3]?.stdout);
    expect(stage.server.requests).toHaveLength(4);
    expect(await stage.command(["workflow", "job.js", "--args", "{a}"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--args is not JSON"),
    });
  });
});

test("a parent loads the reference, mends its script, and hears only the value", async () => {
  const workflowCall = (input: Record<string, unknown>) => ({ calls: [call("Workflow", input)] });
  const stage = await workflowScene(({ prompt, turn, results: [last] }) => {
    if (prompt !== "lead") return `secret ${prompt}`;
    const resumeFromRunId = /id="(\w+)"/.exec(last?.text ?? "")?.[1];
    return [
      workflowCall({}),
      workflowCall({ script: scriptOf("return 1 +;") }),
      workflowCall({ script: scriptOf('await agent("a");\nmissing();') }),
      workflowCall({
        script: scriptOf('return (await agent("a")).length + (await agent("b")).length;'),
        resumeFromRunId,
      }),
      "Done.",
    ][turn] as string;
  });
  const result = await stage.run({ maxAgents: 2, concurrency: 1 }).result;
  const [first, ...later] = stage.requestsOf("lead");
  expect(JSON.stringify(first?.body)).not.toContain("pipeline(");
  expect(later.map(({ results: [last] }) => [last?.isError, last?.text])).toEqual([
    [false, expect.stringContaining("pipeline(")],
    [true, expect.stringContaining("script:2: Unexpected token")],
    [true, expect.stringContaining("script:3: ReferenceError")],
    [false, expect.stringMatching(/status="completed".*\n16\n/)],
  ]);
  expect(later.at(-1)?.text).not.toContain("secret");
  expect([result.status, stage.requestsOf("a").length]).toEqual(["completed", 1]);
  expect(result.agents.map(({ type, model }) => [type, model !== null])).toEqual([
    ["root", true],
    ["workflow", false],
    ["general-purpose", true],
    ["general-purpose", true],
  ]);
});

test("a parent's script has only the parent's tools, and is heard after a kill even if its file is gone", async () => {
  fullOnly();
  let isHeld = true;
  const body = 'return [await sh("ls").catch((error) => error.message), await read("a"), await agent("held")];';
  const stage = await workflowScene(
    ({ prompt, turn, results }) => {
      if (prompt === "held") return isHeld ? { fault: "hang" } : "freed";
      return turn === 0 ? { calls: [call("Workflow", { scriptPath: "job.js" })] } : (results[0]?.text as string);
    },
    { files: { a: "text of a", "job.js": scriptOf(body) } },
  );
  mkdirSync(join(stage.home, "agents"));
  writeFileSync(
    join(stage.home, "agents", "lead.md"),
    "---\nname: lead\ndescription: Leads\ntools: Task, Read\n---\nLead.",
  );
  const { child, done } = stage.start(["run", "lead", "--agent", "lead"]);
  await until(() => stage.requestsOf("held").length > 0);
  child.kill("SIGKILL");
  await done;
  isHeld = false;
  rmSync(join(stage.cwd, "job.js"));
  expect((await stage.command(["resume"])).stdout).toMatch(/The parent has no Bash tool.*"text of a","freed"/);
});
