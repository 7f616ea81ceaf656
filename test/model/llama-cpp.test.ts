import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { map, run } from "brood";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { collect, statuses, until } from "../support/scene.js";

/** Answers as llama.cpp's build 9222 does, with two slots. Behind a proxy, its own routes may be out of reach. */
async function llamaCpp(props: object | undefined) {
  const chats = { open: 0, most: 0 };
  /** It drops a connection after a stream, though it said that it would keep it. */
  const streamed = new WeakSet();
  const routes = new Map([
    ["/v1/models", { data: [{ id: "smol.gguf", owned_by: "llamacpp", meta: { n_ctx: 8192, n_ctx_train: 32_768 } }] }],
    ["/props", props],
  ]);
  const server = createServer((request, response) => {
    if (request.method === "GET") {
      const found = routes.get(request.url ?? "");
      const missing = { error: { message: "File Not Found", type: "not_found_error", code: 404 } };
      return void response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? missing));
    }
    if (streamed.has(request.socket)) return void request.socket.destroy();
    streamed.add(request.socket);
    response.setHeader("server", "llama.cpp");
    chats.most = Math.max(chats.most, ++chats.open);
    const chunk = { choices: [{ delta: { content: "Hello." }, finish_reason: "stop" }] };
    void until(() => chats.most >= 2).then(() => {
      chats.open--;
      response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { chats, options: { baseURL, apiKey: "dummy", home: tempFolder(), cwd: tempFolder() } };
}

test.for(["openai/any-name", "any-name"])("the window that llama.cpp lists holds for %s", async (model) => {
  const { options } = await llamaCpp(undefined);
  await expect(run({ ...options, model, prompt: "word ".repeat(8000) }).result).rejects.toThrow(
    /window is 8192\..* --ctx-size/,
  );
});

test("it gets a request for each slot, each on a new connection, and a template that hides the tools is named", async () => {
  const { options, chats } = await llamaCpp({ total_slots: 2, chat_template_caps: { supports_tools: false } });
  const items = ["a", "b", "c", "d", "e", "f"];
  const { result, of } = await collect(map({ ...options, model: "openai/smol", prompt: "Hi", items }));
  expect([statuses(result), chats.most]).toEqual([items.map(() => "completed"), 2]);
  expect(of("retry")).toEqual([]);
  expect(of("warning").map(({ message }) => message)).toContainEqual(expect.stringContaining("--chat-template-file"));
});
