// Each of these patches depends on another project's insides, and would otherwise stop working unseen.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { scene } from "../support/scene.js";

const PROBE = `
const { cachedDataVersionTag } = require("node:v8");
const tag = cachedDataVersionTag();
const thread = require("node:worker_threads").threadId;
process.on("exit", () => {
  const facts = { modules: process.moduleLoadList, flagsChanged: tag !== cachedDataVersionTag() };
  if (thread === 0 && !process.send) require("node:fs").writeFileSync(__dirname + "/facts.json", JSON.stringify(facts));
});`;

/** What the built command did to its process in a run of one request. */
async function probe(model: string): Promise<{ modules: string[]; flagsChanged: boolean; stderr: string }> {
  const folder = tempFolder({ "probe.cjs": PROBE });
  const { command, server } = await scene(() => "done");
  const env = {
    NODE_OPTIONS: `--require ${JSON.stringify(join(folder, "probe.cjs"))}`,
    OPENAI_API_KEY: server.apiKey,
    OPENAI_BASE_URL: `${server.url}/v1`,
  };
  const { stdout, stderr } = await command(["run", "p", "--model", model], { env });
  // The scripted server has no OpenAI models, but the headers were built for it to say so.
  expect(stdout + stderr).toMatch(/^done|The API has no model/);
  return { ...JSON.parse(readFileSync(join(folder, "facts.json"), "utf8")), stderr };
}

test.for(["sonnet", "openai/local"])("lightHeaders in the build keeps Node's fetch unloaded, for %s", async (model) => {
  const { modules } = await probe(model);
  expect(modules).toContain("NativeModule http");
  expect(modules.filter((name) => name.includes("undici"))).toEqual([]);
});

test("the flag of cli/engine.ts is accepted by Node 20, and set on no other", async () => {
  const { flagsChanged, stderr } = await probe("sonnet");
  expect(flagsChanged).toBe(process.version.startsWith("v20."));
  expect(stderr).not.toMatch(/flag/i);
  const { engines } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(engines.node, "Without Node 20, delete cli/engine.ts and this test.").toMatch(/^>=20\./);
});
