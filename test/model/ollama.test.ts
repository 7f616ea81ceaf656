import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { run } from "brood";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { collect } from "../support/scene.js";

/** Answers as Ollama 0.24 does: only a model that is loaded tells its window, and no prompt is ever refused. */
async function ollama() {
  const state = { canLoad: true, lostReplies: 0, isLoaded: false, chats: [] as unknown[] };
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    if (request.url === "/api/generate") state.isLoaded = state.canLoad && body.model === "smol:latest";
    if (request.url === "/api/show")
      return response.end(JSON.stringify({ parameters: "top_k    20\ntemperature    0.6" }));
    if (request.url === "/v1/chat/completions") {
      state.chats.push(body);
      const content = state.chats.length > state.lostReplies ? "Hello." : "";
      const chunk = { choices: [{ delta: { content }, finish_reason: "stop" }], usage: { completion_tokens: 40 } };
      return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    }
    const models = state.isLoaded ? [{ name: "smol:latest", context_length: 8192 }] : [];
    return response.end(JSON.stringify(request.url === "/api/ps" ? { models } : { data: [{ id: "smol:latest" }] }));
  };
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const options = { model: "openai/smol", baseURL, apiKey: "dummy", home: tempFolder(), cwd: tempFolder() };
  return { state, options };
}

test("Ollama's window is found through the Messages API too", async () => {
  const { options } = await ollama();
  await expect(run({ ...options, model: "smol", prompt: "word ".repeat(8000) }).result).rejects.toThrow("is 8192");
});

test("Ollama's window is asked for, and holds over a larger one in the settings", async () => {
  const { options } = await ollama();
  const { result, of } = await collect(
    run({ ...options, prompt: "Hi", models: { "openai/smol": { window: 32_768 } } }),
  );
  expect([result.result, result.modelUsage["openai/smol"]?.contextWindow]).toEqual(["Hello.", 8192]);
  expect(of("warning")[0]?.message).toContain("OLLAMA_CONTEXT_LENGTH");
});

test("a prompt that Ollama would cut, or might, is not sent", async () => {
  const { options, state } = await ollama();
  await expect(run({ ...options, prompt: "word ".repeat(8000) }).result).rejects.toThrow("raise OLLAMA_CONTEXT_LENGTH");
  expect(await run({ ...options, prompt: "word ".repeat(4000) }).result).toMatchObject({ cause: "context_full" });
  expect(state.chats).toEqual([]);
});

test("a model that Ollama fails to load gets a warning, since its window is not known", async () => {
  const { options, state } = await ollama();
  state.canLoad = false;
  const { of } = await collect(run({ ...options, prompt: "Hi" }));
  expect(of("warning")[0]?.message).toContain("--context-window");
});

test("the model's own temperature is sent, since Ollama would put 1 in its place", async () => {
  const { options, state } = await ollama();
  await run({ ...options, prompt: "Hi" }).result;
  expect(state.chats).toMatchObject([{ temperature: 0.6, top_p: 0.9 }]);
});

test.for([
  [1, "completed"],
  [9, "failed"],
] as const)("a reply that Ollama drops is named, and asked for once more: %i", async ([lostReplies, status]) => {
  const { options, state } = await ollama();
  state.lostReplies = lostReplies;
  const { result, of } = await collect(run({ ...options, prompt: "Hi" }));
  expect(result.status).toBe(status);
  expect(of("warning").filter(({ message }) => message.includes("cannot parse"))).toHaveLength(1);
  expect(JSON.stringify(state.chats[1])).toContain("make it again");
});
