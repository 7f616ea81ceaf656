import type Anthropic from "@anthropic-ai/sdk";
import { expect, test, vi } from "vitest";
import { assistant, CACHED, params, start, text, tokens, toolResult, toolUse, user } from "./harness.js";

const BRIEF = tokens(1000);
const briefed = (item: string, marker: object = CACHED) => ({
  messages: [user([text(BRIEF, marker), text(tokens(10, item))])],
});
const HOURLY = { cache_control: { type: "ephemeral", ttl: "1h" } };

async function split(reply: Promise<Anthropic.Message>): Promise<object> {
  const { usage } = await reply;
  return { read: usage.cache_read_input_tokens, written: usage.cache_creation_input_tokens, plain: usage.input_tokens };
}

test("siblings share a prefix up to its breakpoint", async () => {
  const { send } = await start();
  expect(await split(send(briefed("a")))).toEqual({ read: 0, written: 1000, plain: 10 });
  expect(await split(send(briefed("b")))).toEqual({ read: 1000, written: 0, plain: 10 });
});

test("entries exist only at breakpoints", async () => {
  const { send } = await start();
  await send({ ...briefed("a", {}), ...CACHED });
  expect(await split(send({ ...briefed("b", {}), ...CACHED }))).toEqual({ read: 0, written: 1010, plain: 0 });
  expect(await split(send(briefed("b", {})))).toEqual({ read: 0, written: 0, plain: 1010 });
});

test.each([
  [19, 1000],
  [20, 0],
])("a breakpoint %i blocks after an entry reads %i tokens", async (distance, read) => {
  const { send } = await start();
  await send({ messages: [user(BRIEF)], ...CACHED });
  const blocks = Array.from({ length: distance }, () => text("more"));
  expect(await split(send({ messages: [user(BRIEF), user(blocks)], ...CACHED }))).toMatchObject({ read });
});

test("a run of calls or of results is one position", async () => {
  const { send } = await start();
  await send({ messages: [user(BRIEF)], ...CACHED });
  const ids = Array.from({ length: 30 }, (_, index) => `id${index}`);
  const messages = [user(BRIEF), assistant(ids.map(toolUse)), user(ids.map((id) => toolResult(id)))];
  expect(await split(send({ messages, ...CACHED }))).toMatchObject({ read: 1000, plain: 0 });
});

test("a prefix under the model's minimum is not cached", async () => {
  const { send } = await start();
  expect(await split(send({ ...briefed("a"), model: "claude-haiku-4-5" }))).toMatchObject({ written: 0 });
});

test("another model shares nothing, and another effort only what precedes the messages", async () => {
  const { send } = await start();
  const request = { system: [text(tokens(600), CACHED)], ...briefed("a") };
  await send(request);
  expect(await split(send({ ...request, model: "claude-opus-5-6" }))).toMatchObject({ read: 0 });
  expect(await split(send({ ...request, output_config: { effort: "low" } }))).toMatchObject({ read: 600 });
});

test.each([
  [5, CACHED],
  [60, HOURLY],
])("an entry lives %i minutes from its last use", async (minutes, marker) => {
  let now = 0;
  const { send } = await start({ now: () => now });
  const reads = [];
  for (const wait of [0, minutes - 1, minutes - 1, minutes]) {
    now += wait * 60_000;
    reads.push((await send(briefed("a", marker))).usage.cache_read_input_tokens);
  }
  expect(reads).toEqual([0, 1000, 1000, 0]);
});

test("an entry is readable only once the writing response has begun", async () => {
  const { server, send } = await start({ script: ({ index }) => (index === 0 ? { fault: "hang" } : "ok") });
  send(briefed("a")).catch(() => {});
  await vi.waitUntil(() => server.requests.length === 1, 30_000);
  expect(await split(send(briefed("b")))).toMatchObject({ read: 0, written: 1000 });
});

test("a request for no tokens warms the cache", async () => {
  const { client, send } = await start();
  const warming = await client.messages.create(params({ ...briefed("a"), max_tokens: 0 }));
  expect(warming).toMatchObject({ content: [], stop_reason: "max_tokens", usage: { output_tokens: 0 } });
  expect(await split(send(briefed("b")))).toMatchObject({ read: 1000 });
});

test("the ledger prices each kind of token for each model", async () => {
  const { server, send } = await start({ script: () => ({ text: "x", outputTokens: 100 }), extraModels: ["local"] });
  await send(briefed("a"));
  await send(briefed("b"));
  await send({ ...briefed("a", HOURLY), model: "claude-opus-5-6" });
  await send({ model: "claude-haiku-5-5", messages: [user(tokens(100_000))] });
  await send({ model: "claude-haiku-5-5", messages: [user(tokens(200_000))] });
  await send({ model: "local" });
  const microUsd = [2500 + 20 + 1000, 100 + 20 + 1000, 8000 + 40 + 2000, 10_000 + 50, 100_000 + 250, 0];
  expect(server.requests.map(({ costUsd }) => Math.round(costUsd * 1e6))).toEqual(microUsd);
  const totals = server.totals();
  expect(totals.costUsd * 1e6).toBeCloseTo(microUsd.reduce((sum, cost) => sum + cost));
  expect(totals.byModel["claude-sonnet-5-6"]).toMatchObject({
    requests: 2,
    usage: { input_tokens: 20, output_tokens: 200, cache_creation_input_tokens: 1000, cache_read_input_tokens: 1000 },
  });
});
