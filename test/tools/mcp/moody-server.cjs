// An MCP server on stdio whose tools misbehave as they are named. It logs each message that it gets to ./log.
const { appendFileSync, existsSync } = require("node:fs");
const { createInterface } = require("node:readline");

if (existsSync("broken")) process.exit(1);
// It outlives its input, as careless servers do.
setInterval(() => {}, 1000);

const tools =
  JSON.parse(process.env.TOOLS ?? "null") ?? ["pid", "crash", "hang", "refuse", "flood"].map((name) => ({ name }));
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  appendFileSync("log", `${params?.name ?? method}\n`);
  if (method === "initialize") {
    if (process.env.BANNER) console.log(process.env.BANNER);
    const serverInfo = { name: "moody", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    const start = Number(params?.cursor ?? 0);
    const more = process.env.ENDLESS || start + 2 < tools.length;
    send({ id, result: { tools: tools.slice(start, start + 2), nextCursor: more ? `${start + 2}` : undefined } });
  } else if (method !== "tools/call" || params.name === "hang") return;
  else if (params.name === "crash") process.stderr.write("out of cheese\n", () => process.exit(7));
  else if (params.name === "refuse") send({ id, error: { code: -32602, message: "not like that" } });
  else if (params.name === "flood") process.stdout.write("x".repeat(20_000_000));
  else
    send({ id, result: { content: [{ type: "text", text: params.name === "pid" ? `${process.pid}` : params.name }] } });
});
