import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { loadSuite } from "../../src/suite/read/load.js";
import { run } from "../checks/support.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";

const suite = await loadSuite(fileURLToPath(new URL("../../examples/coding-suite/suite.yaml", import.meta.url)));

it("compares solo with delegated on at least ten tasks", () => {
  expect(suite.variants.map(({ name }) => name)).toEqual(["solo", "delegated"]);
  expect(suite.cases.length).toBeGreaterThanOrEqual(10);
  expect(suite.warnings).toEqual([]);
});

it.each(suite.cases)(
  "$id fails untouched, and passes with its solution",
  async ({ workspace: source, hidden, checks }) => {
    fullOnly();
    async function score(isSolved: boolean) {
      const workspace = tempFolder();
      cpSync(source.folder!, workspace, { recursive: true });
      for (const [path, file] of Object.entries(hidden)) {
        if ("from" in file) cpSync(file.from, join(workspace, path), { recursive: true });
      }
      if (isSolved) cpSync(join(workspace, "solution"), workspace, { recursive: true });
      return run(checks, { workspace });
    }
    const [untouched, solved] = await Promise.all([score(false), score(true)]);
    expect(solved.outcome, solved.results[0]?.output).toBe("passed");
    expect(untouched.outcome).toBe("failed");
  },
);
