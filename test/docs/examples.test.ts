// Runs the manual's examples as they are printed, on the scripted server. Only what must be this machine's is replaced.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { inspect, loadSuite, openRun } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { isInstalled, startQueueServer } from "../support/queue-servers.js";
import { commitAll, write } from "../support/repository.js";
import { CLI, scene, until } from "../support/scene.js";
import { blocksOf, pagesWith, ROOT } from "./manual.js";

type Stage = Awaited<ReturnType<typeof stageFor>>;

/** They install things, or drive another program. `test:install` and the examples' own tests cover those of brood's. */
const NOT_RUN = /^(\w+=\S+ )*(npm|npx|sudo|ssh|redis-server|ollama|cd|node|export) /;
const SERVES = /^brood (view|worker)\b(?!s)/;
/** The pages that a new user runs first. The others are left to the full form. */
const FIRST_PAGES = ["README.md", "docs/guide.md", "docs/library.md"];
const SUITE = blocksOf("docs/suite-files.md", "yaml")[0] ?? "";
const PROJECT = {
  "package.json": '{ "name": "sample", "scripts": { "test": "true" } }',
  "package-lock.json": '{ "name": "sample", "lockfileVersion": 3, "packages": { "": { "name": "sample" } } }',
  "src/a.js": "",
  "src/b.ts": "",
  "suite.yaml": SUITE,
  "dead-code.js": blocksOf("docs/workflows.md", "js")[0] ?? "",
  "cases.csv": blocksOf("docs/guide-benchmarks.md", "csv")[0] ?? "",
  "data/test.jsonl": JSON.stringify({ question: "What is 6 x 7?", answer: "6*7 = 42\n#### 42" }),
  "fixture/package.json": '{ "scripts": { "test": "true" } }',
  "tests/rename/hidden.js": "",
};

function script({ prompt, item, turn, text }: ScriptedRequest): ScriptedReply {
  if (text.includes("audit this project")) return '{"patterns":["src/*"],"findings":[]}';
  if (turn === 0 && prompt.startsWith("Upgrade"))
    return { calls: ["/etc/a.conf", "/opt/b.conf"].map((file_path) => call("Read", { file_path })) };
  if (turn === 0 && prompt.startsWith("Convert"))
    return { calls: [call("Write", { file_path: `${item}.ts`, content: "x" })] };
  if (prompt.startsWith("Which exports")) return '{"names":["a"]}';
  if (prompt.startsWith("Is a of")) return '{"unused":true}';
  return "It is renamed. The answer is 42, after an ECONNRESET.";
}

async function stageFor(page: string) {
  const own = page === "docs/guide-benchmarks.md" ? { "suite.yaml": blocksOf(page, "yaml")[0] ?? "" } : {};
  const stage = await scene(script, { files: { ...PROJECT, ...own } });
  const { cwd, home, server } = stage;
  commitAll(cwd);
  write(cwd, { "src/a.js": "// changed", ".git/info/exclude": "node_modules\n" });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/brood"));
  symlinkSync(join(ROOT, "node_modules/zod"), join(cwd, "node_modules/zod"));
  const bin = tempFolder({ brood: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n` });
  chmodSync(join(bin, "brood"), 0o755);
  const env: Record<string, string> = {
    PATH: `${bin}:${process.env.PATH}`,
    HOME: home,
    BROOD_HOME: home,
    npm_config_update_notifier: "false",
    ...server.env,
  };
  const replacements: [string, string][] = [[" examples/", ` ${join(ROOT, "examples")}/`]];
  if (page === "docs/queue.md") {
    const queue = await startQueueServer("redis");
    onTestFinished(() => queue.close());
    env.BROOD_QUEUE = queue.url;
    // There may be no bubblewrap.
    replacements.push(["--sandbox", "--allow 'Bash(npm *)'"], ["npm ci", "npm ci --offline --no-audit"]);
  }
  if (["docs/guide.md", "docs/providers.md", "docs/tracing.md"].includes(page)) {
    const other = new LLMock({ port: 0, host: "127.0.0.1" }).onMessage(/./, { content: "A summary." });
    env.OPENAI_BASE_URL = await other.start();
    env.OLLAMA_HOST = env.OPENAI_BASE_URL;
    onTestFinished(() => other.stop());
    replacements.push(["http://localhost:11434", env.OPENAI_BASE_URL], ["http://localhost:4318", env.OPENAI_BASE_URL]);
  }
  return { ...stage, env, replacements };
}

function start({ cwd, env }: Stage, program: string, args: string[]) {
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const output = { text: "" };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output.text += chunk));
  const exited = once(child, "close").then(([code]) => code as number);
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { output, exited };
}

/** What an example takes for granted. */
async function prepare(stage: Stage, line: string): Promise<string> {
  const { cwd, home } = stage;
  if (/^brood (show last|view)( {2}| --status)/.test(line))
    await stage.map({ items: Array.from({ length: 17 }, (_, index) => `part ${index}`), cwd }).result;
  if (line.includes("baseline.json")) copyFileSync(join(cwd, "result.json"), join(cwd, "baseline.json"));
  if (!line.includes("q31")) return line;
  return line.replace("q31", (await openRun("last", { home, cwd })).result.questions[0]?.id ?? "");
}

const commandsOf = (page: string) =>
  blocksOf(page, "sh")
    .flatMap((block) => block.replaceAll("\\\n", "").split("\n"))
    .filter((line) => line !== "" && !NOT_RUN.test(line));

for (const page of pagesWith("sh").filter((each) => commandsOf(each).length > 0)) {
  test.skipIf(page === "docs/queue.md" && !isInstalled("redis"))(`the commands of ${page} work`, async () => {
    fullOnly(!FIRST_PAGES.includes(page));
    const stage = await stageFor(page);
    for (const printed of commandsOf(page)) {
      const line = stage.replacements.reduce(
        (text, [from, to]) => text.replace(from, to),
        await prepare(stage, printed),
      );
      const { output, exited } = start(stage, "bash", ["-c", SERVES.test(line) ? `exec ${line}` : line]);
      if (SERVES.test(line)) await until(() => /http:\/\/127\.0\.0\.1|is ready/.test(output.text));
      // The scripted model solves no real case.
      else if (line.includes("coding-suite/") && !line.includes("--dry-run")) expect(await exited).toBe(1);
      else expect(await exited, `${printed}\n${output.text}`).toBe(Number(/# exits (\d)/.exec(line)?.[1] ?? 0));
    }
  });
}

for (const page of pagesWith("ts")) {
  test.skipIf(page === "docs/queue.md" && !isInstalled("redis"))(`the programs of ${page} run`, async () => {
    fullOnly(!FIRST_PAGES.includes(page));
    const stage = await stageFor(page);
    for (const program of blocksOf(page, "ts")) {
      const { output, exited } = start(stage, process.execPath, ["--input-type=module", "--eval", program]);
      expect(await exited, `${program}\n${output.text}`).toBe(0);
    }
  });
}

test("the settings, servers and agents in the manual are read with no warning", async () => {
  const files = pagesWith("json", "jsonc", "markdown").flatMap((page) => [
    ...blocksOf(page, "json", "jsonc").map((text) => ({
      [text.includes("mcpServers") ? ".mcp.json" : ".brood/settings.json"]: text.replace(/\$\{\w*TOKEN\}/, "token"),
    })),
    ...blocksOf(page, "markdown").map((text) => ({ ".brood/agents/reviewer.md": text })),
  ]);
  for (const file of files) {
    const options = { cwd: tempFolder(file), home: tempFolder(), trust: true };
    const found = await inspect({ ...options, settingSources: ["project"] });
    const entries = [...found.settings, ...found.hooks, ...found.mcp_servers, ...found.agents];
    expect([...found.warnings, ...found.unsupported], JSON.stringify(file)).toEqual([]);
    expect(entries.some(({ source }) => source.includes(Object.keys(file)[0] ?? ""))).toBe(true);
  }
});

test("the dataset in the manual is read as it says", async () => {
  const folder = tempFolder({ "cases.csv": blocksOf("docs/suite-files.md", "csv")[0] ?? "" });
  expect((await loadSuite(join(folder, "cases.csv"))).cases).toMatchObject([{ id: "007", prompt: "What is 6 x 7?" }]);
});
