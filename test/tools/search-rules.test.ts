import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { globTool } from "../../src/tools/glob.js";
import { grepTool } from "../../src/tools/grep.js";
import { tempFolder } from "../support/folders.js";
import { policyIn } from "../support/tool-context.js";
import { agentIn } from "./agent.js";

function searcher() {
  const cwd = tempFolder({ "src/a.txt": "word", "src/vault/b.txt": "word", "src/c.txt": "word", "logs/d.txt": "word" });
  symlinkSync("src", join(cwd, "link"));
  return agentIn(cwd, {
    policy: policyIn(cwd, { deny: ["Read(vault/**)", "Read(/src/c.txt)"], ask: ["Read(logs/**)"] }),
  });
}

it("Glob leaves out denied files", async () => {
  expect((await searcher()(globTool, { pattern: "**/*.txt" })).text).toBe("logs/d.txt\nsrc/a.txt");
});

it("Grep leaves out denied files and those that need asking, also through a link", async () => {
  const call = searcher();
  expect((await call(grepTool, { pattern: "word" })).text).toBe("src/a.txt");
  expect((await call(grepTool, { pattern: "word", path: "link" })).text).toBe("link/a.txt");
});

it("Grep searches a folder that was asked about", async () => {
  expect((await searcher()(grepTool, { pattern: "word", path: "logs" })).text).toBe("logs/d.txt");
});
