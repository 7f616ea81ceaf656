import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { encodeEventStreamFrame, encodeEventStreamMessage } from "@copilotkit/aimock";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { assumedInfo } from "../../src/model/catalog.js";
import { unwrapFrames } from "../../src/model/messages/aws-frames.js";
import { ReplyAssembler } from "../../src/model/messages/stream.js";
import { clientFor, providerOf } from "../../src/model/providers.js";
import { text } from "../../src/transcript/content.js";
import { makeEntry } from "../../src/transcript/entry.js";

/** Sends one request to a server that answers with `events`, after refusing with each of `refusals`. */
async function answerOf(model: string, events: object[], { refusals = [] as string[], staysOpen = false } = {}) {
  const bodies: unknown[] = [];
  const serve = async (request: IncomingMessage, response: ServerResponse) => {
    const message = refusals[bodies.push(await json(request)) - 1];
    if (message) return void response.writeHead(400).end(JSON.stringify({ error: { message } }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
    if (!staysOpen) response.end();
  };
  const server = createServer((request, response) => void serve(request, response));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const client = await clientFor({ provider: providerOf(model).name, apiKey: "dummy", baseURL, proxyURL: undefined });
  const [onDelta, onCall] = [vi.fn(), vi.fn()];
  const entries = [makeEntry(0, "prompt", [text("hello")])];
  const answer = await client.send(
    { model: assumedInfo(model), system: "", tools: [], entries, maxTokens: 100, effort: "max", conversational: true },
    { signal: new AbortController().signal, stallMs: 50_000, onStart() {}, onDelta, onCall },
  );
  return { answer, bodies, deltas: onDelta.mock.calls.join(" "), calls: onCall.mock.calls.flat() };
}

describe("the Responses API", () => {
  const MODEL = "openai-responses/my-deployment";
  const usage = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
    output_tokens: 7,
  };
  const said = (part: object) => ({ type: "message", id: "m", role: "assistant", content: [part] });
  const ended = (output: object[], more = {}) => ({ type: "response.completed", response: { output, usage, ...more } });
  const call = { type: "function_call", call_id: "c", name: "Read", arguments: '{"a":1}' };

  test("tells of words and calls as they come, counts the cache, and needs no end of the stream", async () => {
    const { answer, deltas, calls, bodies } = await answerOf(
      MODEL,
      [
        { type: "response.reasoning_summary_text.delta", delta: "hm" },
        { type: "response.output_text.delta", delta: "hi" },
        { type: "response.output_item.done", item: call },
        ended([{ type: "reasoning", id: "r" }, said({ type: "output_text", text: "hi" }), call, { type: "novelty" }]),
      ],
      { staysOpen: true },
    );
    expect([deltas, calls]).toEqual([
      "thinking,hm text,hi",
      [{ type: "tool_use", id: "c", name: "Read", input: { a: 1 } }],
    ]);
    expect(answer).toMatchObject({
      stopReason: "tool_use",
      content: [{ type: "thinking" }, { text: "hi" }, calls[0]],
      usage: { input_tokens: 10, cache_read_input_tokens: 60, cache_creation_input_tokens: 30, output_tokens: 7 },
    });
    expect(bodies).toMatchObject([
      { store: false, stream: true, include: ["reasoning.encrypted_content"], reasoning: { effort: "max" } },
    ]);
  });

  test.for([
    [
      ended([{ ...call, arguments: '{"a' }], { incomplete_details: { reason: "max_output_tokens" } }),
      { stopReason: "max_tokens" },
    ],
    [ended([said({ type: "refusal", refusal: "No." })]), { stopReason: "refusal" }],
    [
      { type: "response.failed", response: { error: { code: "server_error", message: "Oh." } } },
      { fault: "server", maybeBilled: true },
    ],
    [
      { type: "response.failed", response: { error: { code: "rate_limit_exceeded", message: "Slow." } } },
      { fault: "rate_limit" },
    ],
    [{ type: "error", error: { code: "insufficient_quota", message: "Pay." } }, { fault: "account" }],
    [
      { type: "error", code: "context_length_exceeded", message: "Your input exceeds the context window." },
      { fault: "too_long" },
    ],
    [{ type: "response.output_text.delta", delta: "cut" }, { fault: "incomplete" }],
  ] as const)("%j gives %j", async ([event, expected]) => {
    expect((await answerOf(MODEL, [event])).answer).toMatchObject(expected);
  });

  test("asks for less of reasoning when it is refused, but not for ever", async () => {
    const refusals = [
      "Your organization must be verified to generate reasoning summaries.",
      "Encrypted content is not supported with this model.",
    ];
    const { answer, bodies } = await answerOf(MODEL, [ended([call])], { refusals });
    expect(answer).toMatchObject({ stopReason: "tool_use" });
    expect(bodies.map((body) => Object.keys((body as { reasoning?: object }).reasoning ?? {}))).toEqual([
      ["effort", "summary"],
      ["effort"],
      [],
    ]);
    const stubborn = await answerOf(MODEL, [], { refusals: Array(9).fill(refusals[0]) });
    expect([stubborn.answer, stubborn.bodies.length]).toMatchObject([{ fault: "invalid" }, 2]);
  });
});

describe("Gemini", () => {
  const MODEL = "google/gemini-3.5-flash";
  const chunk = (parts: object[], finishReason?: string) => ({ candidates: [{ content: { parts }, finishReason }] });

  test("joins its parts, keeps a signature that comes last, gives calls ids, and counts thinking", async () => {
    const usageMetadata = {
      promptTokenCount: 100,
      cachedContentTokenCount: 60,
      thoughtsTokenCount: 5,
      candidatesTokenCount: 2,
    };
    const { answer, calls, bodies } = await answerOf(MODEL, [
      chunk([{ text: "hm", thought: true }, { text: "a" }]),
      chunk([{ text: "b" }, { text: "", thoughtSignature: "S" }]),
      { ...chunk([{ functionCall: { name: "Read" } }, { functionCall: { name: "Read" } }], "STOP"), usageMetadata },
    ]);
    expect(answer).toMatchObject({
      stopReason: "tool_use",
      content: [
        { thinking: "hm" },
        { text: "ab", providerData: { sdk: { google: { thoughtSignature: "S" } } } },
        ...calls,
      ],
      usage: { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 7 },
    });
    expect(new Set(calls.map(({ id }) => id)).size).toBe(2);
    expect(bodies).toMatchObject([{ generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }]);
  });

  test.for([
    [chunk([{ text: "a" }], "MAX_TOKENS"), { stopReason: "max_tokens" }],
    [chunk([{ text: "a" }], "CONTINUATION"), { stopReason: "max_tokens" }],
    [chunk([], "MALFORMED_FUNCTION_CALL"), { stopReason: "malformed_function_call" }],
    [{ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }, { stopReason: "refusal" }],
    [
      { error: { code: 429, status: "RESOURCE_EXHAUSTED", message: "Please retry in 1.5s." } },
      { fault: "rate_limit", retryAfterMs: 1500 },
    ],
    [chunk([{ text: "cut" }]), { fault: "incomplete" }],
  ] as const)("%j gives %j", async ([event, expected]) => {
    expect((await answerOf(MODEL, [event])).answer).toMatchObject(expected);
  });
});

describe("Bedrock's frames", () => {
  const fresh = () => unwrapFrames(new ReplyAssembler({ onDelta: undefined }, () => undefined));

  test("give the same reply wherever they are split", () => {
    fc.assert(
      fc.property(fc.string({ unit: "grapheme" }), fc.integer({ min: 1, max: 300 }), (words, size) => {
        const events = [
          { type: "content_block_start", index: 0, content_block: { type: "text", text: `é${words}` } },
          { type: "message_delta", delta: { stop_reason: "end_turn" } },
          { type: "message_stop" },
        ];
        const frames = events.map((event) =>
          encodeEventStreamMessage("chunk", { bytes: Buffer.from(JSON.stringify(event)).toString("base64"), p: "abc" }),
        );
        const bytes = Buffer.concat(frames).toString("latin1");
        const assembler = fresh();
        for (let at = 0; at < bytes.length; at += size) assembler.feed(bytes.slice(at, at + size));
        expect(assembler.finish()?.content).toEqual([text(`é${words}`)]);
      }),
    );
  });

  test("may hold an exception, and a page of HTML is none", () => {
    const headers = { ":message-type": "exception", ":exception-type": "throttlingException" };
    const frame = encodeEventStreamFrame(headers, Buffer.from('{"message":"Too many."}')).toString("latin1");
    expect(() => fresh().feed(frame)).toThrow(
      expect.objectContaining({ report: expect.objectContaining({ code: "429", message: "Too many." }) }),
    );
    expect(() => fresh().feed("<!doctype html><html>")).toThrow("is the address right?");
  });
});
