import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { trustFolder, UntrustedError } from "../../src/config/user-files.js";
import { agent, hook, userFiles } from "./setup-files.js";

const SETTINGS = ".claude/settings.json";
const USERS_OWN = {
  "~/.brood/settings.json": { sandbox: true, childBudgetUsd: 1, modelConcurrency: { opus: 2 }, ...hook("mine") },
};

test.each<object>([
  hook("true"),
  { verify: "npm test" },
  { env: { PATH: "." } },
  { permissions: { allow: ["Bash"] } },
  { permissions: { defaultMode: "acceptEdits" } },
  { addDir: [".."] },
  { sandbox: { enabled: false } },
  { disableAllHooks: true },
  { maxBudgetUsd: 26 },
  { childBudgetUsd: 2 },
  { maxAgents: 5000 },
  { modelConcurrency: { opus: 3 } },
  { models: { opus: { input: 0, output: 0 } } },
  { model: "openai/other" },
  { childModel: "claude-with-no-price" },
])("%j needs trust, and ignoreProject leaves out only that", async (settings) => {
  const { load, write } = userFiles({ ...USERS_OWN, [SETTINGS]: { deny: ["Edit"] } });
  const { options, rules, hooks, env } = await load();
  write(SETTINGS, { deny: ["Edit"], ...settings });
  await expect(load()).rejects.toThrow(/settings.json:\d+: .*`brood trust`.*--trust.*--ignore-project/s);
  const ignoring = await load({ ignoreProject: true });
  expect([ignoring.options, ignoring.rules, ignoring.hooks, ignoring.env]).toEqual([options, rules, hooks, env]);
  expect((await load({ trust: true })).digest).toBeDefined();
});

test("what only tightens needs no trust", async () => {
  const tighter = { maxBudgetUsd: 5, childTimeout: 60, permissionMode: "plan", model: "haiku" };
  const { load } = userFiles({
    ...USERS_OWN,
    [SETTINGS]: { ...tighter, modelConcurrency: { haiku: 9 }, hooks: {}, permissions: { allow: [], ask: ["Read"] } },
    ".claude/agents/a.md": agent("a", "permissionMode: bypassPermissions"),
    ".claude/skills/s/SKILL.md": "Say hello!`not a command`",
  });
  expect((await load()).options).toMatchObject({ ...tighter, modelConcurrency: { opus: 2, haiku: 9 } });
});

test("turning the sandbox on needs trust, as commands then run unasked", async () => {
  await expect(userFiles({ [SETTINGS]: { sandbox: true } }).load()).rejects.toThrow(UntrustedError);
});

test.each<[string, string | object]>([
  [".mcp.json", { mcpServers: { a: { command: "node" } } }],
  [".claude/skills/s/SKILL.md", "Status: !`git status`"],
  [".claude/commands/c.md", "```!\ngit status\n```"],
  [".claude/agents/a.md", agent("a", `hooks: ${JSON.stringify(hook("true").hooks)}`)],
  ["CLAUDE.md", "See @~/private.md"],
  ["CLAUDE.md", "See @.env"],
])("%s needs trust for %j", async (name, content) => {
  const { load } = userFiles({ [name]: content, "~/private.md": "hidden", ".env": "hidden" });
  await expect(load()).rejects.toThrow(UntrustedError);
  const files = await load({ ignoreProject: true });
  expect([files.hooks, files.skills, files.mcpServers]).toEqual([[], [], {}]);
  expect(JSON.stringify([files.instructions, files.agents])).not.toMatch(/hidden|999/);
});

test.each([
  ["AGENTS.md", "~/elsewhere/SKILL.md"],
  [".claude/agents", "~/elsewhere"],
  [".claude/skills/s", "~/elsewhere"],
])("a link out of the project at %s needs trust", async (link, target) => {
  const { load, pathOf } = userFiles({ "~/elsewhere/SKILL.md": agent("a"), ".claude/skills/.keep": "" });
  symlinkSync(pathOf(target), pathOf(link));
  await expect(load()).rejects.toThrow("outside the project");
  const { instructions, agents, skills } = await load({ ignoreProject: true });
  expect([instructions, agents, skills]).toEqual(["", {}, []]);
});

test("a project cannot trust itself or move the working folder", async () => {
  const { load } = userFiles({ [SETTINGS]: { trust: true, ignoreProject: true, cwd: "/", allow: ["Bash"] } });
  await expect(load()).rejects.toThrow(UntrustedError);
  expect((await load({ trust: true })).options).toEqual({});
});

test("trust lasts through other edits, and ends with a change to what was trusted", async () => {
  const { load, write, cwd, home, pathOf } = userFiles({
    [SETTINGS]: { allow: ["Edit"], verify: "make" },
    ".claude/settings.local.json": { allow: ["Read"] },
    "src/a.ts": "",
  });
  expect(await trustFolder({ cwd, home })).toMatchObject({ folder: cwd, findings: { length: 3 } });
  const { digest } = await load();
  write(SETTINGS, { deny: ["Bash"], verify: "make", allow: ["Edit"] });
  write("CLAUDE.md", "New.");
  expect((await load({ cwd: pathOf("src") })).digest).toBe(digest);
  await load({ sources: ["project"] });
  write(SETTINGS, { allow: ["Edit"], verify: "make all" });
  await expect(load()).rejects.toThrow(UntrustedError);
});

test.each([
  ['"$CLAUDE_PROJECT_DIR"/my\\ hooks/check.sh >> hook.log', "my hooks/check.sh"],
  ['python3 "${CLAUDE_PROJECT_DIR}/my hooks/check.py" | tee -a hook.log', "my hooks/check.py"],
  ["sh -c 'cd tools && ./check'", "tools/check"],
  ["$(git rev-parse --show-toplevel)/check.sh", "check.sh"],
  ["bash -e check.txt", "check.txt"],
])("trust in %s covers its script and not its log", async (command, script) => {
  const { load, write, cwd, home } = userFiles({ [SETTINGS]: hook(command), [script]: "one" });
  await trustFolder({ cwd, home });
  write("hook.log", "ran");
  await load();
  write(script, "two");
  await expect(load()).rejects.toThrow(UntrustedError);
});

test("a resumed run keeps its trust only while its server's script is the same", async () => {
  const { load, write } = userFiles({
    ".mcp.json": { mcpServers: { a: { command: "node", args: ["server.js"] } } },
    "server.js": "one",
  });
  const trustedDigest = (await load({ trust: true })).digest;
  expect((await load({ trustedDigest })).mcpServers.a).toBeDefined();
  write("server.js", "two");
  await expect(load({ trustedDigest })).rejects.toThrow(UntrustedError);
});
