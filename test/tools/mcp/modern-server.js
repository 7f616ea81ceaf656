// Speaks only the protocol of 2026-07-28.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export function makeServer(word = "noon") {
  const server = new McpServer({ name: "clock", version: "1" });
  server.registerTool("time", { description: "Tells the time" }, () => ({ content: [{ type: "text", text: word }] }));
  return server;
}

if (process.argv[2] === "serve") serveStdio(() => makeServer(), { legacy: "reject" });
