import assert from "node:assert/strict";
import { test } from "node:test";
import { addMonths, renewals } from "./billing.mjs";

await test("stops at the end of a short month", () => {
  assert.equal(addMonths("2023-01-31", 1), "2023-02-28");
  assert.equal(addMonths("2024-01-31", 1), "2024-02-29");
  assert.equal(addMonths("2024-03-31", -4), "2023-11-30");
  assert.equal(addMonths("2023-12-15", 1), "2024-01-15");
});

await test("returns to the starting day", () => {
  assert.deepEqual(renewals("2023-01-31", 3), ["2023-02-28", "2023-03-31", "2023-04-30"]);
});
