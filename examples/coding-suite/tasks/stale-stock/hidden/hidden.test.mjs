import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { createStock } from "./stock.mjs";

function setUp() {
  const database = {
    count: 1,
    reads: 0,
    isDown: false,
    async read() {
      database.reads++;
      if (database.isDown) throw new Error("down");
      return database.count;
    },
    async write(_sku, count) {
      await settle();
      database.count = count;
    },
  };
  return { database, stock: createStock(database) };
}

await test("shows an update, however its code was typed", async () => {
  const { stock } = setUp();
  await stock.count("AB");
  await stock.update(" ab", 2);
  assert.equal(await stock.count("AB"), 2);
});

await test("shows an update during which the count was read", async () => {
  const { stock } = setUp();
  await Promise.all([stock.update("AB", 2), stock.count("AB")]);
  assert.equal(await stock.count("AB"), 2);
});

await test("recovers from an outage", async () => {
  const { database, stock } = setUp();
  database.isDown = true;
  await assert.rejects(stock.count("AB"));
  database.isDown = false;
  assert.equal(await stock.count("AB"), 1);
});

await test("still reads once", async () => {
  const { database, stock } = setUp();
  await Promise.all([stock.count("AB"), stock.count("ab")]);
  await stock.count("AB");
  assert.equal(database.reads, 1);
});
