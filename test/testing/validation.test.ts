import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { assistant, CACHED, image, params, start, text, tokens, tool, toolResult, toolUse, user } from "./harness.js";

const system = (content: string) => ({ role: "system", content });
const says = (...blocks: object[]) => ({ messages: [user(blocks)] });
const answers = (...blocks: object[]) => ({ messages: [user("go"), assistant([toolUse("a")]), user(blocks)] });
const replied = (...blocks: object[]) => ({ messages: [user("go"), assistant(blocks), user("more")] });
const times = (count: number, block: object): object[] => Array.from({ length: count }, () => block);
const HAIKU = { model: "claude-haiku-4-5" };
const WAIT = { tools: [{ type: "wait_20261101", name: "wait" }] };

test.each<[string, object, string]>([
  ["an unknown field", { colour: "red" }, "colour: Extra inputs"],
  ["temperature", { temperature: 0 }, "temperature: Extra inputs"],
  ["top_p", { top_p: 1 }, "top_p: Extra inputs"],
  ["top_k", { top_k: 1 }, "top_k: Extra inputs"],
  ["an unknown field in a message", { messages: [{ ...user("a"), id: 1 }] }, "messages.0.id: Extra"],
  ["an unknown field in a block", says(text("a", { id: 1 })), "messages.0.content.0.id: Extra"],
  ["an unknown field in a result", answers(toolResult("a", { content: [text("a", { id: 1 })] })), "content.0.id"],
  ["an unknown field in a tool", { tools: [tool("a", { run: 1 })] }, "tools.0.run: Extra"],
  ["an unknown block", says({ type: "video" }), "messages.0.content.0.type"],
  ["no max_tokens", { max_tokens: undefined }, "max_tokens"],
  ["no messages", { messages: [] }, "at least one message"],
  ["an empty string as content", { messages: [user("")] }, "non-empty content"],
  ["an empty list as content", replied(), "messages.1: all messages must have non-empty content"],
  ["an empty text block", says(text("")), "non-whitespace"],
  ["blank content", { messages: [user(" \n")] }, "non-whitespace"],
  ["a blank system block", { system: [text(" ")] }, "system.0.text"],
  ["a blank system string", { system: " " }, "non-whitespace"],
  ["a lone surrogate", says(text("\ud83d")), "no low surrogate"],
  ["a lone surrogate in a key", replied({ ...toolUse("a"), input: { "\ud83d": 1 } }), "no low surrogate"],
  ["a first message from the assistant", { messages: [assistant("a"), user("b")] }, "first message"],
  ["a first message from the system", { messages: [system("a"), user("b")] }, "first message"],
  ["prefill", { messages: [user("a"), assistant("b")] }, "prefill"],
  ["a system message between user turns", { messages: [user("a"), system("b"), user("c")] }, "system message"],
  ["a system message after a reply", { messages: [user("a"), assistant("b"), system("c")] }, "system message"],
  ["a system message on an older model", { ...HAIKU, messages: [user("a"), system("b")] }, "not supported"],
  ["an unanswered call", answers(text("hi")), "without `tool_result`"],
  ["text before a result", answers(text("hi"), toolResult("a")), "without `tool_result`"],
  ["an orphan result", says(toolResult("a")), "unexpected `tool_use_id`"],
  ["two results for a call", answers(toolResult("a"), toolResult("a")), "single result"],
  ["two calls with one id", replied(toolUse("a"), toolUse("a")), "ids must be unique"],
  ["a call whose input is no object", replied({ ...toolUse("a"), input: "x" }), "valid dictionary"],
  ["a call from the user", says(toolUse("a")), "not allowed in user"],
  ["an empty error result", answers(toolResult("a", { is_error: true, content: "" })), "cannot be empty"],
  ["a status without the wait tool", answers(toolResult("a", { status: "running" })), "wait tool"],
  ["a status on an error", { ...WAIT, ...answers(toolResult("a", { status: "failed", is_error: true })) }, "combined"],
  ["a document from the assistant", replied({ type: "document", source: {} }), "not allowed in assistant"],
  ["citations on user text", says(text("a", { citations: [{}] })), "citations"],
  ["a tool name with a dot", { tools: [tool("a.b")] }, "tools.0.name"],
  ["two tools with one name", { tools: [tool("a"), tool("a")] }, "must be unique"],
  ["a tool schema that is no object", { tools: [tool("a", { input_schema: { anyOf: [] } })] }, "input_schema.type"],
  ["a forced tool", { tools: [tool("a")], tool_choice: { type: "any" } }, "tool_choice"],
  ["forcing a missing tool", { ...HAIKU, tool_choice: { type: "tool", name: "a" } }, "not in `tools`"],
  ["max_tokens over the limit", { ...HAIKU, max_tokens: 64_001 }, "64001 > 64000"],
  ["max_tokens of 0 in a stream", { max_tokens: 0 }, "at least 1"],
  ["five breakpoints", says(...times(5, text("a", CACHED))), "Found 5"],
  ["four breakpoints and an automatic one", { ...CACHED, ...says(...times(4, text("a", CACHED))) }, "Found 5"],
  [
    "a long lifetime after a short one",
    says(text("a", CACHED), text("b", { cache_control: { type: "ephemeral", ttl: "1h" } })),
    "must not come after",
  ],
  ["disabled thinking", { thinking: { type: "disabled" } }, "not supported"],
  ["a thinking budget", { thinking: { type: "enabled", budget_tokens: 1024 } }, "not supported"],
  ["a budget over max_tokens", { ...HAIKU, thinking: { type: "enabled", budget_tokens: 1024 } }, "greater than"],
  ["adaptive thinking on Haiku 4.5", { ...HAIKU, thinking: { type: "adaptive" } }, "not supported"],
  ["effort on Haiku 4.5", { ...HAIKU, output_config: { effort: "low" } }, "effort"],
  ["too many images", { ...HAIKU, ...says(...times(101, image())) }, "too many images"],
  ["a huge image", says(image(8001)), "8000 pixels"],
  ["a large image among many", says(image(2001), ...times(20, image())), "2000 pixels"],
])("refuses %s", async (_name, fields, message) => {
  const { server, send } = await start();
  await expect(send(fields)).rejects.toMatchObject({ status: 400, type: "invalid_request_error" });
  expect(server.invalid).toEqual([expect.stringContaining(message)]);
  expect(server.requests).toMatchObject([{ status: 400, finished: false, costUsd: 0 }]);
});

test.each<[string, object]>([
  [
    "a round split over adjacent messages",
    {
      messages: [
        user("go"),
        assistant([toolUse("a")]),
        assistant([toolUse("b")]),
        user([toolResult("a")]),
        user([toolResult("b"), text("mail")]),
      ],
    },
  ],
  [
    "a call id used again later",
    { messages: [...answers(toolResult("a")).messages, ...answers(toolResult("a")).messages] },
  ],
  ["an empty result", answers(toolResult("a", { content: "" }))],
  ["a system message after a user turn", { messages: [user("a"), system("b")] }],
  ["a server tool", { tools: [{ type: "web_search_20260318", name: "web_search", max_uses: 1 }] }],
  ["a beta field", { context_management: { edits: [] } }],
  ["thinking and effort", { thinking: { type: "adaptive" }, output_config: { effort: "max" } }],
  ["text that only looks like a surrogate", says(text("\\ud83d 😀"))],
  [
    "a late result of a running call",
    {
      ...WAIT,
      messages: [
        ...answers(toolResult("a", { status: "running" })).messages,
        assistant("waiting"),
        user([toolResult("a", { status: "completed" })]),
      ],
    },
  ],
])("accepts %s", async (_name, fields) => {
  const { send } = await start();
  expect((await send(fields)).stop_reason).toBe("end_turn");
});

describe("an effort of a message's own", () => {
  const BETA = "mid-conversation-output-config-2026-07-01";
  const low = { output_config: { effort: "low" } };

  async function sendWith(beta: string, message: object): Promise<unknown> {
    const { client } = await start();
    return client.messages.create(params({ messages: [user("a"), message] }), { headers: { "anthropic-beta": beta } });
  }

  test.each<[string, string, object]>([
    ["with no content", BETA, { role: "system", content: [], ...low }],
    ["under Claude Code's beta", "per-turn-control-2026-07-01", { ...system("b"), ...low }],
  ])("is accepted %s", async (_name, beta, message) => {
    await expect(sendWith(beta, message)).resolves.toMatchObject({ stop_reason: "end_turn" });
  });

  test.each<[string, string, object, string]>([
    ["without its beta", "another-beta", { ...system("b"), ...low }, "messages.1.output_config: Extra"],
    ["from the user", BETA, { ...user("b"), ...low }, "messages.1.output_config: Extra"],
    ["at an unknown level", BETA, { ...system("b"), output_config: { effort: "most" } }, "output_config.effort"],
    ["with a format", BETA, { ...system("b"), output_config: { format: {} } }, "output_config.format: Extra"],
    ["with neither level nor content", BETA, { role: "system", content: [], output_config: {} }, "non-empty content"],
  ])("is refused %s", async (_name, beta, message, problem) => {
    await expect(sendWith(beta, message)).rejects.toThrow(problem);
  });
});

test("only a paused reply may come back as the last message", async () => {
  const { send } = await start({
    script: ({ turn }) => ({ thinking: "hm", text: `part ${turn}`, stopReason: turn < 2 ? "pause_turn" : "end_turn" }),
  });
  const messages = [user("go")];
  for (let round = 0; round < 3; round++) messages.push(assistant((await send({ messages })).content));
  await expect(send({ messages })).rejects.toThrow("prefill");
  await expect(send({ messages: [...messages, user("thanks")] })).resolves.toBeDefined();
});

test("a prompt over the window is listed apart", async () => {
  const { server, send } = await start({ contextWindow: 100 });
  await send({ messages: [user(tokens(100))] });
  await expect(send({ messages: [user(tokens(101))] })).rejects.toMatchObject({ status: 400 });
  expect(server.tooLong).toEqual(["prompt is too long: 101 tokens > 100 maximum"]);
  expect(server.invalid).toEqual([]);
});

test("a body over 32 MB gets a 413", async () => {
  const { send } = await start();
  await expect(send({ messages: [user("x".repeat(33 << 20))] })).rejects.toMatchObject({ status: 413 });
});

test("a body that is not JSON gets a 400", async () => {
  const { server, client } = await start();
  const request = client.post("/v1/messages", { body: "{", headers: { "content-type": "application/json" } });
  await expect(request).rejects.toMatchObject({ status: 400 });
  expect(server.invalid).toEqual([expect.stringContaining("not valid JSON")]);
});

test("an unknown model gets a 404", async () => {
  const { send } = await start();
  const expected = { status: 404, type: "not_found_error", apiMessage: "model: nope" };
  await expect(send({ model: "nope" })).rejects.toMatchObject(expected);
});

test("the key is checked, in either header", async () => {
  const { server } = await start();
  const stranger = new Anthropic({ apiKey: "another-dummy-key", baseURL: server.url, maxRetries: 0 });
  await expect(stranger.messages.create(params())).rejects.toMatchObject({ status: 401 });
  await expect(stranger.models.list()).rejects.toMatchObject({ status: 401 });
  expect(server.requests).toMatchObject([{ status: 401, prompt: "hello" }]);
  expect((await fetch(`${server.url}/v1/models`, { headers: { "x-api-key": server.apiKey } })).status).toBe(200);
});
