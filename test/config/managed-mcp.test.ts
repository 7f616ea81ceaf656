import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { MANAGED_CLAUDE_DIR } from "../../src/config/places.js";
import { inspect } from "../../src/index.js";
import { userFiles } from "./setup-files.js";

// The real folder is the machine's, and no variable moves it.
vi.mock("../../src/config/places.js", async (original) => {
  const [{ mkdtempSync }, { tmpdir }] = await Promise.all([import("node:fs"), import("node:os")]);
  return { ...(await original<object>()), MANAGED_CLAUDE_DIR: mkdtempSync(`${tmpdir()}/brood-managed-`) };
});
afterAll(() => rmSync(MANAGED_CLAUDE_DIR, { recursive: true }));

const listing = (name: string, command: string) => ({ mcpServers: { [name]: { command } } });

test.for([
  ["lists one", JSON.stringify(listing("search", "approved")), ["approved"]],
  ["lists none", '{ "mcpServers": {} }', []],
  ["is broken", "{ broken", []],
] as const)("a managed-mcp.json that %s shuts out all other servers", async ([, content, commands]) => {
  writeFileSync(join(MANAGED_CLAUDE_DIR, "managed-mcp.json"), content);
  const { cwd, home } = userFiles({
    ".mcp.json": listing("projects", "a"),
    "~/.claude.json": listing("users", "b"),
  });
  const given = listing("search", "c");
  const { mcp_servers, warnings } = await inspect({ cwd, home, settingSources: ["user", "project"], ...given });
  expect(mcp_servers).toMatchObject(commands.map((target) => ({ name: "search", target })));
  for (const name of ["projects", "users", "search"])
    expect(warnings.join("\n")).toContain(`The MCP server ${name} is left out, as only those in`);
});
