import { join } from "node:path";
import { expect, it } from "vitest";
import { bashTool } from "../../src/tools/bash.js";
import { readTool } from "../../src/tools/read.js";
import { tempFolder } from "../support/folders.js";
import { agentIn } from "./agent.js";

const FILES = { "src/a.txt": "one\n\ntwo\n", "big.txt": "a line\n".repeat(6000) };

it.each(["cat src/a.txt", "cd src && cat -n a.txt", "head -50 src/a.txt"])(
  "counts %j as reading the file",
  async (command) => {
    const call = agentIn(tempFolder(FILES));
    expect((await call(bashTool, { command })).seen).toEqual((await call(readTool, { file_path: "src/a.txt" })).seen);
  },
);

it.each([
  "head -1 src/a.txt",
  "cat src/a.txt | wc -l",
  "cat src/a.txt > /dev/null",
  "cat src/a.txt; rm big.txt",
  "cat big.txt",
  "cat src",
])("does not count %j", async (command) => {
  expect((await agentIn(tempFolder(FILES))(bashTool, { command })).seen).toBeUndefined();
});

it("lists changed files, and no folders", async () => {
  const cwd = tempFolder();
  const { changed } = await agentIn(cwd)(bashTool, { command: "mkdir -p a/b && touch a/b/c" });
  expect(changed).toEqual([join(cwd, "a/b/c")]);
});

it("has ripgrep last on its PATH", async () => {
  const { text } = await agentIn(tempFolder())(bashTool, { command: 'ls "$(echo "$PATH" | sed "s/.*://")"' });
  expect(text).toMatch(/^rg$/m);
});
