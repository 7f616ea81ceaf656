// Each of these patches depends on another project's insides, and would otherwise stop working unseen.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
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
  expect(engines.node, "Without Node 20, delete tuneEngine and this test.").toMatch(/^>=20\./);
});

/** Passes for Node 24, and elsewhere only notes the flags. At the end it fills the heap, to see whether that grows. */
const HEAP_PROBE = `
const v8 = require("node:v8");
const [set, flags] = [v8.setFlagsFromString, []];
const isReal = process.version.startsWith("v24.");
Object.defineProperty(process, "version", { value: "v24.0.0" });
v8.setFlagsFromString = (text) => (flags.push(...text.split(" ")), isReal && set(text));
const youngSize = () => v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space").space_size;
process.on("exit", () => {
  if (flags.length === 0) return;
  const before = youngSize();
  globalThis.kept = Array.from({ length: 1e6 }, (_, index) => ({ index }));
  console.log(JSON.stringify({ flags, growth: youngSize() / before }));
});`;

const SUITE = ["suite", "run", "cases.csv"];
const WORKFLOW = ["workflow", "ask.js"];

async function probeHeap(...args: string[]): Promise<{ stdout: string; stderr: string }> {
  const files = {
    "probe.cjs": HEAP_PROBE,
    "cases.csv": "input,target\nWhat is 6 x 7?,42\n",
    "ask.js": 'export const meta = { name: "ask", description: "Asks" };\nreturn agent("What is 6 x 7?");',
  };
  const { command, cwd } = await scene(() => "42", { files });
  return command(args, { env: { NODE_OPTIONS: `--require ${JSON.stringify(join(cwd, "probe.cjs"))}` } });
}

test("the small heap of cli/engine.ts is asked for by a plain suite and a workflow, and by no other", async () => {
  fullOnly();
  expect((await probeHeap(...SUITE)).stdout).toContain("--semi-space-growth-factor=1");
  expect((await probeHeap(...WORKFLOW)).stdout).toMatch(/--semi-space-growth-factor=1.*--wasm-tiering-budget/);
  expect((await probeHeap(...SUITE, "--no-plain")).stdout).not.toContain("--semi-space");
});

test("this Node knows every flag that it is given, and if it is Node 24 keeps its young heap small", async () => {
  const { stdout, stderr } = await probeHeap(...WORKFLOW);
  expect(stderr).not.toMatch(/flag/i);
  const { growth } = JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
  if (process.version.startsWith("v24.")) expect(growth).toBeLessThan(1.5);
});

// The build escapes other characters, but cannot inside `String.raw`. One of them doubles the memory that a file takes.
test("the code that every run loads is all ASCII", () => {
  const dist = fileURLToPath(new URL("../../dist", import.meta.url));
  const files = readdirSync(dist).filter((name) => /^(library-|command-|thread\.js)/.test(name));
  expect(files).toHaveLength(3);
  for (const name of files)
    expect(readFileSync(join(dist, name), "utf8").match(/.{0,30}\P{ASCII}/u)?.[0]).toBeUndefined();
});
