import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { McpServerConfig } from "../../../src/config/user-files.js";
import { fullOnly } from "../../support/extent.js";
import { tempFolder } from "../../support/folders.js";
import { isAlive } from "../../support/processes.js";
import { connected, moody, node } from "./support.js";

const error = (text: string) => ({ isError: true, text: expect.stringContaining(text) });
const shell = (script: string): McpServerConfig => ({ type: "stdio", command: "sh", args: ["-c", script], env: {} });

describe("a server that cannot start", () => {
  it.each<[string, McpServerConfig, RegExp]>([
    ["is missing", { type: "stdio", command: "no-such-server", args: [], env: {} }, /ENOENT/],
    ["exits", shell("echo no licence >&2; exit 3"), /exited with 3 \(its stderr ends: no licence\)/],
    ["exits and leaves a child", shell("sleep 600 & exit 3"), /exited with 3/],
    ["babbles", shell("yes"), /keeps printing lines that are not MCP/],
    ["quotes its key", node(["-e", "console.error(process.env.A_KEY)"], { A_KEY: "hunter2" }), /ends: \[hidden\]/],
    ["has no valid address", { type: "http", url: "${UNSET}/mcp", headers: {} }, /url is not valid/],
  ])("is named if it %s, and the others work", async (_name, bad, reason) => {
    const { call, warnings } = await connected({ bad, good: moody() });
    expect(warnings.at(-1)).toMatch(/^The MCP server bad could not be started/);
    expect(warnings.at(-1)).toMatch(reason);
    expect((await call("good__pid")).isError).toBeUndefined();
  });

  it("is given up at the timeout", async () => {
    const { tools, warnings } = await connected({ slow: shell("sleep 600") }, { env: { MCP_TIMEOUT: "50" } });
    expect(tools).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining("did not answer in 0.05 s")]);
  });

  it("is ended, without a word, if the run is stopped first", async () => {
    const cwd = tempFolder();
    const file = join(cwd, "pid");
    const controller = new AbortController();
    const connecting = connected({ slow: shell("echo $$ > pid; sleep 600") }, { cwd, signal: controller.signal });
    const pid = await vi.waitUntil(() => existsSync(file) && Number(readFileSync(file, "utf8")), 30_000);
    controller.abort();
    const { tools, warnings, close } = await connecting;
    await close();
    expect([tools, warnings, isAlive(pid)]).toEqual([[], [], false]);
  });
});

describe("a server on stdio", () => {
  it("may print a banner", async () => {
    const { tools, warnings } = await connected({ m: moody({ BANNER: "Welcome!" }) });
    expect(tools).toHaveLength(5);
    expect(warnings).toEqual(["The MCP server m printed a line that is not MCP: Welcome!"]);
  });

  it("keeps its session when it refuses a call", async () => {
    const { call, logged } = await connected({ m: moody() });
    expect(await call("m__refuse")).toEqual(error("not like that"));
    expect(await call("m__pid", "no object")).toEqual(error("must be an object"));
    await call("m__pid");
    expect(logged("initialize")).toBe(1);
  });

  it("is told of a cancellation", async () => {
    const { call, logged } = await connected({ m: moody() });
    const controller = new AbortController();
    const hanging = call("m__hang", {}, controller.signal);
    await call("m__pid");
    controller.abort(new Error("stopped"));
    await expect(hanging).rejects.toThrow("stopped");
    await vi.waitUntil(() => logged("notifications/cancelled") === 1, 30_000);
    expect(logged("initialize")).toBe(1);
  });

  it("is started again after a crash, once for all callers, and gets no call twice", async () => {
    const { call, logged, warnings } = await connected({ m: moody() });
    const lost = error("effect is unknown: it exited with 7 (its stderr ends: out of cheese)");
    expect(await Promise.all([call("m__hang"), call("m__crash")])).toEqual([lost, lost]);
    const [first, second] = await Promise.all([call("m__pid"), call("m__pid")]);
    expect(first).toEqual({ text: second.text });
    expect([logged("initialize"), logged("crash"), logged("hang"), warnings.length]).toEqual([2, 1, 1, 1]);
  });

  it("is given up when it keeps failing", async () => {
    fullOnly();
    const { call, cwd, warnings } = await connected({ m: moody() });
    writeFileSync(join(cwd, "broken"), "");
    await call("m__crash");
    for (let tries = 0; tries < 3; tries++) expect(await call("m__pid")).toEqual(error("not sent: it exited with 1"));
    for (let tries = 0; tries < 2; tries++) expect(await call("m__pid")).toEqual(error("given up"));
    expect(warnings).toEqual([expect.stringContaining("was lost"), expect.stringContaining("given up")]);
  });

  it("is cut off when a message has no end", async () => {
    const { call } = await connected({ m: moody() });
    expect(await call("m__flood")).toEqual(error("a message of over"));
  });

  it("ends at close, and is not started again", async () => {
    const { call, close, warnings } = await connected({ m: moody() });
    const pid = Number((await call("m__pid")).text);
    const hanging = call("m__hang");
    await close();
    expect(isAlive(pid)).toBe(false);
    expect((await hanging).isError).toBe(true);
    expect(await call("m__pid")).toEqual(error("the run has ended"));
    expect(warnings).toEqual([]);
  });
});

describe("a server over HTTP", () => {
  /** Answers the handshake and lists one tool. `onCall` may take over the response to a call. */
  async function serve(onCall: (response: ServerResponse, count: number) => unknown = () => false) {
    const received: string[] = [];
    async function answer(request: IncomingMessage, response: ServerResponse) {
      const { authorization } = request.headers;
      if (authorization !== "Bearer right") return response.writeHead(401).end(`${authorization?.slice(7)} is wrong`);
      if (request.method !== "POST") return response.writeHead(405).end();
      const { id, method } = (await json(request)) as { id?: number; method: string };
      received.push(method);
      if (id === undefined) return response.writeHead(202).end();
      if (method === "tools/call" && onCall(response, count(method))) return;
      const results: Record<string, object> = {
        initialize: {
          protocolVersion: "2025-06-18",
          capabilities: { tools: {} },
          serverInfo: { name: "s", version: "1" },
        },
        "tools/list": { tools: [{ name: "work" }] },
        "tools/call": { content: [{ type: "text", text: "done" }] },
      };
      response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "s1" });
      return response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
    }
    const count = (method: string) => received.filter((other) => other === method).length;
    const server = createServer((request, response) => void answer(request, response)).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    return { count, config: { type: "http" as const, url, headers: { Authorization: "Bearer right" } } };
  }

  it.each([
    ["http", "Bearer hunter2"],
    ["sse", "Bearer hunter2"],
    ["http", "Bearer hunter2\nmore"],
  ] as const)("never has a header's value shown (%s, %j)", async (type, Authorization) => {
    const { config } = await serve();
    const { warnings } = await connected({ web: { ...config, type, headers: { Authorization } } });
    expect(warnings).toEqual([expect.stringMatching(/web could not be started.*(401|invalid)/)]);
    expect(warnings[0]).not.toContain("hunter2");
  });

  const streaming = (response: ServerResponse) => response.writeHead(200, { "content-type": "text/event-stream" });

  it.each<[string, (response: ServerResponse) => unknown, number]>([
    ["is busy", (response) => response.writeHead(503).end(), 1],
    ["forgets the session", (response) => response.writeHead(404).end(), 2],
    ["drops the connection", (response) => response.destroy(), 2],
    ["ends the stream early", (response) => streaming(response).end(), 2],
    ["sends an endless event", (response) => streaming(response).write("data: ".padEnd(20_000_000)) || true, 2],
  ])("fails one call, unrepeated, if it %s", async (_name, misbehave, sessions) => {
    const { config, count } = await serve((response, calls) => calls === 1 && misbehave(response));
    const { call } = await connected({ web: config });
    expect((await call("web__work")).isError).toBe(true);
    expect(await call("web__work")).toEqual({ text: "done" });
    expect([count("tools/call"), count("initialize")]).toEqual([2, sessions]);
  });
});
