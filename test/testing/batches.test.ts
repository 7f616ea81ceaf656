import { expect, test } from "vitest";
import { latch, until } from "../support/scene.js";
import { params, start, text, user } from "./harness.js";

const request = (custom_id: string, fields?: object) => ({ custom_id, params: params(fields) });

async function resultsOf({ client, server }: Awaited<ReturnType<typeof start>>, id: string) {
  await until(() => server.batches.find((batch) => batch.id === id)?.status === "ended");
  const results: Record<string, any> = {};
  for await (const { custom_id, result } of await client.messages.batches.results(id)) results[custom_id] = result;
  return results;
}

test("the SDK gets a batch's results, which are checked as direct requests are and cost half", async () => {
  const harness = await start({ batches: { drops: (_batch, index) => (index === 2 ? "expired" : undefined) } });
  const { client, server, send } = harness;
  await send();
  const requests = [request("good"), request("bad", { stream: true }), request("late")];
  const { id } = await client.messages.batches.create({ requests });
  expect(await resultsOf(harness, id)).toMatchObject({
    good: { type: "succeeded", message: { content: [{ text: "ok" }], usage: { service_tier: "batch" } } },
    bad: { type: "errored", error: { error: { type: "invalid_request_error" } } },
    late: { type: "expired" },
  });
  const { request_counts } = await client.messages.batches.retrieve(id);
  expect(request_counts).toEqual({ processing: 0, succeeded: 1, errored: 1, canceled: 0, expired: 1 });
  expect(server.totals().costUsd).toBeCloseTo(server.requests[0].costUsd * 1.5, 12);
  for (const ids of [[], ["a", "a"], ["no spaces"]])
    await expect(client.messages.batches.create({ requests: ids.map((each) => request(each)) })).rejects.toThrow("400");
});

test("batches are listed newest first, a page at a time, and one that is cancelled while held is not billed", async () => {
  const harness = await start({ batches: { hold: () => latch().opened } });
  const { batches } = harness.client.messages;
  for (const id of ["a", "b", "c"]) await batches.create({ requests: [request(id)] });
  const listed = [];
  for await (const { id } of batches.list({ limit: 2 })) listed.push(id);
  expect(listed).toEqual(["msgbatch_2", "msgbatch_1", "msgbatch_0"]);
  expect((await batches.cancel("msgbatch_1")).cancel_initiated_at).not.toBeNull();
  expect(await resultsOf(harness, "msgbatch_1")).toEqual({ b: { type: "canceled" } });
  expect(harness.server.totals().costUsd).toBe(0);
});

test("only the given share of a batch's requests reads the cache", async () => {
  const harness = await start({ batches: { cacheHitRate: 0.5 } });
  const messages = [user([text("word ".repeat(1000), { cache_control: { type: "ephemeral" } })])];
  const requests = Array.from({ length: 200 }, (_, index) => request(`r${index}`, { messages }));
  const results = await resultsOf(harness, (await harness.client.messages.batches.create({ requests })).id);
  const hits = Object.values(results).filter(({ message }) => message.usage.cache_read_input_tokens > 0).length;
  expect(hits).toBeGreaterThan(80);
  expect(hits).toBeLessThan(120);
});
