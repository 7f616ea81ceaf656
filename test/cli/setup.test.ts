import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene } from "../support/scene.js";
import { terminal } from "./terminal.js";

const NO_KEY = { ANTHROPIC_API_KEY: undefined };
const json = (value: unknown) => JSON.stringify(value, null, 2);
const hook = (command: string) => ({ SessionStart: [{ hooks: [{ type: "command", command }] }] });
const HOOKED = { ".claude/settings.json": json({ hooks: hook("mkdir -p hook-ran") }) };

describe("trust", () => {
  test("with no terminal a run exits 2 until the folder is trusted, and trust says what it trusts", async () => {
    const { command, cwd, server } = await scene(() => "done", { files: HOOKED });
    const refused = await command(["run", "lead"]);
    expect([refused.code, server.requests]).toEqual([2, []]);
    expect(refused.stderr).toMatch(/mkdir -p hook-ran.*--trust.*--ignore-project/s);
    expect((await command(["trust"])).stdout).toMatch(
      /Trusted 1 thing.*\n {2}\.claude\/settings\.json:3: .*mkdir -p hook-ran/,
    );
    expect((await command(["run", "lead"])).code).toBe(0);
    expect(existsSync(join(cwd, "hook-ran"))).toBe(true);
  });

  test.for([
    { answer: "trust", code: 0, hookRan: true, nextCode: 0 },
    { answer: "w", code: 0, hookRan: false, nextCode: 2 },
    { answer: "", code: 2, hookRan: false, nextCode: 2 },
  ])(
    "a terminal lists the findings and asks, and takes $answer for an answer",
    async ({ answer, ...expected }, context) => {
      fullOnly();
      const stage = await scene(() => "done", { files: HOOKED });
      const { shows, press, exitCode } = terminal(context, stage, "run lead");
      await shows(/mkdir -p hook-ran.*Trust them\? \[t\/w\/Q\]$/s);
      press(answer, "Enter");
      const code = await exitCode();
      const hookRan = existsSync(join(stage.cwd, "hook-ran"));
      expect({ code, hookRan, nextCode: (await stage.command(["run", "lead"])).code }).toEqual(expected);
    },
  );
});

describe("config", () => {
  test("gives each setting's source, be it a flag, a variable, a line of a file or the default", async () => {
    const files = {
      ".brood/settings.json": json({ maxTurns: 7, statusLine: {}, permissions: { deny: ["Bash(rm *)"] } }),
    };
    const { command } = await scene(() => "unused", { files });
    const env = { ...NO_KEY, BROOD_MAX_DEPTH: "1", BROOD_ALLOW: "Read(*.{js,ts}), Bash(echo a,b)" };
    const { code, stdout } = await command(["config", "--concurrency", "3"], { env });
    expect(code).toBe(0);
    expect(stdout.split("\n").map((line) => line.trim().split(/ {2,}/).join("|"))).toEqual(
      expect.arrayContaining([
        "concurrency|3|--concurrency",
        "maxDepth|1|BROOD_MAX_DEPTH",
        "maxTurns|7|.brood/settings.json:2",
        "maxBudgetUsd|25|default",
        "allow|Read(*.{js,ts})|BROOD_ALLOW",
        "allow|Bash(echo a,b)|BROOD_ALLOW",
        "deny|Bash(rm *)|.brood/settings.json:6",
      ]),
    );
    expect(stdout).toMatch(/Not supported\n.*settings\.json:3: statusLine/);
  });

  test("marks what awaits trust, starts nothing and shows no secret", async () => {
    const settings = {
      maxTurns: 7,
      maxBudgetUsd: 500,
      env: { PLAIN: "hush-1" },
      hooks: hook("mkdir -p hook-ran; API_TOKEN=hush-2 echo 'Authorization: Bearer hush-3' --api-key hush-4"),
    };
    const mcpServers = {
      local: { command: "touch", args: ["server-ran", "hush-5", "${FROM_SHELL}"], env: { A: "hush-6" } },
      remote: { type: "http", url: "http://me:hush-7@127.0.0.1:1/hush-8?k=hush-9", headers: { A: "hush-10" } },
    };
    const files = {
      ".claude/settings.json": json(settings),
      ".mcp.json": json({ mcpServers }),
      ".claude/skills/tidy/SKILL.md": "---\ndescription: Tidies.\n---\nTidy up.",
    };
    const { command, cwd } = await scene(() => "unused", { files });
    const env = { ...NO_KEY, FROM_SHELL: "hush-11" };
    const [text, data] = await Promise.all([command(["config"], { env }), command(["config", "--json"], { env })]);
    const awaiting = text.stdout
      .match(/\S+(?= .*\(awaits trust\)$)/gm)
      ?.filter((word) => /^(max|Session|local|remote|tidy)/.test(word));
    expect(awaiting).toEqual(["maxBudgetUsd", "SessionStart", "local", "remote"]);
    expect(JSON.parse(data.stdout).skills).toMatchObject([{ name: "tidy", awaits_trust: false }]);
    expect(text.stdout + text.stderr + data.stdout).not.toContain("hush");
    expect(["hook-ran", "server-ran"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  });

  test("a --no- flag beats the variable that turns a switch on", async () => {
    const { command } = await scene(() => "unused");
    const { settings } = JSON.parse(
      (await command(["config", "--no-sandbox", "--json"], { env: { BROOD_SANDBOX: "1" } })).stdout,
    );
    expect(settings).toContainEqual({ name: "sandbox", value: false, source: "--no-sandbox", awaits_trust: false });
  });
});

test("agents lists each type with its source, model and tools, and names a broken file", async () => {
  const files = {
    ".claude/agents/critic.md":
      "---\nname: critic\ndescription: Finds faults.\nmodel: haiku\ntools: Read, grep\n---\nBe hard.",
    ".claude/agents/broken.md": "No front matter.",
  };
  const { command } = await scene(() => "unused", { files });
  const { code, stdout, stderr } = await command(["agents"], { env: NO_KEY });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^general-purpose +built in/);
  expect(stdout).toMatch(
    /critic +\.claude\/agents\/critic\.md:2\n +Finds faults\.\n +Model +claude-haiku.*\n +Tools +Read, Grep/,
  );
  expect(stderr).toMatch(/warning: \.claude\/agents\/broken\.md/);
});

describe("doctor", () => {
  const statusesIn = (stdout: string) =>
    Object.fromEntries(JSON.parse(stdout).checks.map(({ name, status }: Record<string, string>) => [name, status]));

  const reading = ({ turn, toolNames }: ScriptedRequest): ScriptedReply =>
    turn === 0 && toolNames.length > 0 ? { thinking: "So.", calls: [call("Read", { file_path: "a.txt" })] } : "OK";

  test("has each model that works call a tool and take its result, and prints the cost", async () => {
    const { command, server } = await scene(reading);
    const { code, stdout } = await command(["doctor"]);
    const asked = server.requests.map(({ model, results }) => `${model.split("-")[1]} ${results.length}`);
    expect([code, asked]).toEqual([0, ["opus 0", "opus 1", "sonnet 0", "sonnet 1", "haiku 0"]]);
    expect(server.requests[0]?.maxTokens).toBe(16_000);
    expect(stdout).toMatch(new RegExp(`quota +ok .*\\$${server.totals().costUsd.toFixed(6)}.*\ntools +ok`));
  });

  const refusal = { error: { status: 400, message: "Not so." } };
  test.for<[string, (request: ScriptedRequest) => ScriptedReply | false, number, RegExp]>([
    ["refuses every request", () => refusal, 1, /quota +failed +A request to claude-opus.* failed: 400 Not so/],
    ["refuses its own call", ({ turn }) => turn > 0 && refusal, 1, /quota +failed .* with the result of its call/],
    ["writes its call as text", () => "<function=Read>", 1, /tools +failed .*as text.*--jinja/s],
    ["makes no call", () => "I cannot.", 0, /tools +warning .*made no call. It said: I cannot/],
    ["rambles", () => "word ".repeat(10_000), 0, /cost is not known.*tools +warning.*rambled/s],
  ])("tells when the parent's model %s", async ([, parent, exitCode, words]) => {
    const { command } = await scene(
      (request) => (request.model.includes("opus") && parent(request)) || reading(request),
    );
    expect(await command(["doctor"])).toMatchObject({ code: exitCode, stdout: expect.stringMatching(words) });
  });

  test("fails for a key with no credit, which every free request passes", async () => {
    const { command } = await scene(() => ({ error: { status: 402, message: "Your credit balance is too low." } }));
    const { code, stdout } = await command(["doctor", "--json"]);
    expect([code, statusesIn(stdout)]).toMatchObject([1, { key: "ok", models: "ok", quota: "failed" }]);
  });

  test.for([
    ["a missing key", [], NO_KEY, { key: "failed", quota: "skipped" }],
    ["a refused key", [], { ANTHROPIC_API_KEY: "wrong" }, { key: "failed", quota: "skipped" }],
    ["an unknown model", ["--model", "claude-nope"], {}, { key: "ok", models: "failed", quota: "skipped" }],
    ["a window that the tools alone fill", ["--context-window", "1000"], {}, { models: "failed", tools: "skipped" }],
    ["no repository, if runs are isolated", ["--isolation", "worktree"], {}, { git: "failed" }],
  ] as const)("fails for %s", async ([, flags, env, expected]) => {
    const { command } = await scene(() => "OK");
    const { code, stdout } = await command(["doctor", "--json", ...flags], { env });
    expect([code, statusesIn(stdout)]).toMatchObject([1, expected]);
  });

  test("names the line of broken settings, and still checks the rest", async () => {
    const { command, home } = await scene(() => "OK");
    writeFileSync(join(home, "settings.json"), '{\n"maxTurns": }');
    const { code, stdout } = await command(["doctor"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/settings +failed .*settings\.json:2.*quota +ok/s);
  });
});
