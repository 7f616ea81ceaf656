import { appendFileSync } from "node:fs";
import { openRun } from "brood";
import { expect, test } from "vitest";
import { delegating, scene, task } from "../support/scene.js";
import { jsonLines } from "./reading.js";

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
  expect(JSON.parse(json.stdout)).toEqual({ ...run.agent("1"), records: [...run.transcript("1")] });
});

test("a damaged line is named on standard error, and the rest is shown", async () => {
  const { command, result } = await storedRun();
  appendFileSync(result.agents[1]?.transcript_path ?? "", "{broken\n");
  const { code, stdout, stderr } = await command(["show", "last", "1", "--output-format", "stream-json"]);
  expect([code, jsonLines(stdout).at(-1).type]).toEqual([0, "end"]);
  expect(stderr).toMatch(/^warning: .*\.jsonl/);
});
