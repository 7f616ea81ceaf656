import assert from "node:assert/strict";
import { test } from "node:test";
import { compareVersions } from "./version.mjs";

await test("orders every pair", () => {
  const prereleases = ["9", "10", "Z", "a", "a.1", "a.b", "a-b", "b.2", "b.11"].map((name) => `1.0.0-${name}`);
  const ordered = ["0.9.0", ...prereleases, "1.0.0", "1.2.0", "1.10.0-a"];
  for (const [index, earlier] of ordered.entries()) {
    for (const later of ordered.slice(index + 1)) {
      assert.ok(compareVersions(earlier, later) < 0 && compareVersions(later, earlier) > 0, `${earlier} < ${later}`);
    }
  }
});

await test("ignores build metadata", () => {
  assert.ok(compareVersions("1.0.0+build-1", "1.0.0") === 0);
  assert.ok(compareVersions("1.0.0-a+1", "1.0.0-a+2") === 0);
});
