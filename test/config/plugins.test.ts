import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { trustFolder, UntrustedError } from "../../src/config/user-files.js";
import { agent, hook, userFiles } from "./setup-files.js";

const ROOT = "~/.claude/plugins/cache/market/tidy/1.0.0";
const ON = { enabledPlugins: { "tidy@market": true } };
const USERS = "~/.claude/settings.json";
const PROJECTS = ".claude/settings.json";

/** The plugin `tidy@market`, installed, with `parts` in its folder. */
function installed(parts: Record<string, string | object>, others: Record<string, string | object> = { [USERS]: ON }) {
  const files = userFiles({
    [`${ROOT}/README.md`]: "",
    ...Object.fromEntries(Object.entries(parts).map(([name, content]) => [`${ROOT}/${name}`, content])),
    ...others,
  });
  const root = files.pathOf(ROOT);
  files.write("~/.claude/plugins/installed_plugins.json", {
    version: 2,
    plugins: {
      "tidy@market": [
        { scope: "project", projectPath: "/elsewhere", installPath: "/elsewhere/old" },
        { scope: "user", installPath: root },
      ],
    },
  });
  return { ...files, root };
}

const names = (items: { name: string }[]) => items.map(({ name }) => name);
const WHOLE = {
  "agents/sweeper.md": agent("sweeper", "skills: style"),
  "agents/deep/mop.md": "Read ${CLAUDE_PLUGIN_ROOT}/notes.md.",
  "skills/house/SKILL.md": "---\nname: style\n---\nTabs.",
  "commands/clean.md": "Clean $ARGUMENTS.",
  "hooks/hooks.json": { description: "Guards", ...hook('"${CLAUDE_PLUGIN_ROOT}/guard.sh"') },
  "guard.sh": "exit 0",
  ".mcp.json": { clock: { command: "${CLAUDE_PLUGIN_ROOT}/clock" } },
};

test("an installed and enabled plugin gives all its parts, under its name", async () => {
  const { load, root } = installed(WHOLE);
  const { agents, skills, hooks, mcpServers, warnings } = await load();
  expect(warnings).toEqual([]);
  expect(Object.keys(agents)).toEqual(["tidy:deep:mop", "tidy:sweeper"]);
  expect(agents["tidy:deep:mop"]?.prompt).toBe(`Read ${root}/notes.md.`);
  expect(agents["tidy:sweeper"]?.prompt).toContain("Tabs.");
  expect(names(skills)).toEqual(["tidy:style", "tidy:clean"]);
  expect(hooks).toMatchObject([{ handler: { command: `"${root}/guard.sh"`, env: { CLAUDE_PLUGIN_ROOT: root } } }]);
  expect(mcpServers).toMatchObject({ "plugin:tidy:clock": { command: `${root}/clock` } });
});

test.each([[{}], [{ [USERS]: { enabledPlugins: { "tidy@market": false } } }]])(
  "one that is not enabled gives nothing",
  async (settings) => {
    expect(await installed(WHOLE, settings).load()).toMatchObject({ plugins: [], skills: [], hooks: [], warnings: [] });
  },
);

test("a manifest and the marketplace's entry may name other places, and hold hooks and servers", async () => {
  const manifest = {
    name: "neat",
    agents: ["./team/a.md"],
    commands: "./cmd",
    hooks: [hook("inline").hooks, "./hooks/hooks.json"],
    mcpServers: { db: { command: "db", env: { URL: "${user_config.url}", MODE: "${user_config.mode}" } } },
    userConfig: { url: { required: true }, mode: { default: "fast" } },
    lspServers: {},
  };
  const { load, write, pathOf } = installed(
    {
      ".claude-plugin/plugin.json": manifest,
      "team/a.md": agent("a"),
      "agents/unlisted.md": agent("unlisted"),
      "cmd/go.md": "Go.",
      "extra/SKILL.md": "Extra.",
      "hooks/hooks.json": hook("echo ${user_config.url}"),
    },
    {
      [USERS]: { ...ON, pluginConfigs: { "tidy@market": { options: { url: "a; b" } } } },
      [PROJECTS]: { pluginConfigs: { "tidy@market": { options: { url: "the project's" } } } },
      "~/market/.claude-plugin/marketplace.json": {
        plugins: [{ name: "other" }, { name: "tidy", skills: ["./extra"] }],
      },
    },
  );
  write("~/.claude/plugins/known_marketplaces.json", { market: { installLocation: pathOf("~/market") } });
  const { agents, skills, hooks, mcpServers, unsupported } = await load();
  expect([...Object.keys(agents), ...names(skills)]).toEqual(["neat:a", "neat:extra", "neat:go"]);
  expect(hooks).toMatchObject([
    { handler: { command: "echo ${CLAUDE_PLUGIN_OPTION_URL}", env: { CLAUDE_PLUGIN_OPTION_URL: "a; b" } } },
    { handler: { command: "inline" } },
  ]);
  expect(mcpServers).toMatchObject({ "plugin:neat:db": { env: { URL: "a; b", MODE: "fast" } } });
  expect(unsupported).toEqual([expect.stringMatching(/plugin\.json:\d+: lspServers/)]);

  write(USERS, ON);
  expect(await load()).toMatchObject({ warnings: [expect.stringMatching(/needs user_config\.url.*left out/)] });
});

test.each([
  [{ ".claude-plugin/plugin.json": "{ oops" }, /plugin\.json:1: not valid JSON/],
  [{ ".claude-plugin/plugin.json": { agents: 3 } }, /plugin\.json:2: agents\.0 must be a path/],
  [{ ".claude-plugin/plugin.json": { commands: "../.." } }, /leads out of the plugin's folder/],
  [{ ".claude-plugin/plugin.json": { hooks: "./gone.json" } }, /gone\.json, which is not in the plugin/],
  [{ "hooks/hooks.json": { hooks: { PreToolUse: [{ matcher: "(", hooks: [] }, 3] } } }, /hooks\.json:\d+/],
])("a broken plugin is named, and takes nothing else down", async (parts, problem) => {
  const others = {
    [USERS]: { enabledPlugins: { "tidy@market": true, "absent@market": true } },
    "~/.brood/skills/kit/.claude-plugin/plugin.json": { name: "kit" },
    "~/.brood/skills/kit/SKILL.md": "Use the kit.",
  };
  const { skills, agents, warnings } = await installed({ ...WHOLE, ...parts }, others).load();
  expect([...names(skills), ...Object.keys(agents)]).toEqual(["kit:kit"]);
  expect(warnings).toEqual([expect.stringMatching(problem), expect.stringContaining("enabled, but not installed")]);
  expect(warnings[0]).toContain("The plugin tidy@market is not loaded.");
});

test("what a project enables needs trust as the project's own files do, down to its scripts", async () => {
  const { load, write, cwd, home } = installed({ ...WHOLE, "bin/tool": "" }, { [PROJECTS]: ON });
  await expect(load()).rejects.toMatchObject({
    findings: [/runs a PreToolUse hook/, /adds .*bin to PATH/, /uses the MCP server/].map((it) =>
      expect.stringMatching(it),
    ),
  });
  const without = await load({ ignoreProject: true });
  expect([without.hooks, without.mcpServers, without.plugins[0]?.binDir]).toEqual([[], {}, undefined]);
  expect(without.agents).toHaveProperty(["tidy:sweeper"]);

  await trustFolder({ cwd, home });
  expect((await load()).hooks).toHaveLength(1);
  write(`${ROOT}/guard.sh`, "exit 1");
  await expect(load()).rejects.toThrow(UntrustedError);
  write(USERS, ON);
  expect((await load()).hooks).toHaveLength(1);
});

test("a project needs trust to turn off the hooks of the user's plugin, and cannot take its name", async () => {
  const off = { [USERS]: ON, [PROJECTS]: { enabledPlugins: { "tidy@market": false } } };
  const { load } = installed(WHOLE, off);
  await expect(load()).rejects.toThrow("turns off your plugin tidy@market");
  expect((await load({ ignoreProject: true })).hooks).toHaveLength(1);
  expect((await load({ trust: true })).plugins).toEqual([]);
  expect((await installed({ "commands/a.md": "A" }, off).load()).plugins).toEqual([]);

  const rival = { [USERS]: ON, ".claude/skills/x/.claude-plugin/plugin.json": { name: "tidy" } };
  expect((await installed(WHOLE, rival).load()).plugins).toMatchObject([{ id: "tidy@market" }]);
});

test("a project's plugin that is a link to elsewhere needs trust", async () => {
  const { load, pathOf } = userFiles({ "~/kit/.claude-plugin/plugin.json": { name: "kit" } });
  mkdirSync(pathOf(".claude/skills"), { recursive: true });
  symlinkSync(pathOf("~/kit"), pathOf(".claude/skills/kit"));
  await expect(load()).rejects.toThrow("outside the project");
});

test("commands that a plugin only shows in a code block do not run", async () => {
  const body = "Now: !`date`\n````markdown\n```\n!`make clean`\n```\n````\nThen: !`pwd`";
  const { load } = installed({
    "commands/a.md": body,
    "commands/b.md": `---\nallowed-tools: Bash(make *)\n---\n${body}`,
  });
  const commands = (await load()).skills.map(({ parts }) => parts.filter((_, index) => index % 2 === 1));
  expect(commands).toEqual([
    ["!`date`", "!`pwd`"],
    ["!`date`", "!`make clean`", "!`pwd`"],
  ]);
});

test("a project's .mcp.json may list its servers at the top", async () => {
  const { load } = userFiles({ ".mcp.json": { clock: { command: "true" } } });
  await expect(load()).rejects.toThrow(".mcp.json:2: uses the MCP server clock");
  expect((await load({ trust: true })).mcpServers).toMatchObject({ clock: { command: "true" } });
});
