// Uses each feature that needs a package of its own, through an installed command.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call } from "brood/testing";
import { parquetWriteBuffer } from "hyparquet-writer";
import { pdfOf } from "../support/pdf.js";
import { isInstalled, startQueueServer } from "../support/queue-servers.js";

const MCP_SERVER = fileURLToPath(new URL("../../node_modules/.bin/mcp-server-everything", import.meta.url));

/** A prompt is a tool's name and its input, and the answer is the tool's result. */
export function script({ prompt, results: [result] }) {
  const [, name, input] = /^(\w+) (\{.*\})/.exec(prompt) ?? [];
  return result?.text ?? (name ? { calls: [call(name, JSON.parse(input))] } : "swordfish");
}

const calling = (name, input) => `${name} ${JSON.stringify(input)}`;
const grep = calling("Grep", { pattern: "sword", path: "word.txt", output_mode: "content" });

/** `brood(args, env)` runs the command in `project`, and is a promise of its output that also has the `child`. */
export async function delegate(brood, ...flags) {
  const prompt = calling("Task", { description: "look", prompt: grep });
  const { agents } = JSON.parse((await brood(["run", prompt, "--json", ...flags])).stdout);
  assert.match(agents[1].summary, /swordfish/);
}

async function queue(brood, kind) {
  if (!isInstalled(kind)) return console.log(`Skipped --queue on ${kind}: no such server is installed.`);
  const server = await startQueueServer(kind);
  const worker = brood(["worker", "--queue", server.url]);
  try {
    const endedEarly = worker.then(() => assert.fail("The worker ended."));
    await Promise.race([delegate(brood, "--queue", server.url), endedEarly]);
  } finally {
    worker.child.kill("SIGKILL");
    await server.close();
  }
}

async function pdfAndTraces(brood, protocol) {
  const traces = [];
  const site = createServer((request, response) => {
    if (request.method === "GET") response.setHeader("content-type", "application/pdf").write(pdfOf("swordfish"));
    request.on("data", (chunk) => traces.push(chunk)).on("end", () => response.end());
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${site.address().port}`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: protocol };
  const args = ["run", calling("WebFetch", { url, prompt: "the word" }), "--allow", "WebFetch(domain:127.0.0.1)"];
  assert.match((await brood(args, env).finally(() => site.close())).stdout, /swordfish/);
  assert.match(Buffer.concat(traces).toString(), /WebFetch/);
}

async function mcp(brood, home) {
  const mcpServers = { all: { command: process.execPath, args: [MCP_SERVER] } };
  writeFileSync(join(home, ".mcp.json"), JSON.stringify({ mcpServers }));
  const args = ["run", calling("mcp__all__echo", { message: "swordfish" }), "--allow", "mcp__all"];
  assert.match((await brood(args, { BROOD_HOME: home })).stdout, /Echo: swordfish/);
}

async function parquetSuite(brood, project) {
  const columnData = [
    { name: "input", data: ["Which fish?", "And again?"], type: "STRING" },
    { name: "target", data: ["swordfish", "swordfish"], type: "STRING" },
  ];
  writeFileSync(join(project, "cases.parquet"), new Uint8Array(parquetWriteBuffer({ columnData })));
  const { passed } = JSON.parse((await brood(["suite", "run", "cases.parquet", "--json"])).stdout);
  assert.equal(passed, 2);
}

export async function useEveryFeature(brood, project, spareHome) {
  const results = await Promise.allSettled([
    queue(brood, "redis"),
    queue(brood, "postgres"),
    pdfAndTraces(brood, "http/protobuf"),
    pdfAndTraces(brood, "http/json"),
    mcp(brood, spareHome),
    parquetSuite(brood, project),
  ]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
