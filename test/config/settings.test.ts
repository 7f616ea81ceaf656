import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { UsageError } from "../../src/base/errors.js";
import { settingsJsonSchema } from "../../src/config/settings/schema.js";
import { hook, userFiles } from "./setup-files.js";

const LOWEST_FIRST = [
  "~/.claude/settings.json",
  "~/.brood/settings.json",
  ".claude/settings.json",
  ".brood/settings.json",
  ".claude/settings.local.json",
  ".brood/settings.local.json",
];

test("no files give nothing", async () => {
  const files = await userFiles().load();
  expect(files).toMatchObject({ instructions: "", digest: undefined, warnings: [], hooks: [], skills: [] });
  expect(files.options).toEqual({});
});

test("each layer overrides those below it, also from a subfolder, and rules add up", async () => {
  const { write, load, pathOf } = userFiles({ "src/deep/a.ts": "" });
  for (const [rank, name] of LOWEST_FIRST.entries()) {
    write(name, { maxTurns: 10 - rank, deny: [`Rule${rank}`] });
    const files = await load({ cwd: pathOf("src/deep") });
    expect(files.options).toEqual({ maxTurns: 10 - rank });
    expect(files.origins.maxTurns).toBe(`${pathOf(name)}:2`);
    expect(files.rules.deny).toHaveLength(rank + 1);
  }
  expect((await load({ sources: ["user"] })).options).toEqual({ maxTurns: 9 });
});

test("managed settings are kept apart, and read whatever the sources", async () => {
  const { load } = userFiles({
    "~/managed.json": { maxBudgetUsd: 1, permissions: { deny: ["Bash"], disableBypassPermissionsMode: "disable" } },
  });
  expect(await load({ sources: [] })).toMatchObject({
    managed: { maxBudgetUsd: 1 },
    bypassDisabled: true,
    rules: { deny: [{ text: "Bash" }] },
  });
});

test("the user cannot turn off managed hooks, and the same hook in two files runs once", async () => {
  const { load, write } = userFiles({
    "~/managed.json": hook("guard"),
    "~/.claude/settings.json": hook("mine"),
    "~/.brood/settings.json": hook("mine"),
  });
  expect((await load()).hooks).toHaveLength(2);
  write("~/.brood/settings.json", { disableAllHooks: true });
  expect((await load()).hooks).toMatchObject([{ handler: { command: "guard" } }]);
});

test("in the home folder, the user's files are not taken for a project's", async () => {
  const { load, userHome } = userFiles({
    "~/.git/HEAD": "",
    "~/.claude/settings.json": { allow: ["Bash"] },
    "~/.brood/settings.json": hook("true"),
    "~/notes/a.md": "",
  });
  for (const cwd of [userHome, `${userHome}/notes`]) {
    expect(await load({ cwd })).toMatchObject({ rules: { allow: [{ text: "Bash" }] }, digest: undefined });
  }
});

test("Claude Code's keys and spellings work", async () => {
  const { load, pathOf } = userFiles({
    "~/docs/a.md": "",
    "~/.claude/settings.json": {
      model: "opus[1m]",
      effortLevel: "high",
      statusLine: {},
      sandbox: { enabled: true, network: {} },
      permissions: { defaultMode: "manual", additionalDirectories: ["~/docs", "~/gone"], ask: ["Edit(/a)"] },
      env: { PORT: 80, ANTHROPIC_API_KEY: "dummy" },
    },
  });
  const files = await load();
  expect(files.options).toEqual({
    model: "opus",
    effort: "high",
    sandbox: true,
    permissionMode: "default",
    addDir: [pathOf("~/docs")],
  });
  expect(files.rules.ask).toMatchObject([{ anchor: pathOf("~/.claude") }]);
  expect(files.env).toEqual({ PORT: "80" });
  expect(files.unsupported.map((line) => line.split(" ")[1])).toEqual([
    "statusLine",
    "sandbox.network",
    "env.ANTHROPIC_API_KEY",
  ]);
  expect(files.warnings).toEqual([expect.stringContaining("gone is not a folder")]);
});

test("a local deny rule still holds from a subfolder", async () => {
  const { load, cwd, pathOf } = userFiles({ ".claude/settings.local.json": { deny: ["Read(/keys)"] }, "src/a": "" });
  expect((await load({ cwd: pathOf("src") })).rules.deny.map(({ anchor }) => anchor)).toContain(cwd);
});

test("a byte order mark, CRLF, comments, trailing commas and empty files make no difference", async () => {
  const { load, pathOf } = userFiles({
    ".brood/settings.json": '\uFEFF{\r\n// why\r\n"deny": ["Bash", /* too */],\r\n}\r\n',
    ".claude/settings.json": "",
    "~/.claude/settings.json": "// nothing yet\n",
  });
  expect((await load()).rules.deny).toMatchObject([{ text: "Bash", origin: `${pathOf(".brood/settings.json")}:3` }]);
});

test.each<[string | Uint8Array, string]>([
  ['{\n"model": "opus"\n"effort": "low"}', ":3: not valid JSON: comma expected"],
  ['{\n"maxTurns": "many"}', ":2: maxTurns must be a whole number"],
  ['{"permissions": {\n"deny": "Bash"}}', ":2: permissions.deny must be a list"],
  ['{"permissions": {\n"Deny": ["Bash"]}}', ':2: "permissions.Deny" is not a setting. Did you mean "deny"'],
  ['{\n"permission": {}}', ':2: "permission" is not a setting'],
  ['{"max_budget_usd": 1}', '"maxBudgetUsd"'],
  ['{"disallowedTools": ["Bash"]}', '"deny" inside "permissions"'],
  ['{"sandbox": {"enable": true}}', '"enabled"'],
  ['{"deny": ["Bash"],\n"deny": []}', ':2: "deny" is given twice'],
  ['{"hooks": {\n"PreToolUse": "guard"}}', "settings.json:2: "],
  ['{"deny": ["Bash(git\u00A0push)"]}', "no-break space"],
  ["[]", "must hold a JSON object"],
  ["[".repeat(200_000), "nested more than 200 levels deep"],
  [" ".repeat(2 ** 21), "over 1 MiB"],
  [Buffer.from("{}", "utf16le"), "NUL bytes"],
  [Buffer.from('{"deny": ["Read(é)"]}', "latin1"), "not UTF-8"],
])("broken settings are refused with file and line: %#", async (content, message) => {
  const loading = userFiles({ "~/.brood/settings.json": content }).load();
  await expect(loading).rejects.toThrow(UsageError);
  await expect(loading).rejects.toThrow(message);
});

test("nothing blocks on a FIFO", async () => {
  const { load, pathOf } = userFiles();
  mkdirSync(pathOf(".claude/agents"), { recursive: true });
  execFileSync("mkfifo", ["CLAUDE.md", ".mcp.json", ".claude/agents/a.md"].map(pathOf));
  expect((await load()).warnings).toHaveLength(3);
  execFileSync("mkfifo", [pathOf(".claude/settings.json")]);
  await expect(load()).rejects.toThrow("not a regular file");
});

test("settings.schema.json is current; `node scripts/settings-schema.js` writes it", () => {
  const published = readFileSync(new URL("../../settings.schema.json", import.meta.url), "utf8");
  expect(JSON.parse(published)).toEqual(settingsJsonSchema());
});
