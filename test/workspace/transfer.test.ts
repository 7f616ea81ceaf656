import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Folder } from "../../src/workspace/folder.js";
import { Programs } from "../../src/workspace/programs.js";
import { Store } from "../../src/workspace/store.js";
import { historyIn } from "../../src/workspace/transfer.js";
import { tempFolder } from "../support/folders.js";

test("a history that travels holds no configuration, hook or link", async () => {
  const programs = new Programs({ PATH: process.env.PATH ?? "" });
  onTestFinished(() => programs.close());
  const store = await Store.standingAlone(programs, tempFolder());
  const gitDir = tempFolder({ HEAD: "a", "refs/heads/main": "b", config: "c", "hooks/pre-commit": "d" });
  symlinkSync("HEAD", join(gitDir, "index"));
  const { tree } = await new Folder(store, gitDir, { withIgnored: true }).read();
  const { raw } = await store.git(["ls-tree", "-r", "--name-only", await historyIn(store, tree)]);
  expect(raw.split("\n")).toEqual(["HEAD", "refs/heads/main"]);
});
