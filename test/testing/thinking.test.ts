import type Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import { expect, test } from "vitest";
import { call, type ScriptedBlock } from "../../src/testing/index.js";
import { answer, assistant, CACHED, type Harness, params, start, text, tool, user } from "./harness.js";

const STALE = "bound to a different conversation";
const SETUP = { system: "be brief", tools: [tool("Read")], thinking: { type: "adaptive", display: "summarized" } };
const MIXED: ScriptedBlock[] = [
  { type: "thinking", thinking: "first" },
  { type: "redacted_thinking" },
  { type: "text", text: "reading" },
  { type: "thinking", thinking: "second" },
  { type: "tool_use", ...call("Read", { path: "a" }) },
];

async function converse({ send }: Harness, rounds: number): Promise<Anthropic.MessageParam[]> {
  const messages = [user("go")];
  for (let round = 0; round < rounds; round++) {
    const reply = await send({ ...SETUP, messages });
    messages.push(assistant(reply.content), answer(reply));
  }
  return messages;
}

async function history(): Promise<Harness & { messages: Anthropic.MessageParam[] }> {
  const harness = await start({ script: () => ({ blocks: MIXED }) });
  return { ...harness, messages: await converse(harness, 2) };
}

const blocksOf = (message: Anthropic.MessageParam | undefined) => message?.content as Anthropic.ContentBlock[];

test("thinking is signed, and shown only when a summary is asked for", async () => {
  const { send } = await start({ script: () => ({ thinking: "secret", text: "ok" }) });
  const hidden = await send();
  expect(hidden.content[0]).toEqual({ type: "thinking", thinking: "", signature: expect.stringMatching(/.{20}/) });
  await send({ messages: [user("hello"), assistant(hidden.content), user("more")] });
  expect((await send(SETUP)).content[0]).toMatchObject({ thinking: "secret" });
});

test("a signature holds on another server", async () => {
  const { messages } = await history();
  await expect((await start()).send({ ...SETUP, messages })).resolves.toBeDefined();
});

test("cache markers and the form of string content are not signed", async () => {
  const { send, messages } = await history();
  const request = {
    system: [text("be brief", CACHED)],
    tools: [tool("Read", CACHED)],
    messages: messages.with(0, user([text("go", CACHED)])),
  };
  await expect(send(request)).resolves.toBeDefined();
});

test.each([
  ["system prompt", { system: "be long" }],
  ["tool list", { tools: [tool("Read"), tool("Write")] }],
])("a changed %s breaks the signatures", async (_name, change) => {
  const { send, messages } = await history();
  await expect(send({ ...SETUP, ...change, messages })).rejects.toThrow(STALE);
});

test.each<[string, (blocks: Anthropic.ContentBlock[]) => unknown[]]>([
  ["editing its text", (blocks) => [{ ...blocks[0], thinking: "other" }, ...blocks.slice(1)]],
  ["editing redacted data", (blocks) => [blocks[0], { ...blocks[1], data: "other" }, ...blocks.slice(2)]],
  ["omitting a block between others", (blocks) => blocks.toSpliced(1, 1)],
  ["omitting a turn's last block", (blocks) => blocks.toSpliced(3, 1)],
  ["moving a block past text", (blocks) => [0, 1, 3, 2, 4].map((index) => blocks[index])],
])("thinking is broken by %s", async (_name, change) => {
  const { send, messages } = await history();
  const changed = messages.with(1, assistant(change(blocksOf(messages[1]))));
  await expect(send({ ...SETUP, messages: changed })).rejects.toThrow(STALE);
});

test("with all thinking stripped, history may change and go on", async () => {
  const { send, messages } = await history();
  const stripped = messages.with(0, user("a summary")).map((message) => {
    return message.role === "user"
      ? message
      : assistant(blocksOf(message).filter(({ type }) => !/thinking/.test(type)));
  });
  const reply = await send({ messages: stripped });
  await expect(send({ messages: [...stripped, assistant(reply.content), answer(reply)] })).resolves.toBeDefined();
});

test("stale thinking passes when the request asks, with the beta header, to drop it", async () => {
  const { client, messages } = await history();
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const request = params({ thinking, messages });
  await expect(client.messages.create(request)).rejects.toThrow("block_binding");
  const headers = { "anthropic-beta": "thinking-binding-controls-2026-08-01" };
  await expect(client.messages.create(request, { headers })).resolves.toBeDefined();
});

test("any faithful history is accepted, and one change to an earlier message breaks a later signature", async () => {
  const words = fc.string({ unit: "grapheme", maxLength: 30 }).map((value) => `w${value}`);
  const thought = fc.oneof(
    words.map((thinking): ScriptedBlock => ({ type: "thinking", thinking })),
    fc.constant<ScriptedBlock>({ type: "redacted_thinking" }),
  );
  const block = fc.oneof(
    thought,
    words.map((value): ScriptedBlock => ({ type: "text", text: value })),
    words.map((path): ScriptedBlock => ({ type: "tool_use", ...call("Read", { path }) })),
  );
  const replies = fc.array(fc.array(block, { minLength: 1, maxLength: 4 }), { maxLength: 3 });
  const harness = await start();

  await fc.assert(
    fc.asyncProperty(replies, thought, fc.nat(), fc.nat(), async (earlier, lastThought, messagePick, blockPick) => {
      const script = [...earlier, [lastThought, { type: "text", text: "done" } as const]];
      harness.server.script = ({ turn }) => ({ blocks: script[turn] ?? [] });
      const messages = await converse(harness, script.length);
      await harness.send({ ...SETUP, messages });

      const index = messagePick % (messages.length - 2);
      const changed = messages.map((message, at) => (at === index ? mutate(message, blockPick) : message));
      await expect(harness.send({ ...SETUP, messages: changed })).rejects.toThrow(STALE);
    }),
    { numRuns: 40, seed: 7 },
  );
});

/** Changes one block, leaving the message valid in every other way. */
function mutate({ role, content }: Anthropic.MessageParam, pick: number): object {
  if (typeof content === "string") return { role, content: `${content}!` };
  const changes: Record<string, object> = {
    text: { text: "changed" },
    thinking: { thinking: "changed" },
    redacted_thinking: { data: "changed" },
    tool_use: { input: { path: "changed" } },
    tool_result: { content: "changed" },
  };
  const target = content[pick % content.length];
  return { role, content: content.map((block) => (block === target ? { ...block, ...changes[block.type] } : block)) };
}
