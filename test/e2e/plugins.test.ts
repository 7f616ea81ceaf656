import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { delegating, scene, task } from "../support/scene.js";

const agentFile = (name: string, more: string) =>
  `---\nname: ${name}\ndescription: Helps.\n${more}\n---\nYou are ${name}.\n`;

test("a plugin's agent, hook, files and programs work in a run, also from a folder with a space", async () => {
  fullOnly();
  const log = '"${CLAUDE_PLUGIN_ROOT}/bin/sweep" >> "${CLAUDE_PLUGIN_DATA}/log"';
  const claude = tempFolder({
    "settings.json": JSON.stringify({ enabledPlugins: { "tidy@market": true } }),
    "my kit/agents/sweeper.md": agentFile("sweeper", "tools: Read, Bash"),
    "my kit/notes.md": "Sweep twice.",
    "my kit/bin/sweep": "#!/bin/sh\necho swept\n",
    "my kit/hooks/hooks.json": JSON.stringify({
      hooks: { SubagentStop: [{ matcher: "tidy:sweeper", hooks: [{ type: "command", command: log }] }] },
    }),
    "plugins/installed_plugins.json": JSON.stringify({ plugins: { "tidy@market": { installPath: "../my kit" } } }),
  });
  chmodSync(join(claude, "my kit/bin/sweep"), 0o755);
  const parent = delegating(task("sweep", { subagent_type: "tidy:sweeper" }));
  const child = delegating(
    call("Read", { file_path: join(claude, "my kit/notes.md") }),
    call("Bash", { command: "sweep" }),
  );
  const { command } = await scene((request) => (request.prompt === "lead" ? parent : child)(request));
  const env = { CLAUDE_CONFIG_DIR: claude };
  const { code, stdout } = await command(["run", "lead", "--allow", "Bash(sweep)"], { env });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Sweep twice\.\s+swept/)]);
  expect(readFileSync(join(claude, "plugins/data/tidy-market/log"), "utf8")).toBe("swept\n");

  const denied = await command(["run", "lead", "--deny", "Agent(tidy:sweeper)"], { env });
  expect(denied.stdout).toContain("Permission denied");
});

test("agents that name other tools or models load without trust, and what they lack is listed", async () => {
  const files = {
    ".claude/agents/poet.md": agentFile("poet", "model: claude-sonnet-4-5\nmaxTurns: 9999"),
    ".claude/agents/renamer.md": agentFile("renamer", "tools: Read, MultiEdit, Gerp"),
    ".claude/agents/editor.md": agentFile("editor", "tools: ['search/codebase', 'vscodeAPI']"),
    ".claude/agents/sizer.md": agentFile("sizer", "tools: ruler") + "Tolerance is 5 \uFFFDm.",
  };
  const types = ["poet", "renamer", "editor", "sizer"];
  const parent = delegating(...types.map((type) => task(type, { subagent_type: type })));
  const { command, requestsOf } = await scene((request) => (request.prompt === "lead" ? parent(request) : "done"), {
    files,
  });
  const { code, stderr } = await command(["run", "lead", "--child-model", "haiku"]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/renamer goes without the tool MultiEdit \(it gets Edit\), the tool Gerp/);
  expect(stderr).not.toContain("UTF-8");
  expect(requestsOf("poet")[0]?.model).toContain("haiku");
  expect(types.slice(1).map((type) => requestsOf(type)[0]?.toolNames)).toEqual([
    ["Read", "Edit"],
    ["Read", "Glob", "Grep"],
    [],
  ]);
  expect((await command(["agents"])).stdout).toMatch(/Lacks +the model claude-sonnet-4-5/);
  expect((await command(["config"])).stdout).toMatch(/sizer\.md:2: the tool ruler/);
});
