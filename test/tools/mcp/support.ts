import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { McpServerConfig } from "../../../src/config/user-files.js";
import { connectMcp } from "../../../src/tools/mcp/connect.js";
import { tempFolder } from "../../support/folders.js";

export function node(args: string[], env: Record<string, string> = {}): McpServerConfig {
  return { type: "stdio", command: process.execPath, args, env };
}

export const moody = (env: Record<string, string> = {}) => node([join(import.meta.dirname, "moody-server.cjs")], env);

export async function connected(
  servers: Record<string, McpServerConfig>,
  { cwd = tempFolder(), env = {}, signal = new AbortController().signal } = {},
) {
  const warnings: string[] = [];
  const connections = await connectMcp(servers, {
    cwd,
    home: cwd,
    env: { PATH: process.env.PATH ?? "", HOME: cwd, ...env },
    signal,
    warn: (message) => warnings.push(message),
  });
  const close = () => connections.close();
  onTestFinished(close);
  const { tools } = connections;
  const tool = (name: string) => tools.find(({ definition }) => definition.name === `mcp__${name}`)!;
  const call = (name: string, input: unknown = {}, signal = new AbortController().signal) =>
    tool(name).call(input, { signal, agentId: "main", toolUseId: "t1" });
  const logged = (entry: string) =>
    readFileSync(join(cwd, "log"), "utf8")
      .split("\n")
      .filter((line) => line === entry).length;
  return { cwd, tools, names: tools.map(({ definition }) => definition.name), tool, call, logged, warnings, close };
}
