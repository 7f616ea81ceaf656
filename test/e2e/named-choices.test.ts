import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, task } from "../support/scene.js";

const settings = (value: object) => ({ ".claude/settings.json": JSON.stringify(value) });
const [OPUS, SONNET, HAIKU] = ["claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"];

/** The models that a parent and its one child ran on. */
async function modelsUsed({ files = {}, env = {}, flags = [] as string[], model = "" }) {
  const lead = delegating(task("part", model ? { model } : {}));
  const script = (request: ScriptedRequest) => (request.prompt === "part" ? "done" : lead(request));
  const { command, server } = await scene(script, { files });
  const { stderr } = await command(["run", "lead", "--trust", ...flags], { env });
  return { models: [...new Set(server.requests.map((request) => request.model))], stderr };
}

describe("models", () => {
  test.each([
    [
      "a settings file's env",
      { files: settings({ env: { ANTHROPIC_MODEL: "haiku", CLAUDE_CODE_SUBAGENT_MODEL: "haiku" } }) },
      [HAIKU],
    ],
    [
      "the environment, over a file",
      {
        files: settings({ model: "opus" }),
        env: { ANTHROPIC_MODEL: "sonnet[1m]", CLAUDE_CODE_SUBAGENT_MODEL: "haiku" },
      },
      [SONNET, HAIKU],
    ],
    ["a flag, over the environment", { env: { ANTHROPIC_MODEL: "opus" }, flags: ["--model", "sonnet"] }, [SONNET]],
    [
      "a pinned alias, in a Task call too",
      { env: { ANTHROPIC_DEFAULT_OPUS_MODEL: "claude-opus-4-8" }, model: "opus" },
      ["claude-opus-4-8"],
    ],
    ["availableModels, in place of the defaults", { files: settings({ availableModels: ["haiku"] }) }, [HAIKU]],
    [
      "availableModels, against a Task call",
      { files: settings({ availableModels: ["opus"] }), model: "haiku" },
      [OPUS],
    ],
  ])("are chosen by %s", async (_what, given, expected) => {
    expect((await modelsUsed(given)).models).toEqual(expected);
  });

  test.each([
    [{ files: settings({ availableModels: ["sonnet"] }), flags: ["--model", "opus"] }, "availableModels lists sonnet"],
    [{ env: { CLAUDE_CODE_MAX_TURNS: "many" } }, "CLAUDE_CODE_MAX_TURNS"],
  ])("a choice that cannot hold is refused before anything is spent: %j", async (given, message) => {
    expect(await modelsUsed(given)).toEqual({ models: [], stderr: expect.stringContaining(message) });
  });

  test("a run keeps its variable's model in a shell that lacks it", async () => {
    const { command, server } = await scene(() => "fine");
    await command(["run", "p"], { env: { ANTHROPIC_MODEL: "haiku" } });
    await command(["resume", "last", "more"]);
    expect(server.requests.map(({ model }) => model)).toEqual([HAIKU, HAIKU]);
  });

  test("no variable sends part of another provider's run to Anthropic", async () => {
    const { command } = await scene(() => "never", {
      files: settings({ env: { ANTHROPIC_SMALL_FAST_MODEL: "haiku" } }),
    });
    const env = {
      CLAUDE_CODE_SUBAGENT_MODEL: "haiku",
      ANTHROPIC_DEFAULT_SONNET_MODEL: SONNET,
      BROOD_MODEL: "openai/local",
    };
    expect((await command(["config"], { env })).stdout).toMatch(
      /childModel +openai.local +default\n +smallModel +openai.local +default/,
    );
  });
});

test("a hook whose timeout is in milliseconds runs, and one that cannot run is announced", async () => {
  const hooks = [
    { type: "command", command: "echo ran > stop.txt", timeout: 300_000 },
    { type: "command", comand: "true" },
  ];
  const { command, cwd } = await scene(() => "fine", { files: settings({ hooks: { Stop: [{ hooks }] } }) });
  expect((await command(["run", "p", "--trust"])).stderr).toMatch(/Stop hook has a bad command.*will not run/);
  expect(readFileSync(join(cwd, "stop.txt"), "utf8")).toBe("ran\n");
});

test.each([
  [{ enabledMcpjsonServers: ["a"] }, {}, ["a"]],
  [{ enabledMcpjsonServers: ["a"], enableAllProjectMcpServers: true }, {}, ["a", "b", "web"]],
  [{}, { enabledMcpjsonServers: [], disabledMcpjsonServers: ["a"], disabledMcpServers: ["b"] }, ["web"]],
  [{ deniedMcpServers: [{ serverName: "a" }, { serverUrl: "https://*.site.test" }] }, {}, ["b"]],
  [
    {
      allowedMcpServers: [
        { serverName: "a" },
        { serverCommand: ["false", "-x"] },
        { serverUrl: "https://*.other.test/*" },
      ],
    },
    {},
    ["b"],
  ],
])("only the MCP servers that %j and Claude Code's state %j leave on are configured", async (chosen, state, names) => {
  fullOnly();
  const web = { type: "http", url: "https://mcp.site.test/a.other.test/" };
  const mcpServers = { a: { command: "true" }, b: { command: "false", args: ["-x"] }, web };
  const files = { ...settings(chosen), ".mcp.json": JSON.stringify({ mcpServers }) };
  const { command, cwd, home } = await scene(() => "never", { files });
  writeFileSync(join(home, ".claude.json"), JSON.stringify({ projects: { [cwd]: state } }));
  const { mcp_servers } = JSON.parse((await command(["config", "--json"])).stdout);
  expect(mcp_servers.map(({ name }: { name: string }) => name)).toEqual(names);
});

describe("a skill", () => {
  const skill = (fields: string, body = "Be careful.") => ({
    ".claude/skills/care/SKILL.md": `---\ndescription: Care\n${fields}\n---\n${body}\n`,
  });
  const write = (name: string) => call("Write", { file_path: name, content: "x" });
  const own = { settingSources: ["project" as const], trust: true, permissionMode: "acceptEdits" as const };

  test.each([
    "disallowed-tools: AskUserQuestion, Edit",
    "disallowed-tools: Edit(*.txt)",
    "hooks:\n  PreToolUse:\n    - matcher: Write\n      hooks:\n        - { type: command, command: exit 2 }",
  ])("binds the agent that loaded it, and its children, until the user speaks: %s", async (fields) => {
    const steps = [
      write("before.txt"),
      call("Skill", { skill: "care" }),
      write("own.txt"),
      task("part"),
      undefined,
      write("later.txt"),
    ];
    const script = (request: ScriptedRequest) => {
      const step = request.prompt === "part" ? [write("child.txt")][request.turn] : steps[request.turn];
      return step ? { calls: [step] } : "done";
    };
    const { run, cwd, options } = await scene(script, { files: skill(fields) });
    const { session_id } = await run(own).result;
    await resume(session_id, { ...options, ...own, prompt: "go on" }).result;
    expect(readdirSync(cwd).sort()).toEqual([".claude", "before.txt", "later.txt"]);
  });

  test("runs no command on a file that the model may not read", async () => {
    const calls = ["notes", ".env"].map((args) => call("Skill", { skill: "care", args }));
    const files = { ...skill("", "!`cat $0`"), notes: "PLAIN", ".env": "KEY=MARKED" };
    const { result } = await (await scene(delegating(...calls), { files })).run(own).result;
    expect(result).toMatch(/PLAIN.*was not loaded/s);
    expect(result).not.toContain("MARKED");
  });
});
