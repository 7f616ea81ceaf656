import assert from "node:assert/strict";
import { test } from "node:test";
import { LruCache } from "./cache.mjs";

function full() {
  const cache = new LruCache(2);
  cache.set("a", 0);
  cache.set("b", 2);
  return cache;
}

await test("reading a falsy value counts as a use", () => {
  const cache = full();
  cache.get("a");
  cache.set("c", 3);
  assert.deepEqual([cache.get("a"), cache.get("b"), cache.size], [0, undefined, 2]);
});

await test("overwriting drops nothing", () => {
  const cache = full();
  cache.set("b", 5);
  assert.deepEqual([cache.get("a"), cache.get("b")], [0, 5]);
});

await test("overwriting counts as a use", () => {
  const cache = full();
  cache.set("a", 5);
  cache.set("c", 3);
  assert.deepEqual([cache.get("a"), cache.get("b")], [5, undefined]);
});
