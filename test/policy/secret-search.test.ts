import { renameSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { mayHoldSecretsUnder } from "../../src/policy/secret-search.js";
import { tempFolder } from "../support/folders.js";
import { write } from "../support/repository.js";

test("files of secrets that come, go or move in folders that it remembers are found", () => {
  const root = tempFolder({ "a/b/.env": "", "a/b/code.js": "", "c/.mcp.json": "", "node_modules/x/.env": "" });
  const found = () => mayHoldSecretsUnder(root).map((path) => relative(root, path));
  const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => later.mockRestore());
  // The file system's clock must have moved on too.
  utimesSync(join(root, "a"), 1, 1);
  utimesSync(join(root, "c"), 1, 1);
  expect(found()).toEqual(["c/.mcp.json", "a/b/.env"]);
  write(root, { "c/server.key": "" });
  renameSync(join(root, "a/b"), join(root, "a/d"));
  expect(found()).toEqual(["c/.mcp.json", "c/server.key", "a/d/.env"]);
});
