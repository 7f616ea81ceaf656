import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, request as forward, type RequestListener, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { call } from "brood/testing";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ReplyAssembler } from "../../src/model/messages/stream.js";
import { costOf, worstCase } from "../../src/model/catalog.js";
import { resolveConnection } from "../../src/model/connection.js";
import { classify } from "../../src/model/faults.js";
import { anthropic } from "../../src/model/providers/anthropic.js";
import { tempFolder } from "../support/folders.js";
import { scene } from "../support/scene.js";

async function listen(server: Pick<Server, "listen" | "address" | "close">) {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** Passes requests on to `target`, but for those that `intercept` answers itself. */
function relayTo(target: string, intercept: (...args: Parameters<RequestListener>) => unknown): Server {
  return createServer((request, response) => {
    if (intercept(request, response)) return;
    const { method, headers } = request;
    const onward = forward(target + new URL(request.url ?? "", target).pathname, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers)),
    );
    request.pipe(onward);
  });
}

describe("requests", () => {
  test("ask for summarised thinking, send it back intact, and read the cache that the last one wrote", async () => {
    const reads = Array.from({ length: 30 }, () => [
      { type: "text" as const, text: "next" },
      { type: "tool_use" as const, ...call("TodoWrite", { todos: [] }) },
    ]).flat();
    const { run, server } = await scene(({ turn }) =>
      turn < 3 ? { blocks: [{ type: "thinking", thinking: `thought ${turn}` }, ...reads] } : "end",
    );
    await run().result;
    expect(server.requests[0]?.body).toMatchObject({
      thinking: { type: "adaptive", display: "summarized" },
      stream: true,
    });
    expect(server.requests[0]?.headers).toMatchObject({
      authorization: `Bearer ${server.apiKey}`,
      "user-agent": expect.stringContaining("Anthropic/JS"),
    });
    expect(JSON.stringify(server.requests[3]?.body.messages).match(/thought \d/g)).toEqual([
      "thought 0",
      "thought 1",
      "thought 2",
    ]);
    expect(server.requests.slice(1).map(({ usage }) => usage?.cache_read_input_tokens)).toEqual(
      server.requests.slice(0, -1).map(({ inputTokens }) => inputTokens),
    );
  });

  test.each([true, false])("leave out what an older model does not take (models route: %s)", async (modelsRoute) => {
    const { run, server } = await scene(() => "fine", { modelsRoute });
    expect((await run({ model: "claude-haiku-4-5", effort: "high", maxOutputTokens: 100_000 }).result).status).toBe(
      "completed",
    );
    expect(server.requests[0]?.maxTokens).toBe(64_000);
  });

  test("the window is the model's, up to 200,000 unless more is asked for", async () => {
    const windowOf = async (advertisedWindow: number, contextWindow?: number) => {
      const { run } = await scene(() => "fine", { advertisedWindow });
      return (await run({ contextWindow }).result).modelUsage["claude-opus-5-6"]?.contextWindow;
    };
    expect([
      await windowOf(50_000),
      await windowOf(1e6),
      await windowOf(1e6, 5e5),
      await windowOf(50_000, 5e5),
    ]).toEqual([50_000, 200_000, 500_000, 50_000]);
  });
});

describe("gateways", () => {
  test.each([
    [
      404,
      '{"type":"error","error":{"type":"not_found_error","message":"No route for GET /v1/models/claude-opus-5-6"}}',
    ],
    [405, ""],
    [403, '{"message":"Missing Authentication Token"}'],
    [200, "<html>Welcome</html>"],
  ])("that answer the look-up with %i %s still work, also when their address ends in /v1", async (status, body) => {
    const { run, server } = await scene(() => "fine");
    const port = await listen(
      relayTo(
        server.url,
        (request, response) =>
          request.method === "GET" &&
          response.writeHead(status, { "content-type": body[0] === "{" ? "application/json" : "text/html" }).end(body),
      ),
    );
    expect((await run({ baseURL: `http://127.0.0.1:${port}/v1/` }).result).result).toBe("fine");
  });

  test("a redirect is not followed, so the key goes nowhere else", async () => {
    const { run, server } = await scene(() => "never");
    const port = await listen(
      createServer((_request, response) => response.writeHead(307, { location: `${server.url}/v1/messages` }).end()),
    );
    expect(await run({ baseURL: `http://127.0.0.1:${port}` }).result).toMatchObject({
      status: "failed",
      errors: [expect.stringContaining("307")],
    });
    expect(server.requests).toEqual([]);
  });
});

describe("proxies", () => {
  // The name is never resolved: only the proxy, which is on loopback, is connected to.
  const host = "model.invalid";

  test("HTTP_PROXY carries the requests of the parent and of children", async () => {
    const { command, server } = await scene(() => "fine");
    const seen: unknown[] = [];
    const port = await listen(relayTo(server.url, (request) => void seen.push(request.url)));
    const env = { ANTHROPIC_BASE_URL: `http://${host}`, http_proxy: `http://127.0.0.1:${port}` };
    expect([
      (await command(["run", "p"], { env })).code,
      (await command(["map", "p", "--items", "-"], { env, input: "a" })).code,
    ]).toEqual([0, 0]);
    expect(seen.filter((url) => url === `http://${host}/v1/messages`)).toHaveLength(2);
  });

  test("HTTPS_PROXY tunnels TLS, and sees no key", async () => {
    const { command, server } = await scene(() => "fine");
    const folder = tempFolder();
    const subject = ["-subj", `/CN=${host}`, "-addext", `subjectAltName=DNS:${host}`];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", ...subject],
      { cwd: folder, stdio: "ignore" },
    );
    const splice = (a: NodeJS.ReadWriteStream, port: number) =>
      a
        .on("error", () => {})
        .pipe(connect(port, "127.0.0.1").on("error", () => {}))
        .pipe(a);
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
    const tlsPort = await listen(
      createTlsServer({ key, cert }, (socket) => splice(socket, Number(new URL(server.url).port))),
    );
    const tunnels: string[] = [];
    const proxy = createServer().on("connect", (request, socket) => {
      tunnels.push(`${request.url} ${request.headers.authorization}`);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, tlsPort);
    });
    const env = {
      ANTHROPIC_BASE_URL: `https://${host}`,
      HTTPS_PROXY: `http://127.0.0.1:${await listen(proxy)}`,
      NODE_EXTRA_CA_CERTS: join(folder, "cert"),
    };
    expect((await command(["map", "p", "--items", "-"], { env, input: "a" })).code).toBe(0);
    expect(new Set(tunnels)).toEqual(new Set([`${host}:443 undefined`]));
  });

  test("NO_PROXY, and a loopback address, go direct", () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("ALL_PROXY", "http://127.0.0.1:1").stubEnv("NO_PROXY", ".direct.invalid");
    const proxies = [`https://${host}`, "https://a.direct.invalid", "http://localhost:8080"].map(
      (baseURL) => resolveConnection(anthropic, { apiKey: "dummy", baseURL }).proxyURL,
    );
    expect(proxies).toEqual(["http://127.0.0.1:1", undefined, undefined]);
  });
});

test("a reply is the same wherever its stream is split, and is whole only at its end", () => {
  const events = (text: string) => [
    { type: "message_start", message: { usage: { input_tokens: 7, output_tokens: 1, cache_read_input_tokens: 3 } } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "", citations: null } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: `a${text}` } },
    { type: "ping" },
    {
      type: "content_block_start",
      index: 1,
      content_block: { type: "tool_use", id: "t", name: "Read", input: {}, caller: { type: "direct" } },
    },
    {
      type: "content_block_delta",
      index: 1,
      delta: { type: "input_json_delta", partial_json: JSON.stringify({ text }) },
    },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 500, input_tokens: null } },
    { type: "message_stop" },
  ];
  fc.assert(
    fc.property(
      fc.string({ unit: "binary" }),
      fc.integer({ min: 1, max: 200 }),
      fc.constantFrom("\n", "\r\n"),
      (text, size, newline) => {
        const stream = events(text)
          .map((event) => `event: ${event.type}${newline}data: ${JSON.stringify(event)}${newline}${newline}`)
          .join("");
        const assembler = new ReplyAssembler({ onDelta: undefined }, () => {});
        for (let at = 0; at < stream.length; at += size) {
          expect(assembler.finish()).toBeUndefined();
          assembler.feed(stream.slice(at, at + size));
        }
        expect(assembler.finish()).toEqual({
          content: [
            { type: "text", text: `a${text}` },
            { type: "tool_use", id: "t", name: "Read", input: { text } },
          ],
          stopReason: "tool_use",
          usage: { input_tokens: 7, output_tokens: 500, cache_read_input_tokens: 3, cache_creation_input_tokens: 0 },
        });
      },
    ),
  );
});

test.each([
  [429, "rate_limit_error", "ramp_limit_exceeded", "slow down", "rate_limit"],
  [429, "rate_limit_error", "contract_spend_limit_reached", "", "account"],
  [400, "invalid_request_error", null, "You have reached your specified API usage limits.", "account"],
  [403, "permission_error", null, "", "forbidden"],
  [413, "request_too_large", null, "", "too_long"],
  [504, "timeout_error", null, "", "server"],
  [undefined, "overloaded_error", null, "", "server"],
  [undefined, "rate_limit_error", null, "", "rate_limit"],
  [400, "invalid_request_error", null, "tools.0: bad schema", "invalid"],
])("%s %s %s %j is classed as %s", (status, type, code, message, fault) => {
  expect(classify({ status, type, code, message, header: () => null })).toMatchObject({
    fault,
    maybeBilled: status === undefined,
    retryAfterMs: undefined,
  });
});

test("a refusal that the API says to retry is a passing fault", () => {
  const header = (name: string) => (name === "x-should-retry" ? "true" : null);
  expect(classify({ status: 400, type: null, code: null, message: "Try again", header }).fault).toBe("server");
});

test("prices follow the model, its date suffix and the length of the prompt, and no cost passes the worst case", () => {
  const usage = (
    input_tokens: number,
    output_tokens = 0,
    cache_read_input_tokens = 0,
    cache_creation_input_tokens = 0,
  ) => ({ input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens });
  expect(costOf({ id: "claude-opus-5-6" }, usage(1e6, 1e6, 1e6, 1e6))).toBeCloseTo(4 + 20 + 0.2 + 5);
  expect(costOf({ id: "claude-haiku-4-5-20251001" }, usage(1e6))).toBe(1);
  expect([
    costOf({ id: "claude-haiku-5-5" }, usage(100_000)),
    costOf({ id: "claude-haiku-5-5" }, usage(200_000)),
    costOf({ id: "llama" }, usage(1)),
  ]).toEqual([0.01, 0.1, null]);
  const tokens = fc.nat(150_000);
  fc.assert(
    fc.property(
      fc.constantFrom("claude-haiku-5-5", "claude-sonnet-5-6"),
      tokens,
      tokens,
      tokens,
      tokens,
      (model, input, output, read, written) => {
        const worst = worstCase({ id: model }, input + read + written + 1);
        expect(costOf({ id: model }, usage(input, output, read, written))).toBeLessThanOrEqual(
          (worst?.inputUsd ?? 0) + output * (worst?.usdPerOutputToken ?? 0),
        );
      },
    ),
  );
});
