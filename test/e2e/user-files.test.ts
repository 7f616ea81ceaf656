import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { resume, UntrustedError } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { collect, delegating, scene, statuses, task } from "../support/scene.js";

const settingSources = ["user" as const, "project" as const, "local" as const];
const json = (value: object) => JSON.stringify(value, null, 2);
const agentFile = (name: string, more: string) =>
  `---\nname: ${name}\ndescription: Use when: ${name}\n${more}\n---\nYou are ${name}.\n`;

describe("settings", () => {
  test("managed settings beat flags, which beat variables, the project and the user", async () => {
    const managed = join(tempFolder({ "managed.json": json({ effort: "low" }) }), "managed.json");
    const files = {
      ".claude/settings.json": json({ maxOutputTokens: 300, model: "sonnet" }),
      ".brood/settings.json": json({ maxOutputTokens: 200 }),
    };
    const { command, server, home } = await scene(() => "fine", { files });
    writeFileSync(join(home, "settings.json"), json({ maxOutputTokens: 400, effort: "max" }));
    await command(["run", "p"]);
    await command(["run", "p"], { env: { BROOD_MAX_OUTPUT_TOKENS: "100" } });
    await command(["run", "p", "--max-output-tokens", "50", "--effort", "high"], {
      env: { BROOD_MAX_OUTPUT_TOKENS: "100", BROOD_MANAGED_SETTINGS: managed },
    });
    expect(server.requests.map(({ model, maxTokens, body }) => [model, maxTokens, body.output_config?.effort])).toEqual(
      [
        ["claude-sonnet-5-6", 200, "max"],
        ["claude-sonnet-5-6", 100, "max"],
        ["claude-sonnet-5-6", 50, "low"],
      ],
    );
  });

  test("managed settings that take only their own allow rules refuse --allow", async () => {
    const managed = join(tempFolder({ managed: json({ allowManagedPermissionRulesOnly: true }) }), "managed");
    const { command } = await scene(() => "never");
    expect(await command(["run", "p", "--allow", "Bash"], { env: { BROOD_MANAGED_SETTINGS: managed } })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Leave out --allow"),
    });
  });

  test("the library reads none of the user's files unless it is asked to", async () => {
    const { run, server } = await scene(() => "fine", {
      files: { ".brood/settings.json": "{ broken", "CLAUDE.md": "HOUSE-RULE" },
    });
    await run().result;
    expect(server.requests[0]?.text).not.toContain("HOUSE-RULE");
  });

  test.each([
    ['{\n  "concurrency": 4,\n  oops\n}', /settings\.json:3/],
    [json({ permissions: { deny: ["Bash(rm *"] } }), /settings\.json:4.*Bash\(rm/],
    [
      json({ hooks: { PreToolUse: [{ matcher: "(", hooks: [{ type: "command", command: "true" }] }] } }),
      /settings\.json:\d/,
    ],
  ])("a broken file, deny rule or guard is exit 2 with file and line", async (settings, message) => {
    const { command, server } = await scene(() => "never", { files: { ".claude/settings.json": settings } });
    expect(await command(["run", "p", "--trust"])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
    expect(server.requests).toEqual([]);
  });
});

describe("trust", () => {
  const settings = (marker: string) =>
    json({
      permissions: { allow: ["Write"], deny: ["Glob"] },
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: `echo > ${marker}` }] }] },
    });
  const script = delegating(call("Write", { file_path: "written", content: "" }));

  test("until a folder has it, a headless run stops, and --ignore-project keeps only what tightens", async () => {
    fullOnly();
    const { command, server, cwd } = await scene(script, { files: { ".claude/settings.json": settings("hooked") } });
    expect(await command(["run", "p"])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/--trust[^]*--ignore-project/),
    });
    expect(server.requests).toEqual([]);
    await command(["run", "p", "--ignore-project"]);
    expect([readdirSync(cwd), server.requests[0]?.toolNames.includes("Glob")]).toEqual([[".claude"], false]);
    await command(["run", "p", "--trust"]);
    expect(readdirSync(cwd).sort()).toEqual([".claude", "hooked", "written"]);
  });

  test("what a project's files allowed does not outlive their trust", async () => {
    const { run, options, cwd } = await scene(
      ({ lastText }) =>
        lastText.endsWith("write") ? { calls: [call("Write", { file_path: "written", content: "" })] } : "fine",
      { files: { ".brood/settings.json": json({ permissionMode: "acceptEdits" }) } },
    );
    await run({ settingSources, trust: true }).result;
    await resume("last", { ...options, prompt: "write", ignoreProject: true }).result;
    expect(readdirSync(cwd)).toEqual([".brood"]);
  });

  test("from a subfolder, hooks and servers still find the project's files", async () => {
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: 'sh "$CLAUDE_PROJECT_DIR"/hook.sh' }] }] };
    const files = {
      ".git/HEAD": "",
      ".claude/settings.json": json({ hooks }),
      "hook.sh": "echo FROM-THE-ROOT",
      ".mcp.json": json({ mcpServers: { own: { command: "sh", args: ["server.sh"] } } }),
      "server.sh": "echo > started",
      "sub/a": "",
    };
    const { run, cwd, server } = await scene(() => "fine", { files });
    await run({ settingSources, trust: true, cwd: join(cwd, "sub") }).result;
    expect([server.requests[0]?.text.includes("FROM-THE-ROOT"), existsSync(join(cwd, "started"))]).toEqual([
      true,
      true,
    ]);
  });

  test("a resume keeps the trust that its run was given, until the files change", async () => {
    const { run, options, cwd } = await scene(() => "fine", { files: { ".claude/settings.json": settings("hooked") } });
    await run({ settingSources, trust: true }).result;
    expect((await resume("last", { ...options, prompt: "more" }).result).status).toBe("completed");
    writeFileSync(join(cwd, ".claude/settings.json"), settings("changed"));
    await expect(resume("last", { ...options, prompt: "more" }).result).rejects.toBeInstanceOf(UntrustedError);
    expect(existsSync(join(cwd, "changed"))).toBe(false);
  });
});

describe("agent files", () => {
  test("load as people write them, and a broken one is named and takes nothing else down", async () => {
    const files = {
      ".claude/agents/bom.md": `\uFEFF${agentFile("bom", "tools: Read, Grep")}`,
      ".claude/agents/crlf.md": agentFile("crlf", "tools: [Read, NotebookEdit]\nmodel: haiku").replaceAll("\n", "\r\n"),
      ".claude/agents/block.md": agentFile("block", "tools:\n  - Glob\nmodel: Some Display Name"),
      ".claude/agents/broken.md": "---\nname: broken\n",
    };
    const types = ["bom", "crlf", "block"];
    const { run, requestsOf } = await scene(
      (request) =>
        request.prompt === "lead"
          ? delegating(...types.map((type) => task(type, { subagent_type: type })))(request)
          : "fine",
      { files },
    );
    const { of } = await collect(run({ settingSources }));
    expect(types.map((type) => requestsOf(type)[0])).toMatchObject([
      { toolNames: ["Read", "Grep"], system: expect.stringContaining("You are bom.") },
      { toolNames: ["Read", "Edit"], model: "claude-haiku-5-5" },
      { toolNames: ["Glob"], model: "claude-sonnet-5-6" },
    ]);
    expect(of("warning").map(({ message }) => message)).toContainEqual(expect.stringMatching(/broken\.md:\d/));
  });

  test.each(["allowed-tools", "allowedTools"])(
    "%s restricts the agent: Bash is neither offered nor run",
    async (key) => {
      const { run, requestsOf, cwd } = await scene(
        (request) =>
          delegating(
            request.prompt === "lead"
              ? task("child", { subagent_type: "reader" })
              : call("Bash", { command: "touch marker" }),
          )(request),
        {
          files: { ".claude/agents/reader.md": agentFile("reader", `${key}: Read`) },
        },
      );
      await run({ settingSources, permissionMode: "bypassPermissions" }).result;
      expect(requestsOf("child")).toMatchObject([{ toolNames: ["Read"] }, { results: [{ isError: true }] }]);
      expect(existsSync(join(cwd, "marker"))).toBe(false);
    },
  );
});

test("instructions are a user message that items share, and a subfolder's come once, with the first file read there", async () => {
  const files = {
    "CLAUDE.md": `HOUSE-RULE ${"at length ".repeat(800)}`,
    "sub/CLAUDE.md": "SUB-RULE",
    "sub/a": "a",
    "sub/b": "b",
  };
  const { map, server, requestsOf } = await scene(
    ({ turn }) => (turn < 2 ? { calls: [call("Read", { file_path: turn ? "sub/b" : "sub/a" })] } : "fine"),
    { files },
  );
  await map({ items: ["one", "two"], settingSources, concurrency: 1 }).result;
  expect(server.requests[0]).toMatchObject({
    prompt: "do {item}",
    text: expect.stringContaining("HOUSE-RULE"),
    system: expect.not.stringContaining("HOUSE-RULE"),
  });
  expect(requestsOf("two")[0]?.usage?.cache_creation_input_tokens).toBeLessThan(100);
  expect(requestsOf("one").map(({ text }) => text.split("SUB-RULE").length - 1)).toEqual([0, 1, 1]);
});

test("a child loads a skill of the user's, and may read the files beside it", async () => {
  const { map, home, server } = await scene((request) =>
    delegating(
      call("Skill", { skill: "release", args: "v2" }),
      call("Read", { file_path: join(home, "skills/release/steps.txt") }),
    )(request),
  );
  mkdirSync(join(home, "skills/release"), { recursive: true });
  writeFileSync(join(home, "skills/release/SKILL.md"), "---\ndescription: Cuts a release\n---\nTag $ARGUMENTS.");
  writeFileSync(join(home, "skills/release/steps.txt"), "STEP-ONE");
  expect((await map({ items: ["a"], settingSources }).result).agents[1]?.summary).toMatch(/Tag v2\.[^]*STEP-ONE/);
  expect(JSON.stringify(server.requests[0]?.body.tools)).toContain("Cuts a release");
});

test("children share one connection to each MCP server, its calls need a rule, and a dead one takes nothing down", async () => {
  const script = (name: string) =>
    fileURLToPath(new URL(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url));
  const starts = tempFolder();
  const mcpServers = {
    everything: {
      command: "sh",
      args: ["-c", 'touch "$0/$$"; exec "$1" "$2"', starts, process.execPath, script("everything")],
    },
    files: { command: process.execPath, args: [script("filesystem"), "."] },
    dead: { command: "/no/such/server" },
  };
  const { map, server } = await scene(
    (request) =>
      delegating(
        call("mcp__everything__echo", { message: request.item }),
        call("mcp__files__list_directory", { path: "." }),
      )(request),
    { files: { ".mcp.json": json({ mcpServers }) } },
  );
  const { result, of } = await collect(
    map({ items: ["one", "two", "three"], settingSources, trust: true, allow: ["mcp__everything"] }),
  );
  expect(statuses(result)).toEqual(["completed", "completed", "completed"]);
  expect(server.requests.flatMap(({ results }) => results[0]?.text ?? []).sort()).toEqual([
    "Echo: one",
    "Echo: three",
    "Echo: two",
  ]);
  expect(result.permission_denials.map(({ tool_name }) => tool_name)).toEqual(
    Array(3).fill("mcp__files__list_directory"),
  );
  expect(readdirSync(starts)).toHaveLength(1);
  expect(of("warning").map(({ message }) => message)).toEqual([expect.stringContaining("dead")]);
});
