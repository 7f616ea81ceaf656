import { APIConnectionError } from "@anthropic-ai/sdk";
import { expect, test, vi } from "vitest";
import type { Fault } from "../../src/testing/index.js";
import { type Harness, params, start, tokens } from "./harness.js";

const failing = (fault: Fault, streamMs = 0) => start({ script: () => ({ text: tokens(200), fault, streamMs }) });

/** Reads the raw stream until it holds `wanted`, then hangs up. */
async function readUntil({ client }: Harness, wanted: RegExp): Promise<string> {
  const response = await client.messages.create({ ...params(), stream: true }).asResponse();
  let received = "";
  for await (const chunk of response.body ?? []) {
    received += Buffer.from(chunk).toString();
    if (wanted.test(received)) break;
  }
  return received;
}

test("reset destroys the socket before any header, and bills nothing", async () => {
  const { server, send } = await failing("reset");
  await expect(send()).rejects.toBeInstanceOf(APIConnectionError);
  expect(server.requests).toMatchObject([{ status: undefined, finished: false, costUsd: 0 }]);
});

test("hang sends nothing, until closing the server ends it", async () => {
  const { server, send } = await failing("hang");
  const outcome = send().catch((error) => error);
  await vi.waitUntil(() => server.inFlight === 1, 30_000);
  await server.close();
  expect(await outcome).toBeInstanceOf(APIConnectionError);
  expect(server.requests).toMatchObject([{ status: undefined, endedAt: expect.any(Number) }]);
});

test.each([
  ["stall", /message_start/],
  ["pings", /(event: ping.*){3}/s],
] as const)("%s starts a message and holds its place until the client hangs up", async (fault, wanted) => {
  const harness = await failing(fault);
  const received = await readUntil(harness, wanted);
  expect(received).toMatch(wanted);
  expect(received).not.toContain("content_block");
  await vi.waitUntil(() => harness.server.inFlight === 0, 30_000);
  expect(harness.server.requests).toMatchObject([{ finished: false, usage: { input_tokens: 2, output_tokens: 1 } }]);
});

test.each([0, 20])("drop breaks a stream of %i ms, and bills what was sent", async (streamMs) => {
  const { server, send } = await failing("drop", streamMs);
  await expect(send()).rejects.toBeInstanceOf(APIConnectionError);
  expect(server.requests).toMatchObject([{ status: 200, finished: false }]);
  expect(server.totals().usage).toMatchObject({ input_tokens: 2, output_tokens: 100 });
});

test("close ends the stream cleanly, with no stop reason", async () => {
  const received = await readUntil(await failing("close"), /message_stop/);
  expect(received).toContain("text_delta");
  expect(received).not.toMatch(/message_delta|message_stop/);
});

test("overloaded is an error event within the stream", async () => {
  const { send } = await failing("overloaded");
  await expect(send()).rejects.toMatchObject({ status: undefined, type: "overloaded_error" });
});

test.each(["reset", "drop", "close", "overloaded"] as const)(
  "%s also fails a request without a stream",
  async (fault) => {
    const { server, client } = await failing(fault);
    await expect(client.messages.create(params())).rejects.toThrow();
    expect(server.requests).toMatchObject([{ finished: false }]);
  },
);

test("a client that hangs up stops the billing of a paced reply", async () => {
  const harness = await start({ script: () => tokens(1000), streamMs: 3_600_000 });
  await readUntil(harness, /text_delta/);
  await vi.waitUntil(() => harness.server.inFlight === 0, 30_000);
  expect(harness.server.totals().usage.output_tokens).toBeLessThan(200);
});
