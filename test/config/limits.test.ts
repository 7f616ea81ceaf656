import { expect, it } from "vitest";
import { agent, userFiles } from "./setup-files.js";

const range = (count: number) => Array.from({ length: count }, (_, n) => n);
const each = <Item>(count: number, entry: (n: number) => [string, Item]) => Object.fromEntries(range(count).map(entry));
const nested = (levels: number) => `{"x":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}}`;

it("names the line of each of a great many keys", async () => {
  const { load, pathOf } = userFiles({ "~/.brood/settings.json": each(50_000, (n) => [`k${n}`, 1]) });
  expect((await load()).unsupported.at(-1)).toBe(`${pathOf("~/.brood/settings.json")}:50001: k49999`);
});

it("reads settings of 200 levels, and refuses more", async () => {
  await userFiles({ "~/.brood/settings.json": nested(200) }).load();
  await expect(userFiles({ "~/.brood/settings.json": nested(201) }).load()).rejects.toThrow("more than 200 levels");
});

it.each([
  ["the front matter is over 32000", { "~/.brood/agents/a.md": agent("a", "key: value\n".repeat(3000)) }],
  ["is 8 folders deep", { "~/.brood/agents/1/2/3/4/5/6/7/8/a.md": agent("a") }],
  ["over 500 agents", each(510, (n) => [`~/.brood/agents/${n}.md`, agent(`a${n}`)])],
  ["over 500 skills", each(510, (n) => [`~/.brood/skills/${n}/SKILL.md`, "Do it."])],
  ["over 100 servers", { "~/.brood/.mcp.json": { mcpServers: each(110, (n) => [`s${n}`, { command: "true" }]) } }],
  ["4.md:1: not imported", { "CLAUDE.md": "@1.md", ...each(7, (n) => [`${n}.md`, `@${n + 1}.md`]) }],
])("warns once: %s", async (warning, files) => {
  expect((await userFiles(files).load()).warnings).toEqual([expect.stringContaining(warning)]);
});

it("finds the servers in a large file of Claude Code's state", async () => {
  const state = { history: range(200_000), mcpServers: { notes: { command: "true" } } };
  expect(Object.keys((await userFiles({ "~/.claude.json": state }).load()).mcpServers)).toEqual(["notes"]);
});
