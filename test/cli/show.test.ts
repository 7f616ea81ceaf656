import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openRun } from "brood";
import { expect, test } from "vitest";
import { delegating, scene, task } from "../support/scene.js";
import { CONTROLS, jsonLines } from "./reading.js";

/** A stored run whose child was retried once, thought, and read a long file. */
async function storedRun() {
  let hasFailed = false;
  const files = { "long.txt": Array.from({ length: 100 }, (_, index) => `line ${index + 1}`).join("\n") };
  const stage = await scene(
    (request) => {
      if (request.prompt !== "look") return delegating(task("look"))(request);
      if (request.turn > 0) return "It has 100 lines.";
      if (hasFailed)
        return { thinking: "Best to read it.", calls: [{ name: "Read", input: { file_path: "long.txt" } }] };
      hasFailed = true;
      return { error: { status: 529 } };
    },
    { files },
  );
  return { ...stage, result: await stage.run().result };
}

test("runs lists the newest first, in every format", async () => {
  const { command, run } = await scene(() => "done");
  expect(await command(["runs"])).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("no runs") });
  await run({ prompt: "older" }).result;
  await run({ prompt: "newer" }).result;
  const [text, json, stream] = await Promise.all([
    command(["runs"]),
    command(["runs", "--json"]),
    command(["runs", "--output-format", "stream-json"]),
  ]);
  expect(text.stdout).toMatch(/^RUN .*\n\w{12} .* completed .* newer\n.* older\n$/);
  expect(JSON.parse(json.stdout)).toMatchObject([{ prompt: "newer" }, { prompt: "older" }]);
  expect(jsonLines(stream.stdout)).toEqual(JSON.parse(json.stdout));
});

test("show prints the tree, or exactly the library's result", async () => {
  const { command, home, result } = await storedRun();
  const [text, json, stream] = await Promise.all([
    command(["show", result.session_id.slice(0, 4)]),
    command(["show", "last", "--json"]),
    command(["show", "last", "--output-format", "stream-json"]),
  ]);
  expect(text.stdout).toMatch(
    new RegExp(`^1 +${result.agents[1]?.id} +completed +2 +[\\d.]+s +\\$[\\d.]+ +└─ look$`, "m"),
  );
  const stored = (await openRun(result.session_id, { home })).result;
  expect(JSON.parse(json.stdout)).toEqual(stored);
  expect(jsonLines(stream.stdout)).toEqual(stored.agents);
});

test("a transcript reads in order with long results folded, and its JSON has every record", async () => {
  const { command, home, result } = await storedRun();
  const [text, json] = await Promise.all([command(["show", "last", "1"]), command(["show", "last", "1", "--json"])]);
  expect(text.stdout).toMatch(
    /2 {2}Brief\s+look.*Retry 1.*Thinking: Best to read it\..*→ Read .*← Read.*line 10\n.*90 more lines.*It has 100 lines\..*Report \(completed\)/s,
  );
  expect(text.stdout).not.toContain("line 50");
  const run = await openRun(result.session_id, { home });
  expect(JSON.parse(json.stdout)).toEqual({
    ...run.agent("1"),
    records: [...run.transcript("1")],
    told: run.told("1"),
    unread: [],
  });
});

test("a damaged line is named on standard error, and the rest is shown", async () => {
  const { command, result } = await storedRun();
  appendFileSync(result.agents[1]?.transcript_path ?? "", "{broken\n");
  const { code, stdout, stderr } = await command(["show", "last", "1", "--output-format", "stream-json"]);
  expect([code, jsonLines(stdout).at(-1).type]).toEqual([0, "end"]);
  expect(stderr).toMatch(/^warning: .*\.jsonl/);
});

test("a transcript ends with what the parent was told", async () => {
  const { command } = await storedRun();
  expect((await command(["show", "last", "1"])).stdout).toMatch(
    /Its parent was told .*\n +<report id=.* status="completed".*\n +It has 100 lines\.\n +<\/report>\n$/,
  );
});

test("edits and writes are diffs, with escapes left as text", async () => {
  const calls = [
    { name: "Read", input: { file_path: "a.txt" } },
    { name: "Edit", input: { file_path: "a.txt", old_string: "one\ntwo", new_string: "one\n2" } },
    { name: "Write", input: { file_path: "./a.txt", content: "one\n2\n3\n" } },
    { name: "Write", input: { file_path: "b.txt", content: "\x1b[2Jnew\n" } },
  ];
  const { command, run } = await scene(
    ({ turn }) => (turn < calls.length ? { calls: calls.slice(turn, turn + 1) } : "done"),
    {
      files: { "a.txt": "one\ntwo\nthree\n" },
    },
  );
  await run({ permissionMode: "acceptEdits" }).result;
  const text = (await command(["show", "last", "root"])).stdout.replace(/^ {6}/gm, "");
  expect(text).toContain("→ Edit a.txt\n one\n-two\n+2\n");
  expect(text).toContain("@@ -1,3 +1,3 @@\n one\n 2\n-three\n+3\n");
  expect(text).toContain("→ Write b.txt (the whole file)\n+\\u001b[2Jnew\n");
  expect(text).not.toMatch(CONTROLS);
});

test("a filter by status keeps those agents, under the ones that started them", async () => {
  const { command, run } = await scene((request) => {
    if (request.prompt === "lead") return delegating(task("good"), task("middle"))(request);
    if (request.prompt === "middle") return delegating(task("bad"))(request);
    return request.prompt === "bad" ? { text: "No.", stopReason: "refusal" } : "fine";
  });
  await run().result;
  const [text, json, none, wrong] = await Promise.all([
    command(["show", "last", "--status", "problems"]),
    command(["show", "last", "--status", "failed,refused", "--json"]),
    command(["show", "last", "--status", "running"]),
    command(["show", "last", "--status", "broken"]),
  ]);
  expect(text.stdout).toMatch(/└─ middle\n.* refused .* └─ bad\n/);
  expect(text.stdout).not.toContain("good");
  expect(JSON.parse(json.stdout).agents).toMatchObject([{ description: "bad" }]);
  expect(none.stdout).toContain("No agent has that status");
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining("problems, unfinished, completed") });
});

test.for(["run", "spawn"])("with its `%s` record damaged, a run is still listed, shown and searched", async (type) => {
  const { command, home, result } = await storedRun();
  const journal = join(home, "runs", result.session_id, "run.jsonl");
  writeFileSync(journal, readFileSync(journal, "utf8").replace(`"type":"${type}"`, "###"));
  const [listed, shown, found] = await Promise.all([
    command(["runs"]),
    command(["show", result.session_id, "1"]),
    command(["search", "best to read"]),
  ]);
  expect(listed.stdout).toContain(result.session_id);
  expect([shown.stdout, shown.stderr]).toEqual([
    expect.stringContaining("It has 100 lines."),
    expect.stringContaining("is damaged"),
  ]);
  expect(found.code).toBe(0);
});

test("a map with items left over is not listed as completed", async () => {
  const { command, map } = await scene(() => "done");
  await map({ items: ["a", "b", "c"], limit: 1 }).result;
  expect(JSON.parse((await command(["runs", "--json"])).stdout)).toMatchObject([
    { status: "paused", items_left: 2, unconfirmed_usd: 0 },
  ]);
});
