import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { LLMock } from "@copilotkit/aimock";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { assumedInfo } from "../../src/model/catalog.js";
import { PLAIN_CHAT } from "../../src/model/chat/dialect.js";
import { chatRequestBody } from "../../src/model/chat/request.js";
import type { ModelRequest, Reply, RequestWatcher } from "../../src/model/client.js";
import { clientFor } from "../../src/model/providers.js";
import { type Block, text, toolResult } from "../../src/transcript/content.js";
import { type Entry, makeEntry } from "../../src/transcript/entry.js";

const KEY = "sk-dummy-key-for-tests-only";
const READ = { name: "Read", description: "Reads.", input_schema: { type: "object" } };
const IMAGE = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } } as const;

const entry = (kind: Entry["kind"], ...blocks: Block[]) => makeEntry(0, kind, blocks);
const use = (id: string, input: unknown = {}) => ({ type: "tool_use", id, name: "Read", input }) as const;
const requestOf = (fields: Partial<ModelRequest> = {}): ModelRequest => ({
  model: assumedInfo("openai/vendor/small"),
  system: "Be brief.",
  tools: [READ],
  entries: [entry("prompt", text("hello"))],
  maxTokens: 1000,
  effort: undefined,
  conversational: true,
  ...fields,
});
const bodyOf = (fields: Partial<ModelRequest>, isOpenAI = false) =>
  JSON.parse(
    Buffer.concat(
      chatRequestBody(requestOf(fields), { ...PLAIN_CHAT, ...(isOpenAI && { limitField: "max_completion_tokens" }) }),
    ).toString(),
  );

async function connect(url: string, apiKey = KEY) {
  const connection = { provider: "openai", apiKey, baseURL: `${url}/v1`, proxyURL: undefined } as const;
  const provider = await clientFor(connection);
  const { signal } = new AbortController();
  return {
    lookUp: (model: string) => provider.lookUp(model, signal),
    send: (fields?: Partial<ModelRequest>, watcher?: Partial<RequestWatcher>) =>
      provider.send(requestOf(fields), { signal, stallMs: 50_000, onStart() {}, onDelta: undefined, ...watcher }),
  };
}

interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  events?: unknown[];
  staysOpen?: boolean;
}

async function serve(answer: Answer | ((path: string) => Answer), apiKey?: string) {
  const seen: { headers: IncomingHttpHeaders; body: unknown }[] = [];
  const server = createServer((request, response) => {
    void (request.method === "POST" ? json(request) : Promise.resolve()).then((sent) => {
      seen.push({ headers: request.headers, body: sent });
      const {
        status = 200,
        headers,
        body,
        events,
        staysOpen,
      } = typeof answer === "function" ? answer(request.url ?? "") : answer;
      response.writeHead(status, { "content-type": events ? "text/event-stream" : "application/json", ...headers });
      for (const data of events ?? [])
        response.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
      if (!staysOpen) response.end(JSON.stringify(body));
    });
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, ...(await connect(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, apiKey)) };
}

const delta = (fields: object, finish_reason: string | null = null) => ({
  choices: [{ delta: fields, finish_reason }],
});
const finish = (reason: string) => delta({}, reason);
const replyTo = async (...events: unknown[]) => (await (await serve({ events })).send()) as Reply;

test("aimock's calls are answered, and its text is streamed", async () => {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  mock.onToolResult("b", { content: "Both files are empty, as it turns out." });
  mock.onMessage("hello", {
    toolCalls: ["a", "b"].map((id) => ({
      id,
      name: "Read",
      arguments: JSON.stringify({ file_path: `/some/long/path/${id}` }),
    })),
  });
  const { send, lookUp } = await connect(await mock.start());
  onTestFinished(() => mock.stop());
  expect(await lookUp("openai/unlisted")).toEqual(assumedInfo("openai/unlisted"));

  const first = (await send()) as Reply;
  expect(first).toMatchObject({
    stopReason: "tool_use",
    content: ["a", "b"].map((id) => use(id, { file_path: `/some/long/path/${id}` })),
  });
  const entries = [
    ...requestOf().entries,
    entry("reply", ...first.content),
    ...["a", "b"].map((id) => entry("result", toolResult(id, ""))),
  ];
  let streamed = "";
  const second = (await send({ entries }, { onDelta: (_kind, piece) => (streamed += piece) })) as Reply;
  expect(second).toMatchObject({ stopReason: "end_turn", content: [text("Both files are empty, as it turns out.")] });
  expect([text(streamed)]).toEqual(second.content);
  expect(second.usage.input_tokens).toBeGreaterThan(0);
});

describe("requests", () => {
  test("results become tool messages, their images follow them, and thinking and cache markers are left out", () => {
    const entries = [
      entry("prompt", { ...text("brief"), cache_control: { type: "ephemeral" } }, text("item")),
      entry("reply", { type: "thinking", thinking: "hm", signature: "s" }, use("a", { n: 1 }), use("b")),
      entry("result", toolResult("a", [text("a.png"), IMAGE])),
      entry("result", toolResult("b", "No such file.", true)),
      entry("notice", text("Hurry.")),
    ];
    const called = (id: string, json: string) => ({
      id,
      type: "function",
      function: { name: "Read", arguments: json },
    });
    expect(bodyOf({ entries })).toEqual({
      model: "vendor/small",
      max_tokens: 1000,
      stream: true,
      stream_options: { include_usage: true },
      tools: [{ type: "function", function: { name: "Read", description: "Reads.", parameters: { type: "object" } } }],
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "brief\n\nitem" },
        { role: "assistant", content: null, tool_calls: [called("a", '{"n":1}'), called("b", "{}")] },
        { role: "tool", tool_call_id: "a", content: "a.png\n[image]" },
        { role: "tool", tool_call_id: "b", content: "Error: No such file." },
        {
          role: "user",
          content: [
            { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } },
            { type: "text", text: expect.stringMatching(/\n\nHurry\.$/) },
          ],
        },
      ],
    });
  });

  test("any history keeps its text in order, and every call is answered at once", () => {
    const words = fc.string({ unit: "grapheme", minLength: 1 });
    const results = fc.array(fc.record({ said: words, image: fc.boolean() }), { maxLength: 3 });
    const round = fc.record({ reply: words, results, notices: fc.array(words, { minLength: 1, maxLength: 2 }) });
    fc.assert(
      fc.property(fc.array(round, { maxLength: 5 }), (rounds) => {
        const entries = [entry("prompt", text("go"))];
        const expected: unknown[] = [{ role: "system" }, { role: "user", content: "go" }];
        for (const { reply, results, notices } of rounds) {
          entries.push(entry("reply", text(reply), ...results.map((result, n) => use(`c${n}`, result))));
          const tool_calls = results.map((result, n) => ({
            id: `c${n}`,
            function: { arguments: JSON.stringify(result) },
          }));
          expected.push({ role: "assistant", content: reply, ...(results.length > 0 && { tool_calls }) });
          for (const [n, { said, image }] of results.entries()) {
            entries.push(entry("result", toolResult(`c${n}`, image ? [text(said), IMAGE] : said)));
            expected.push({ role: "tool", tool_call_id: `c${n}`, content: image ? `${said}\n[image]` : said });
          }
          entries.push(...notices.map((notice) => entry("notice", text(notice))));
          const images = results.filter(({ image }) => image).map(() => ({ type: "image_url" }));
          const said = notices.join("\n\n");
          expected.push({
            role: "user",
            content: images.length > 0 ? [...images, { text: expect.stringContaining(said) }] : said,
          });
        }
        expect(bodyOf({ entries }).messages).toMatchObject(expected);
      }),
    );
  });

  test("an entry is parsed for the first request alone", () => {
    const request = requestOf();
    chatRequestBody(request, PLAIN_CHAT);
    const parse = vi.spyOn(JSON, "parse");
    chatRequestBody(request, PLAIN_CHAT);
    const parses = parse.mock.calls.length;
    parse.mockRestore();
    expect(parses).toBe(0);
  });

  test("the output limit has OpenAI's name on its own host, and elsewhere leaves room for the input", () => {
    expect(bodyOf({}, true)).toHaveProperty("max_completion_tokens", 1000);
    expect(bodyOf({}, true)).not.toHaveProperty("max_tokens");
    const model = { ...assumedInfo("openai/small"), window: 8000 };
    const { max_tokens } = bodyOf({ model, maxTokens: 32_000, entries: [entry("prompt", text("x".repeat(9000)))] });
    expect(max_tokens).toBeGreaterThan(4000);
    expect(max_tokens).toBeLessThan(5000);
  });

  test("effort is sent only when it is set, and only in a conversation", () => {
    const efforts = [{ effort: "high" }, {}, { effort: "high", conversational: false }].map(
      (fields) => bodyOf(fields).reasoning_effort,
    );
    expect(efforts).toEqual(["high", undefined, undefined]);
  });

  test("the key is sent as a bearer, and none is needed", async () => {
    for (const [key, sent] of [
      [KEY, KEY],
      ["", "none"],
    ]) {
      const { send, seen } = await serve({ events: [finish("stop")] }, key);
      expect(await send()).toHaveProperty("stopReason", "end_turn");
      expect(seen[0]?.headers.authorization).toBe(`Bearer ${sent}`);
    }
  });
});

describe("replies", () => {
  const part = (index?: number, id?: string, name?: string, json?: unknown) =>
    delta({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
  const _ = undefined;

  test.each([
    [
      "interleaves them",
      [part(0, "a", "Read", ""), part(1, "b", "Read", '{"n"'), part(0, _, _, '{"n":1}'), part(1, _, _, ":2}")],
    ],
    ["omits indexes", [part(_, "a", "Read", '{"n"'), part(_, _, _, ":1}"), part(_, "b", "Read", '{"n":2}')]],
    ["omits ids", [part(0, _, "Read", '{"n":1}'), part(1, _, "Read", '{"n":2}')]],
    ["omits both", [part(_, _, "Read", '{"n":1}'), part(_, _, "Read"), part(_, _, _, '{"n":2}')]],
    ["reuses an index", [part(0, "a", "Read", '{"n":1}'), part(0, "b", "Read", '{"n":2}')]],
    ["reuses an id", [part(0, "a", "Read", '{"n":1}'), part(1, "a", "Read", '{"n":2}')]],
    ["reuses both", [part(0, "a", "Read", '{"n":1}'), part(0, "a", "Read", '{"n":2}')]],
    [
      "repeats the name",
      [
        part(0, "a", "Read", '{"n"'),
        part(0, "a", "Read", ":1}"),
        part(0, "a", "Read", ""),
        part(1, "b", "Read", '{"n":2}'),
      ],
    ],
    ["sends objects", [part(0, "a", "Read", { n: 1 }), part(1, "b", "Read", { n: 2 })]],
  ])("two calls stay two when the server %s, and then says stop", async (_how, events) => {
    const { content, stopReason } = await replyTo(...events, finish("stop"), "[DONE]");
    expect(content).toMatchObject(
      [1, 2].map((n) => ({ name: "Read", input: { n }, id: expect.stringMatching(/^\w+$/) })),
    );
    expect(new Set(content.map(({ id }) => id)).size).toBe(2);
    expect(stopReason).toBe("tool_use");
  });

  test("arguments that are absent are empty, and broken ones are kept for the model to see", async () => {
    const { content } = await replyTo(part(0, "a", "Read"), part(1, "b", "Read", '{"n":'), finish("tool_calls"));
    expect(content).toEqual([use("a"), use("b", { invalid_json: '{"n":' })]);
  });

  test.each([
    ["max_tokens", [part(0, "a", "Read", "{"), finish("length")]],
    ["refusal", [finish("content_filter")]],
    ["refusal", [delta({ refusal: "No." }), finish("stop")]],
    ["end_turn", [delta({ content: "Hi." }), "[DONE]"]],
  ])("the stop reason is %s after %j", async (stopReason, events) => {
    expect(await replyTo(...events)).toMatchObject({ stopReason });
  });

  test("reasoning is shown and kept, cached tokens are told apart, and limits are passed on", async () => {
    const usage = { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 60 } };
    const { send } = await serve({
      headers: { "x-ratelimit-limit-requests": "500", "x-ratelimit-remaining-requests": "499" },
      events: [
        delta({ reasoning: "a" }),
        delta({ reasoning_content: "b" }),
        delta({ content: "c" }, "stop"),
        { choices: [], usage },
      ],
    });
    const [onDelta, onStart] = [vi.fn(), vi.fn()];
    expect(await send({}, { onDelta, onStart })).toMatchObject({
      content: [{ type: "thinking", thinking: "ab" }, text("c")],
      usage: { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 7 },
    });
    expect(onDelta.mock.calls.join(" ")).toBe("thinking,a thinking,b text,c");
    expect(onStart.mock.calls).toEqual([[[{ unit: "requests", limit: 500, remaining: 499 }]]]);
  });

  test("usage that is not reported is estimated high", async () => {
    const { send } = await serve({ events: [delta({ reasoning: "x".repeat(300), content: "y".repeat(300) }, "stop")] });
    const { usage } = (await send({ entries: [entry("prompt", text("word ".repeat(600)))] })) as Reply;
    expect(usage.input_tokens).toBeGreaterThan(1000);
    expect(usage.output_tokens).toBe(200);
  });
});

describe("faults", () => {
  const refusal = (status: number, message: string, code?: string): Answer => ({
    status,
    body: { error: { message, code } },
  });
  const most = "This model's maximum context length is 8192 tokens";
  const tooLong = { fault: "too_long", tokens: { counted: 9000, most: 8192 } };

  test.each<[Answer, object]>([
    [
      refusal(401, `Incorrect API key: ${KEY}`),
      { fault: "bad_key", message: "401 Incorrect API key: [API key removed]" },
    ],
    [refusal(429, "You exceeded your current quota.", "insufficient_quota"), { fault: "account" }],
    [refusal(400, `${most}. However, your messages resulted in 9000 tokens.`, "context_length_exceeded"), tooLong],
    [
      refusal(
        400,
        "Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.",
        "context_length_exceeded",
      ),
      tooLong,
    ],
    [refusal(400, `${most}. However, your request has 9000 input tokens.`), tooLong],
    [
      {
        status: 400,
        body: {
          object: "error",
          code: 400,
          message: `${most}. However, you requested 9500 tokens (9000 in the messages, 500 in the completion).`,
        },
      },
      tooLong,
    ],
    [{ status: 404, body: { error: "model 'x' not found" } }, { fault: "unknown_model" }],
    [{ status: 503 }, { fault: "server", maybeBilled: false }],
    [
      {
        ...refusal(429, "Slow down."),
        headers: {
          "x-ratelimit-limit-tokens": "30000",
          "x-ratelimit-remaining-tokens": "0",
          "x-ratelimit-reset-tokens": "1m0.5s",
        },
      },
      { fault: "rate_limit", retryAfterMs: 60_500, inputTokensPerMinute: 30_000 },
    ],
    [{ events: [delta({ content: "Hal" })] }, { fault: "incomplete", maybeBilled: true }],
    [
      { events: [delta({ content: "Hal" }), { error: { code: 429, message: "Busy" } }] },
      { fault: "rate_limit", maybeBilled: true },
    ],
    [{ events: [delta({ content: "Hal" }, "error"), "[DONE]"] }, { fault: "server" }],
    [{ events: ["{broken"] }, { fault: "incomplete" }],
    [{ body: {} }, { fault: "incomplete", message: expect.stringContaining("is the address right") }],
  ])("%j is classed, and not retried", async (answer, fault) => {
    const { send, seen } = await serve(answer);
    expect(await send()).toMatchObject(fault);
    expect(seen).toHaveLength(1);
  });

  test("a reply can be stopped in mid-stream", async () => {
    const { send } = await serve({ events: [delta({ content: "Hal" })], staysOpen: true });
    const stop = new AbortController();
    expect(await send({}, { signal: stop.signal, onDelta: () => stop.abort() })).toHaveProperty("fault", "aborted");
  });
});

describe("looking a model up", () => {
  const listing =
    (model: object, single: Answer = { status: 404, body: { detail: "Not Found" } }) =>
    (path: string): Answer =>
      path === "/v1/models" ? { body: { data: [model] } } : single;
  const unknown = {
    status: 404,
    body: { error: { type: "invalid_request_error", message: "The model 'a/b' does not exist" } },
  };

  test.each<[string, Answer | ((path: string) => Answer), object]>([
    ["vLLM's window", listing({ id: "a/b", max_model_len: 4096 }), { id: "openai/a/b", window: 4096 }],
    [
      "OpenRouter's limits",
      listing({ id: "a/b", context_length: 9000, top_provider: { max_completion_tokens: 800 } }),
      { window: 9000, maxOutputTokens: 800 },
    ],
    ["what is assumed of an unlisted model", listing({ id: "other" }), assumedInfo("openai/a/b")],
    ["what is assumed, without the route", { status: 404 }, assumedInfo("openai/a/b")],
    ["a refusal of the model", listing({ id: "other" }, unknown), { fault: "unknown_model" }],
    ["a refusal of the key", { status: 401 }, { fault: "bad_key" }],
  ])("gives %s", async (_what, answer, expected) => {
    expect(await (await serve(answer)).lookUp("openai/a/b")).toMatchObject(expected);
  });
});
