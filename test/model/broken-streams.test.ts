import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { run } from "brood";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { collect, scene } from "../support/scene.js";

const data = (value: unknown) => `data: ${typeof value === "string" ? value : JSON.stringify(value)}\n\n`;
const chunk = (content: string, finish_reason: string | null = null) =>
  data({ choices: [{ delta: { content }, finish_reason }] });
const DONE = data("[DONE]");
const USAGE = data({ choices: [], usage: { prompt_tokens: 3000, completion_tokens: 7 } });
const CHAT = [chunk("Whole."), chunk("", "stop"), USAGE, DONE];

const event = (type: string, more = {}) => `event: ${type}\n${data({ type, ...more })}`;
const opening = (text: string) => [
  event("message_start", { message: { usage: { input_tokens: 3000, output_tokens: 1 } } }),
  event("content_block_start", { index: 0, content_block: { type: "text", text } }),
];
const CLOSING = [
  event("message_delta", { delta: { stop_reason: "end_turn" }, usage: { output_tokens: 7 } }),
  event("message_stop"),
];
const MESSAGE = [...opening("Whole."), ...CLOSING];

interface Response {
  status?: number;
  writes: string[];
  staysOpen?: boolean;
}

/** Gives the responses in turn. The writes of one are separate chunks, which arrive together. */
async function serve(...responses: Response[]) {
  const ports = new Set<number | undefined>();
  const server = createServer((request, response) => {
    request.resume().on("end", () => {
      if (request.method !== "POST") return void response.writeHead(404).end();
      ports.add(request.socket.remotePort);
      const { status = 200, writes, staysOpen } = responses.shift() as Response;
      response.writeHead(status, { "content-type": "text/event-stream" }).flushHeaders();
      response.cork();
      for (const text of writes) response.write(text);
      // Node 24.16 sends the end of a corked response before its chunks.
      response.uncork();
      if (!staysOpen) response.end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const options = { prompt: "Go", baseURL, apiKey: "dummy", home: tempFolder(), cwd: tempFolder(), retryDelay: 0.001 };
  return { baseURL, ports, ask: (model: string) => collect(run({ ...options, model })) };
}

const failure = { message: "upstream went away", type: "server_error" };

test.each([
  ["an error chunk", data({ error: failure })],
  ["an error that is a string", data({ error: "upstream went away" })],
  ["an error event", `event: error\n${data(failure)}`],
  ["an error field", `error: ${JSON.stringify(failure)}\n\n`],
  ["an error object", data({ object: "error", ...failure })],
  ["an error in a choice", data({ choices: [{ delta: {}, error: failure }] })],
  ["a finish reason that is a failure", chunk("", "network_error")],
  ["a chunk that is cut", data('{"choices":[{"del')],
])("a chat completion with %s is asked for again, whatever follows", async (_what, fault) => {
  const { ask } = await serve({ writes: [chunk("Half a"), fault, chunk("", "stop"), DONE] }, { writes: CHAT });
  const { result, of } = await ask("openai/m");
  expect([result.result, of("retry").length]).toEqual(["Whole.", 1]);
});

test("a server that has given finish reasons is not taken at a bare end mark", async () => {
  const { ask } = await serve({ writes: CHAT }, { writes: [chunk("Half a"), DONE] }, { writes: CHAT });
  await ask("openai/m");
  expect((await ask("openai/m")).result.result).toBe("Whole.");
});

test.each([
  ["an error event", [event("error", { error: { type: "overloaded_error", message: "Overloaded" } })]],
  ["a second start", opening("Another half")],
])("a message with %s is asked for again, whatever follows", async (_what, fault) => {
  const { ask } = await serve({ writes: [...opening("Half a"), ...fault, ...CLOSING] }, { writes: MESSAGE });
  expect((await ask("sonnet")).result.result).toBe("Whole.");
});

test.each([
  ["message_stop", "sonnet", MESSAGE],
  ["the end mark", "openai/m", CHAT],
  ["the usage", "openai/m", CHAT.slice(0, 3)],
  ["the finish reason", "openai/m", CHAT.slice(0, 2)],
])("a reply is used though its socket stays open after %s", async (_what, model, writes) => {
  const { ask } = await serve({ writes, staysOpen: true });
  const { result, of } = await ask(model);
  expect([result.result, of("retry")]).toEqual(["Whole.", []]);
});

test("an error whose body never ends is retried, and a connection whose reply ended is used again", async () => {
  const cutShort = [...opening("Who"), CLOSING.join("").replace("end_turn", "max_tokens")];
  const { ask, ports } = await serve(
    { status: 503, writes: [], staysOpen: true },
    { writes: cutShort },
    { writes: [...opening("le."), ...CLOSING] },
  );
  expect([(await ask("sonnet")).result.result, ports.size]).toEqual(["Whole.", 2]);
});

test("what a chat completion wrote to the cache is priced as a write", async () => {
  const details = { cached_tokens: 1000, cache_write_tokens: 1500 };
  const usage = data({
    choices: [],
    usage: { prompt_tokens: 3000, completion_tokens: 7, prompt_tokens_details: details },
  });
  const { ask } = await serve({ writes: [chunk("Whole.", "stop"), usage, DONE] });
  expect((await ask("openai/m")).result.usage).toMatchObject({ input_tokens: 500, cache_creation_input_tokens: 1500 });
});

test("the command exits though the socket stays open", async () => {
  const { baseURL } = await serve({ writes: MESSAGE, staysOpen: true });
  const { command } = await scene(() => "unused");
  expect(await command(["run", "Go"], { env: { ANTHROPIC_BASE_URL: baseURL } })).toMatchObject({
    code: 0,
    stdout: "Whole.\n",
  });
});

test("a gateway gets its token, and not the key for Anthropic that is set beside it", async () => {
  const { command, server } = await scene(() => "fine");
  const env = { ANTHROPIC_API_KEY: "dummy-key-for-anthropic", ANTHROPIC_AUTH_TOKEN: server.apiKey };
  expect((await command(["run", "Go"], { env })).code).toBe(0);
});
