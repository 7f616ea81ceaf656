import assert from "node:assert/strict";
import { test } from "node:test";
import { mergeRanges } from "./ranges.mjs";

const merged = (json) => JSON.stringify(mergeRanges(JSON.parse(json)));

await test("orders by number", () => assert.equal(merged("[[10,12],[2,3],[-5,-4]]"), "[[-5,-4],[2,3],[10,12]]"));
await test("merges ranges that touch", () => assert.equal(merged("[[1,2],[2,3]]"), "[[1,3]]"));
await test("swallows a range inside another", () => assert.equal(merged("[[1,9],[2,3]]"), "[[1,9]]"));
await test("takes no ranges", () => assert.equal(merged("[]"), "[]"));

await test("leaves its input alone", () => {
  const ranges = JSON.parse("[[2,5],[1,3]]");
  mergeRanges(ranges);
  assert.equal(JSON.stringify(ranges), "[[2,5],[1,3]]");
});
