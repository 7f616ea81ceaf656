import { expect, test } from "vitest";
import { call, type ScriptedReply } from "../../src/testing/index.js";
import { assistant, image, params, start, text, tokens, tool, toolResult, toolUse, user } from "./harness.js";

test("a string is a final answer", async () => {
  const { server, send } = await start({ script: () => "all done" });
  expect(await send()).toMatchObject({ content: [text("all done")], stop_reason: "end_turn" });
  expect(server.requests).toMatchObject([{ index: 0, status: 200, finished: true, endedAt: expect.any(Number) }]);
});

test("streamed, paced and whole replies hold the same blocks", async () => {
  const reply = { thinking: "hm", text: "a😀".repeat(40), calls: [{ ...call("Read", { path: "a" }), id: "one" }] };
  const { server, client, send } = await start({ script: ({ index }) => ({ ...reply, streamMs: index * 10 }) });
  const streamed = await send();
  expect(streamed.stop_reason).toBe("tool_use");
  expect(streamed.content).toMatchObject([{ type: "thinking" }, text(reply.text), { input: { path: "a" } }]);
  expect((await send()).content).toEqual(streamed.content);
  expect((await client.messages.create(params())).content).toEqual(streamed.content);
  expect(server.totals().usage.output_tokens).toBe(3 * streamed.usage.output_tokens);
});

test("deltas have the chosen size and never split a character", async () => {
  const { client } = await start({ script: () => "ab😀cdef", deltaChars: 3 });
  const deltas: string[] = [];
  await client.messages
    .stream(params())
    .on("text", (delta) => deltas.push(delta))
    .done();
  expect(deltas).toEqual(["ab😀", "cde", "f"]);
});

test("a stream reports one output token at its start and the total at its end", async () => {
  const { client } = await start({ script: () => ({ text: "x", outputTokens: 500 }) });
  const reported: number[] = [];
  for await (const event of await client.messages.create({ ...params(), stream: true })) {
    if (event.type === "message_start") reported.push(event.message.usage.output_tokens);
    if (event.type === "message_delta") reported.push(event.usage.output_tokens);
  }
  expect(reported).toEqual([1, 500]);
});

test("billed output is capped at max_tokens", async () => {
  const { send } = await start({ script: () => ({ text: "x", outputTokens: 1e9 }) });
  expect(await send()).toMatchObject({ stop_reason: "end_turn", usage: { output_tokens: 1000 } });
});

test("text over max_tokens is cut, and what follows it is lost", async () => {
  const { send } = await start({ script: () => ({ text: tokens(50), calls: [call("Read")] }) });
  expect(await send({ max_tokens: 10 })).toMatchObject({
    content: [text(tokens(10))],
    stop_reason: "max_tokens",
    usage: { output_tokens: 10 },
  });
});

test("a call over max_tokens is cut within its JSON", async () => {
  const { client } = await start({ script: () => ({ calls: [call("Edit", { content: tokens(50) })] }) });
  let json = "";
  const stream = client.messages.stream(params({ max_tokens: 5 })).on("inputJson", (delta) => (json += delta));
  expect((await stream.finalMessage()).stop_reason).toBe("max_tokens");
  expect(json).toBe('{"content":"xxxx');
});

test("rawInput is streamed as it is", async () => {
  const { client } = await start({ script: () => ({ calls: [{ name: "Read", rawInput: "{broken" }] }) });
  const events = await (await client.messages.create({ ...params(), stream: true }).asResponse()).text();
  expect(events).toContain('"partial_json":"{broken"');
});

test("a reply may be empty, with its own stop reason, details and headers", async () => {
  const stopDetails = { type: "refusal", category: "cyber", explanation: null };
  const { client } = await start({
    script: () => ({ blocks: [], stopReason: "refusal", stopDetails, headers: { "x-note": "hi" } }),
  });
  const { data: stream, response } = await client.messages.stream(params()).withResponse();
  expect(await stream.finalMessage()).toMatchObject({ content: [], stop_reason: "refusal", stop_details: stopDetails });
  expect(response.headers.get("x-note")).toBe("hi");
});

test("the script sees a summary of the request", async () => {
  const { server, send } = await start();
  await send({
    system: [text("one"), text("two")],
    tools: [tool("Read")],
    messages: [
      user([text("brief about <item>tags</item>"), text("Yours: <item>a.ts</item>")]),
      assistant([text("reading"), toolUse("a"), toolUse("b")]),
      user([toolResult("a"), toolResult("b", { is_error: true, content: [text("gone")] })]),
      user("mail"),
    ],
  });
  expect(server.requests[0]).toMatchObject({
    system: "one\ntwo",
    toolNames: ["Read"],
    prompt: "brief about <item>tags</item>",
    item: "a.ts",
    turn: 1,
    results: [
      { id: "a", name: "Read", input: { path: "a" }, text: "result a", isError: false },
      { id: "b", text: "gone", isError: true },
    ],
    lastText: "mail",
    maxTokens: 1000,
  });
  expect(server.requests[0]?.text).toContain("reading\nresult a\ngone\nmail");
});

test("counting tokens agrees with billing, and an image counts 1,600", async () => {
  const { client, send } = await start();
  const { model, messages } = params({ messages: [user([text(tokens(25)), image()])] });
  expect(await client.messages.countTokens({ model, messages })).toEqual({ input_tokens: 1625 });
  expect((await send({ messages })).usage.input_tokens).toBe(1625);
});

test("a scripted error is not listed as invalid, and the script can be replaced", async () => {
  const error = { status: 429, code: "enforced_spend_limit_reached", headers: { "retry-after": "7" } };
  const { server, send } = await start({ script: () => ({ error }) });
  const thrown = await send().catch((reason) => reason);
  expect(thrown).toMatchObject({ status: 429, type: "rate_limit_error", errorCode: error.code });
  expect(thrown.headers.get("retry-after")).toBe("7");
  server.script = () => ({ error: { status: 400, message: "Your credit balance is too low" } });
  await expect(send()).rejects.toThrow("credit balance");
  expect(server.invalid).toEqual([]);
  expect(server.totals()).toMatchObject({ requests: 2, costUsd: 0 });
});

test("a script that throws, or returns nonsense, is loud", async () => {
  const { server, send } = await start({ script: () => Promise.reject(new Error("oops")) });
  await expect(send()).rejects.toMatchObject({ status: 400 });
  server.script = () => ({ txet: "typo" }) as ScriptedReply;
  await expect(send()).rejects.toMatchObject({ status: 400 });
  expect(server.invalid).toEqual([expect.stringMatching(/script threw.*oops/), expect.stringContaining("txet")]);
});
