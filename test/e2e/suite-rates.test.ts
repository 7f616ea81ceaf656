import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { formatSuite, openSuite } from "brood";
import { describe, expect, onTestFinished, test } from "vitest";
import { canMaskPaths } from "../../src/policy/sandbox.js";
import { commitAll } from "../suite/read-support.js";
import { fullOnly } from "../support/extent.js";
import { latch, until } from "../support/scene.js";
import { asking, bash, outcomes, suiteScene } from "./suite-scene.js";

const hasBubblewrap = await canMaskPaths();
const FORMATS = ["json", "csv", "markdown", "junit"] as const;

describe("a plain question", () => {
  const files = { "d.csv": "input,target\nWhat is 6 x 7?,42\n" };

  test("is sent alone, and the opening says so", async () => {
    const { command, server } = await suiteScene(() => "**42**", { files });
    const { code, stderr } = await command(["suite", "run", "d.csv"]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("as plain questions")]);
    expect(server.requests[0]?.body).not.toHaveProperty("system");
    expect(server.requests[0]?.body).not.toHaveProperty("tools");
    expect(server.requests[0]?.body.messages).toEqual([
      { role: "user", content: [{ type: "text", text: "What is 6 x 7?" }] },
    ]);
  });

  test("is sent alone to a chat server too", async () => {
    const { suite } = await suiteScene(() => "", { files });
    const chat = new LLMock({ port: 0, host: "127.0.0.1" }).onMessage(/./, { content: "42" });
    const baseURL = `${await chat.start()}/v1`;
    onTestFinished(() => chat.stop());
    expect((await suite("d.csv", { model: "openai/gpt-4o", baseURL }).result).passed).toBe(1);
    expect(chat.getLastRequest()?.body?.messages).toEqual([{ role: "user", content: "What is 6 x 7?" }]);
  });

  test("is no default once anything speaks of files or tools, and a run keeps its own way", async () => {
    const { suite, again, prompts } = await suiteScene(() => "right");
    const isPlain = async (definition: object, flags = {}) =>
      (await suite({ cases: [asking("a")], ...definition }, flags).result).plain;
    expect(await isPlain({}, { allow: ["WebFetch"] })).toBe(false);
    expect(await isPlain({ variants: { one: {}, solo: { maxDepth: 0 } } }, { variants: ["one"] })).toBe(false);
    expect(await isPlain({ defaults: { plain: true, files: { a: "" } } })).toBe(true);
    expect(await isPlain({ cases: [asking("a"), asking("b", { files: { a: "" } })] }, { limit: 1 })).toBe(false);
    const sent = prompts().length;
    expect(await again({ suite: { cases: [asking("a")] } })).toMatchObject({ plain: false, passed: 1 });
    expect(prompts()).toHaveLength(sent);
  });

  test("is scored by a new command without being asked again", async () => {
    const { suite, again, prompts } = await suiteScene(() => "right");
    await suite({ cases: [asking("a")] }).result;
    const checks = [{ command: 'grep -q wrong "$BROOD_ANSWER_FILE"' }];
    expect(outcomes(await again({ suite: { cases: [asking("a", { checks })] } }))).toEqual(["failed"]);
    expect(prompts()).toEqual(["a"]);
  });
});

test("each attempt records its final answer, and those with none are counted apart", async () => {
  const files = { "d.csv": "input,target\nSo **$18**.,18\nIt is 180.,18\nWho knows.,18\n" };
  const { command, options } = await suiteScene(({ prompt }) => prompt, { files });
  const { stdout } = await command(["suite", "run", "d.csv"]);
  expect(stdout).toContain('Its answer is "180"');
  expect(stdout).toContain("No answer was found in 1 of the failed attempts");
  const result = await openSuite("last", { home: options.home, cwd: options.cwd });
  expect(result).toMatchObject({ passed: 1, failed: 2, no_answer: 1 });
  expect(result.cases.map(({ final_answer }) => final_answer)).toEqual(["18", "180", null]);
});

test("a suite that its budget paused gives no rate as if it were whole", async () => {
  const endless = (turn: number) => ({ calls: [{ name: "Glob", input: { pattern: `${turn}*` } }] });
  const { suite, command } = await suiteScene(({ prompt, turn }) => (prompt === "slow" ? endless(turn) : "right"));
  const flags = { plain: false, concurrency: 1, maxBudgetTokens: 30_000 };
  const result = await suite({ cases: [asking("quick"), asking("slow")] }, flags).result;
  expect(result).toMatchObject({ status: "paused", passed: 1, errored: 0, pending: 1 });
  expect(result.variants[0]).toMatchObject({
    possible: { low: 0.5, high: 1 },
    cost_usd: expect.closeTo(result.total_cost_usd ?? 0, 9),
  });
  const id = result.session_id;
  expect((await command(["suite", "report", id])).stdout).toMatch(/100\.0% \(unfinished\) +50\.0–100\.0%/);
  const compared = await command(["suite", "compare", id, id, "--fail-on-regression"]);
  expect([compared.code, compared.stdout]).toEqual([3, expect.stringContaining("unfinished")]);
});

test("an attempt that a person steered is marked, is in no rate, and is run again by a resume", async () => {
  const held = latch();
  const { suite, again, server } = await suiteScene(({ turn }) =>
    held.opened.then(() => (turn > 0 ? "right" : "wrong")),
  );
  const definition = { cases: [asking("helped"), asking("alone")] };
  const job = suite(definition);
  await until(() => server.inFlight === 2);
  await job.send(1, "Say right.");
  held.open();
  const result = await job.result;
  expect(outcomes(result)).toEqual(["steered", "failed"]);
  expect(result.variants[0]).toMatchObject({ steered: 1, scored: 1, pass_rate: 0 });
  for (const format of FORMATS) expect(formatSuite(result, format)).toContain("steered it");
  expect(outcomes(await again({ suite: definition }))).toEqual(["failed", "failed"]);
});

test("an agent that a suite gave no right to write has not failed", async () => {
  const calls = [{ name: "Write", input: { file_path: "out.txt", content: "x" } }];
  const { suite, again } = await suiteScene(({ turn }) => (turn === 0 ? { calls } : "Done, as far as I may."));
  const definition = { cases: [{ prompt: "write", checks: [{ file: "out.txt" }] }] };
  expect((await suite(definition).result).cases).toMatchObject([
    { outcome: "errored", reason: expect.stringContaining("permissionMode") },
  ]);
  expect(outcomes(await again({ suite: definition, permissionMode: "acceptEdits" }))).toEqual(["passed"]);
});

test("a dry run of a resume lists what an edit or a flag would run again", async () => {
  fullOnly();
  const { command, cwd } = await suiteScene(() => "1", { files: { "d.csv": "id,input,target\na,p,1\nb,q,1\n" } });
  await command(["suite", "run", "d.csv"]);
  const due = async (...flags: string[]) =>
    JSON.parse((await command(["suite", "resume", "--dry-run", "--json", ...flags])).stdout).map(
      ({ id }: { id: string }) => id,
    );
  expect([await due(), await due("--model", "haiku")]).toEqual([[], ["a", "b"]]);
  writeFileSync(join(cwd, "d.csv"), "id,input,target\na,p,1\nb,other,1\n");
  expect(await due()).toEqual(["b"]);
});

test("what was written for another model or for a container is not run in its place", async () => {
  const config = {
    prompts: ["q"],
    providers: ["openai:gpt-4o-mini"],
    tests: [{ assert: [{ type: "contains", value: "a" }] }],
  };
  const sample = { input: "q", target: "a", sandbox: "docker", setup: "true" };
  const { suite, prompts } = await suiteScene(() => "a", {
    files: { "c.json": JSON.stringify(config), "d.jsonl": JSON.stringify(sample) },
  });
  await expect(suite("c.json").result).rejects.toThrow("--model");
  await expect(suite("d.jsonl").result).rejects.toThrow("written for a container");
  expect(prompts()).toEqual([]);
  expect((await suite("c.json", { model: "haiku" }).result).passed).toBe(1);
});

describe("the answers", () => {
  const files = { "s.yaml": "cases: d.csv", "d.csv": "input,target\nq,zebra\n" };

  test.skipIf(!hasBubblewrap)(
    "are hidden from every program, which can still write and reach the network",
    async () => {
      const { suite, server, cwd } = await suiteScene(() => "", { files });
      commitAll(cwd);
      const program = `fetch("${server.url}/v1/models").then(() => { fs.writeFileSync("made", "reached"); console.log(fs.readFileSync("made") + fs.readFileSync("${cwd}/d.csv")); })`;
      const calls = [
        bash(`node -e '${program}'`),
        bash(`node -e 'child_process.execSync("git show HEAD:d.csv", { cwd: "${cwd}", stdio: "inherit" })'`),
      ];
      server.script = ({ turn, results }) => (turn === 0 ? { calls } : results.map(({ text }) => text).join("\n"));
      const result = await suite("s.yaml", { allow: ["Bash(node *)"] }).result;
      expect(result).toMatchObject({ failed: 1, answers_hidden: true });
      expect(result.cases[0]?.answer).toMatch(/^reached/);
      expect(result.cases[0]?.answer).not.toContain("zebra");
    },
  );

  test.skipIf(!hasBubblewrap)("are hidden from an answer that a check runs, unless the check names them", async () => {
    const { suite, server, cwd } = await suiteScene(() => "", { files });
    server.script = () => `grep -q zebra ${cwd}/d.csv`;
    const withCheck = (command: string) => {
      writeFileSync(
        join(cwd, "s.yaml"),
        JSON.stringify({ defaults: { checks: [{ command: `${command} # {target}` }] }, cases: "d.csv" }),
      );
      return suite("s.yaml").result;
    };
    expect(await withCheck('bash "$BROOD_ANSWER_FILE"')).toMatchObject({ failed: 1, answers_hidden: true });
    expect(await withCheck(`grep -q zebra ${cwd}/d.csv`)).toMatchObject({ passed: 1, answers_hidden: false });
  });

  test("are said in every report to have been open, where there is no bubblewrap", async () => {
    const { command, home, options } = await suiteScene(() => "zebra", { files });
    const PATH = join(home, "no-programs");
    const { stdout, stderr } = await command(["suite", "run", "s.yaml", "--allow", "Bash(node *)"], { env: { PATH } });
    expect(stderr).toContain("needs bubblewrap");
    expect(stdout).toContain("Answers were not hidden");
    const result = await openSuite("last", { home, cwd: options.cwd });
    for (const format of FORMATS)
      expect(formatSuite(result, format)).toMatch(/were not hidden|"answers_hidden": false|,false$/m);
  });
});

test("scores of an earlier rule stay, are not compared with new ones, and are scored again for nothing", async () => {
  fullOnly();
  const files = { "d.csv": "input,target\nIt is invalid.,valid\n" };
  const { command, home, prompts, options } = await suiteScene(({ prompt }) => prompt, { files });
  const start = async () =>
    JSON.parse((await command(["suite", "run", "d.csv", "--no-plain", "--json"])).stdout).session_id;
  const old = await start();
  // As the rule that looked for the target anywhere stored it.
  const path = join(home, "runs", old, "run.jsonl");
  const stored = readFileSync(path, "utf8")
    .replace(/,"targetRule":2|,"plain":false/g, "")
    .replace(/"(checksHash|caseHash)":"\w+"/g, '"$1":"earlier"')
    .replace('"outcome":"failed"', '"outcome":"passed"');
  writeFileSync(path, stored);
  const recent = await start();
  expect(await openSuite(old, options)).toMatchObject({ passed: 1, cases: [{ target_rule: 1 }] });
  const refused = await command(["suite", "compare", old, recent]);
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("suite resume")]);

  await command(["suite", "resume", old]);
  expect(await openSuite(old, options)).toMatchObject({
    failed: 1,
    cases: [{ target_rule: 2, final_answer: "invalid" }],
  });
  expect(prompts()).toHaveLength(2);
  expect(readFileSync(path, "utf8").startsWith(stored)).toBe(true);
  expect((await command(["suite", "compare", old, recent])).code).toBe(0);
});
