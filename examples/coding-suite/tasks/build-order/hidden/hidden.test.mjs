import assert from "node:assert/strict";
import { test } from "node:test";
import { buildOrder } from "./order.mjs";

await test("takes a diamond for no cycle", () => {
  assert.deepEqual(buildOrder({ a: ["b", "c"], b: ["d"], c: ["d"], d: [] }), ["d", "b", "c", "a"]);
});

await test("names only the packages on a cycle", () => {
  assert.throws(() => buildOrder({ app: ["a"], a: ["ok", "b"], b: ["a"], ok: [] }), { message: "Cycle: a -> b -> a" });
  assert.throws(() => buildOrder({ a: ["a"] }), { message: "Cycle: a -> a" });
});

await test("names an unknown package", () => {
  assert.throws(() => buildOrder({ a: ["b"], b: ["x"] }), { message: "b needs x, which is unknown" });
});
