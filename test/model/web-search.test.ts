import { expect, onTestFinished, test, vi } from "vitest";
import { ReplyAssembler } from "../../src/model/messages/stream.js";
import { assumedInfo } from "../../src/model/catalog.js";
import type { WebSearch } from "../../src/model/client.js";
import { clientFor } from "../../src/model/providers.js";
import { type ScriptedMessage, startScriptedServer } from "../../src/testing/index.js";
import { text } from "../../src/transcript/content.js";
import { makeEntry } from "../../src/transcript/entry.js";

const A = { url: "https://a.example/1", title: "A" };
const B = { url: "https://docs.b.example/2", title: "B" };

async function scene(reply: ScriptedMessage) {
  const server = await startScriptedServer({ script: () => reply });
  onTestFinished(() => server.close());
  const connection = {
    provider: "anthropic",
    apiKey: server.apiKey,
    baseURL: server.url,
    proxyURL: undefined,
  } as const;
  const provider = await clientFor(connection);
  const request = {
    model: assumedInfo("claude-haiku-5-5"),
    system: "Search.",
    tools: [],
    entries: [makeEntry(0, "prompt", [text("bees")])],
    maxTokens: 1000,
    effort: undefined,
    conversational: false,
  };
  const watcher = { signal: new AbortController().signal, stallMs: 50_000, onStart() {}, onDelta: undefined };
  return { server, send: (webSearch?: WebSearch) => provider.send({ ...request, webSearch }, watcher) };
}

test("a search is offered as a direct call, and gives its sources, its count and one text", async () => {
  const { server, send } = await scene({
    searches: [
      { query: "bees", results: [A, B] },
      { query: "more", results: [B] },
    ],
    blocks: ["Bees", " ", "dance", "."].map((piece) => ({ type: "text", text: piece })),
  });
  expect(await send({ maxUses: 3, allowedDomains: ["b.example"], blockedDomains: [] })).toMatchObject({
    content: [text("Bees dance.")],
    stopReason: "end_turn",
    search: { count: 2, sources: [B], errors: [] },
  });
  expect(server.requests[0]?.body.tools).toEqual([
    {
      type: "web_search_20260318",
      name: "web_search",
      allowed_callers: ["direct"],
      max_uses: 3,
      allowed_domains: ["b.example"],
    },
  ]);
  expect(server.totals().costUsd).toBeCloseTo(0.02, 4);
});

test("a search that fails, or is one too many, gives its code and is not billed", async () => {
  const { send } = await scene({
    searches: [
      { query: "1", error: "unavailable" },
      { query: "2", results: [A, B] },
      { query: "3", results: [B] },
    ],
  });
  expect(await send({ maxUses: 2, blockedDomains: ["b.example"] })).toMatchObject({
    content: [],
    search: { count: 1, sources: [A], errors: ["unavailable", "max_uses_exceeded"] },
  });
});

test("the next request with the same prompt is not offered the search", async () => {
  const { server, send } = await scene({ searches: [{ query: "bees" }] });
  await send({ maxUses: 1 });
  expect(await send()).toHaveProperty("fault", "invalid");
  expect(server.invalid).toEqual([expect.stringContaining("does not offer that tool")]);
});

test("citations are passed over, and searches are counted where a gateway gives no count", () => {
  const assembler = new ReplyAssembler({ onDelta: undefined }, vi.fn());
  const start = (index: number, content_block: object) => ({ type: "content_block_start", index, content_block });
  for (const event of [
    start(0, text("Looking.")),
    start(1, { type: "web_search_tool_result", content: [A] }),
    start(2, text("Found.")),
    { type: "content_block_delta", index: 2, delta: { type: "citations_delta", citation: A } },
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
    { type: "message_stop" },
  ]) {
    assembler.feed(`data: ${JSON.stringify(event)}\n\n`);
  }
  expect(assembler.finish()).toMatchObject({ content: [text("Looking.\n\nFound.")], search: { count: 1 } });
});
