import { expect, test, vi } from "vitest";
import { CACHED, MODEL, params, start, tokens, user } from "./harness.js";

test("a request beyond maxInFlight gets a 429", async () => {
  let release = (_reply: string): void => {};
  const held = new Promise<string>((resolve) => (release = resolve));
  const { server, send } = await start({ script: () => held, maxInFlight: 2 });
  const admitted = Promise.all([send(), send()]);
  await vi.waitUntil(() => server.inFlight === 2, 30_000);
  const error = await send().catch((reason) => reason);
  expect([error.status, error.headers.get("retry-after")]).toEqual([429, "1"]);
  release("ok");
  await admitted;
  await send();
  expect(server.peakInFlight).toBe(2);
});

test("requests are limited for each model, and the bucket refills", async () => {
  let now = 0;
  const { client, send } = await start({ rateLimit: { requestsPerMinute: 2 }, now: () => now });
  const { response } = await client.messages.create(params()).withResponse();
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "anthropic-ratelimit-requests-limit": "2",
    "anthropic-ratelimit-requests-remaining": "1",
    "anthropic-ratelimit-requests-reset": "1970-01-01T00:00:30.000Z",
  });
  await send();
  const error = await send().catch((reason) => reason);
  expect([error.status, error.headers.get("retry-after")]).toEqual([429, "30"]);
  await send({ model: "claude-opus-5-6" });
  now += 30_000;
  await expect(send()).resolves.toBeDefined();
});

test("cache reads do not count against the input limit", async () => {
  const { send } = await start({ rateLimit: { inputTokensPerMinute: 1500 }, now: () => 0 });
  const messages = [user(tokens(1000))];
  for (let round = 0; round < 3; round++) await send({ messages, ...CACHED });
  await expect(send({ messages })).rejects.toMatchObject({ status: 429 });
});

test("output counts as it is sent, and max_tokens does not", async () => {
  const { send } = await start({ script: () => tokens(60), rateLimit: { outputTokensPerMinute: 100 }, now: () => 0 });
  await send();
  await send();
  await expect(send()).rejects.toMatchObject({ status: 429 });
});

test("without keepRequests only the totals are kept", async () => {
  const { server, send } = await start({ keepRequests: false });
  await send();
  expect(server.requests).toEqual([]);
  expect(server.totals()).toMatchObject({ requests: 1, usage: { output_tokens: 1 } });
});

test("models report their limits and capabilities", async () => {
  const { client } = await start({ extraModels: ["vendor/a", "b"] });
  expect(await client.models.retrieve("claude-haiku-4-5")).toMatchObject({
    max_input_tokens: 200_000,
    max_tokens: 64_000,
    capabilities: { effort: { supported: false }, thinking: { types: { adaptive: { supported: false } } } },
  });
  expect((await client.models.retrieve("vendor/a")).id).toBe("vendor/a");
  await expect(client.models.retrieve("nope")).rejects.toMatchObject({ status: 404, type: "not_found_error" });
  const listed: string[] = [];
  for await (const { id } of client.models.list({ limit: 8 })) listed.push(id);
  expect(listed).toEqual(expect.arrayContaining([MODEL, "b"]));
});

test("the advertised window follows the real one unless it is set", async () => {
  const honest = await start({ contextWindow: 500 });
  const boastful = await start({ contextWindow: 500, advertisedWindow: 900 });
  expect((await honest.client.models.retrieve(MODEL)).max_input_tokens).toBe(500);
  expect((await boastful.client.models.retrieve(MODEL)).max_input_tokens).toBe(900);
});

test("without the models route, the server answers like a gateway", async () => {
  const { client } = await start({ modelsRoute: false });
  await expect(client.models.retrieve(MODEL)).rejects.toThrow("404 page not found");
});
