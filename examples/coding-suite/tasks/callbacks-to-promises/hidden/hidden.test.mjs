import assert from "node:assert/strict";
import { test } from "node:test";
import { listOrders } from "./orders.mjs";
import { findRate } from "./rates.mjs";
import { statement } from "./statement.mjs";
import { findUser } from "./users.mjs";

function storeThatFailsOn(broken) {
  return {
    values: {
      "user/1": { name: "Ada", currency: "EUR" },
      "orders/1": [{ total: 5 }, { total: 9, cancelled: true }],
      "rate/EUR": 2,
    },
    get(key, callback) {
      const value = this.values[key];
      setImmediate(() => (key === broken ? callback(new Error("down")) : callback(null, value)));
    },
  };
}
const store = storeThatFailsOn("nothing");

await test("resolves to what the callbacks were given", async () => {
  assert.equal((await findUser(store, 1)).name, "Ada");
  assert.deepEqual(await listOrders(store, 2), []);
  assert.equal(await findRate(store, "XXX"), 1);
  assert.equal(await statement(store, 1), "Ada: 10");
});

await test("rejects with the same errors", async () => {
  await assert.rejects(statement(store, 2), { message: "No user 2" });
  await assert.rejects(statement(storeThatFailsOn("orders/1"), 1), { message: "down" });
});

await test("still does without a rate", async () =>
  assert.equal(await statement(storeThatFailsOn("rate/EUR"), 1), "Ada: 5"));
