import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { mapAsync } from "./map.mjs";

async function start(options) {
  const calls = [];
  const work = () => new Promise((resolve, reject) => calls.push({ resolve, reject }));
  const done = mapAsync([0, 1, 2], work, options).catch((error) => error.message);
  await settle();
  return { calls, done };
}

await test("starts a call as soon as a place is free, and keeps the order", async () => {
  const { calls, done } = await start({ limit: 2 });
  assert.equal(calls.length, 2);
  calls[1].resolve("b");
  await settle();
  calls[2].resolve("c");
  calls[0].resolve("a");
  assert.deepEqual(await done, ["a", "b", "c"]);
});

await test("starts nothing after a failure", async () => {
  const { calls, done } = await start({ limit: 2 });
  calls[0].reject(new Error("broken"));
  await settle();
  calls[1].resolve("b");
  await settle();
  assert.equal(calls.length, 2);
  assert.equal(await done, "broken");
});

await test("has no limit by default", async () => assert.equal((await start()).calls.length, 3));
await test("takes no items", async () => assert.deepEqual(await mapAsync([], String, { limit: 2 }), []));
