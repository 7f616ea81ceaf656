import { expect, test, vi } from "vitest";
import { userFiles } from "./setup-files.js";

test("variables are filled in, but never a model's key", async () => {
  const headers = { a: "${ANTHROPIC_API_KEY}", b: "${COPY}" };
  const { load } = userFiles({
    ".mcp.json": {
      mcpServers: {
        files: { command: "${TOOL}", args: ["${UNSET:-fallback}", 3] },
        web: { type: "streamable-http", url: "http://127.0.0.1:1/${TOOL}", headers },
      },
    },
  });
  vi.stubEnv("TOOL", "node");
  vi.stubEnv("ANTHROPIC_API_KEY", "dummy");
  vi.stubEnv("COPY", "dummy");
  const { mcpServers, warnings } = await load({ trust: true });
  expect(mcpServers).toEqual({
    files: { type: "stdio", command: "node", args: ["fallback", "3"], env: {} },
    web: { type: "http", url: "http://127.0.0.1:1/node", headers },
  });
  expect(warnings).toHaveLength(2);
});

test("a broken entry is named with its line, and the others load", async () => {
  const entries = ['"a": {"url": "http://127.0.0.1:1"}', '"b": 7', '"c": {"type": "sse", "url": "nowhere"}'];
  const { load } = userFiles({ ".mcp.json": `{"mcpServers": {\n${entries.join(",\n")},\n"d": {"command": "x"}}}` });
  const { mcpServers, warnings } = await load({ trust: true });
  expect(Object.keys(mcpServers)).toEqual(["d"]);
  expect(warnings.map((line) => /json:(\d)/.exec(line)?.[1]).join("")).toBe("432");
});

test("local servers replace the project's, which replace the user's", async () => {
  const { load, write, cwd } = userFiles({
    ".mcp.json": { mcpServers: { b: { command: "project" }, c: { command: "project" }, off: { command: "x" } } },
    ".claude/settings.local.json": { disabledMcpjsonServers: ["off"] },
  });
  write("~/.claude.json", {
    mcpServers: { a: { command: "user" }, b: { command: "user" } },
    projects: { [cwd]: { mcpServers: { c: { command: "local" } } } },
  });
  const { mcpServers } = await load({ trust: true });
  expect(mcpServers).toMatchObject({ a: { command: "user" }, b: { command: "project" }, c: { command: "local" } });
  expect(mcpServers.off).toBeUndefined();
});
