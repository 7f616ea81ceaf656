import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import { delegating, scene, statuses, task } from "../support/scene.js";

const todo = call("TodoWrite", { todos: [] });

/** Runs one child that gives `replies` in turn, and the last of them from then on. */
async function childGiving(replies: ScriptedReply[], options = {}) {
  let given = 0;
  const staged = await scene((request) =>
    request.prompt === "lead"
      ? delegating(task("child"))(request)
      : (replies[Math.min(given++, replies.length - 1)] as ScriptedReply),
  );
  const result = await staged.run({ permissionMode: "acceptEdits", ...options }).result;
  return {
    ...staged,
    result,
    child: result.agents[1],
    told: staged.requestsOf("lead")[1]?.results[0],
    requests: staged.requestsOf("child"),
  };
}

describe("a child that is cut off is no success", () => {
  const write = { text: "The bug is in parse().", calls: [call("Write", { file_path: "fix.txt", content: "fixed" })] };

  test("at its turn limit it is told to wrap up, and the parent gets its findings, its files and its id", async () => {
    const { child, told, requests, cwd } = await childGiving(
      [write, { calls: [todo] }, { calls: [call("Write", { file_path: "late", content: "" })] }],
      { maxTurns: 3 },
    );
    expect(requests).toHaveLength(3);
    expect(requests[2]?.lastText).toContain("last reply");
    expect(child).toMatchObject({ status: "max_turns", files_changed: ["fix.txt"], turns: 3 });
    expect(told?.isError).toBe(true);
    expect(told?.text).toMatch(
      new RegExp(`id="${child?.id}" status="max_turns".*files_changed="fix.txt"[^]*The bug is in parse`),
    );
    expect(existsSync(join(cwd, "late"))).toBe(false);
  });

  test("one that wraps up as it is told still has its limit's status", async () => {
    const { child } = await childGiving([write, write, "My last report."], { maxTurns: 3 });
    expect(child).toMatchObject({ status: "max_turns", summary: "My last report." });
  });

  test("a stream that always closes with no stop reason is retried, and then named", async () => {
    const { child, told, requests } = await childGiving([write, { text: "half a thought", fault: "close" }], {
      maxRetries: 2,
    });
    expect(requests).toHaveLength(4);
    expect(child).toMatchObject({
      status: "failed",
      summary: "The bug is in parse().",
      error: expect.stringContaining("stream ended"),
    });
    expect(told?.text).toContain('files_changed="fix.txt"');
  });

  test("text that always stops at max_tokens is continued a few times, and then named", async () => {
    const { child, requests } = await childGiving([{ text: "and on ", stopReason: "max_tokens" }]);
    expect(requests.map(({ maxTokens }) => maxTokens)).toEqual([16_000, 64_000, 128_000, 128_000, 128_000]);
    expect(child).toMatchObject({
      status: "failed",
      summary: "and on ".repeat(5),
      error: expect.stringContaining("max_tokens"),
    });
  });

  test("a parent at its turn limit ends the run with that status, and its children with it", async () => {
    const { run } = await scene(({ prompt }) =>
      prompt === "lead" ? { text: "so far", calls: [task("slow", { run_in_background: true })] } : { fault: "stall" },
    );
    const result = await run({ maxTurns: 2 }).result;
    expect(result).toMatchObject({
      status: "max_turns",
      subtype: "error_max_turns",
      is_error: true,
      errors: [expect.stringContaining("--max-turns")],
    });
    expect(result).not.toHaveProperty("result");
    expect(statuses(result)).toEqual(["cancelled"]);
  });
});

describe("the report is not lost", () => {
  const report = { text: "Three routes lack auth: /a, /b and /c.", calls: [todo] };

  test.each([
    ["a blank", { blocks: [] }, report.text],
    ["thinking alone", { thinking: "that is all" }, report.text],
    ["white space", "\n ", report.text],
    ["a sign-off", "Done.", `${report.text}\n\nDone.`],
    ["a short answer of its own", "42", "42"],
  ])("when it comes with a call, and then %s", async (_name, last, summary) => {
    const { child, requests } = await childGiving([report, last]);
    expect(child).toMatchObject({ status: "completed", summary });
    expect(requests).toHaveLength(2);
  });

  test("a child that gave none is asked once", async () => {
    const { child, requests } = await childGiving([
      { text: "Let me look.", calls: [todo] },
      { blocks: [] },
      "Here it is.",
    ]);
    expect(requests[2]?.lastText).toContain("Write your report");
    expect(child).toMatchObject({ status: "completed", summary: "Here it is." });
  });

  test("and if it still gives none, that is flagged", async () => {
    const { child, told, requests } = await childGiving([{ blocks: [] }]);
    expect(requests).toHaveLength(2);
    expect(child).toMatchObject({ status: "failed", error: expect.stringContaining("without a report") });
    expect(told?.isError).toBe(true);
  });
});

describe("stop reasons", () => {
  test("a call cut by max_tokens never runs, and is asked for again with the limit doubled", async () => {
    const content = "x".repeat(1000);
    const write = {
      calls: [call("Write", { file_path: "first", content: "" }), call("Write", { file_path: "big", content })],
    };
    const { child, requests, cwd } = await childGiving([write, write, write, "Wrote it."], { maxOutputTokens: 100 });
    expect(requests.map(({ maxTokens, turn }) => [maxTokens, turn])).toEqual([
      [100, 0],
      [200, 0],
      [400, 0],
      [400, 1],
    ]);
    expect(requests[3]?.results.map(({ isError }) => isError)).toEqual([false, false]);
    expect(readFileSync(join(cwd, "big"), "utf8")).toBe(content);
    expect(child?.status).toBe("completed");
  });

  test("cut text is continued and joined", async () => {
    const { child } = await childGiving([{ text: "The answer is for", stopReason: "max_tokens" }, "ty-two."]);
    expect(child).toMatchObject({ status: "completed", summary: "The answer is forty-two." });
  });

  test("a refusal ends the child, and its partial output is dropped", async () => {
    const { child } = await childGiving([
      { text: "Sure, first", stopReason: "refusal", stopDetails: { type: "refusal", category: "cyber" } },
    ]);
    expect(child).toMatchObject({ status: "refused", summary: "", error: expect.stringContaining("cyber") });
  });

  test("a paused turn is sent back as it is, a bounded number of times", async () => {
    const paused = { text: "searching", stopReason: "pause_turn" };
    const { child, requests } = await childGiving([paused, "found"]);
    expect(requests[1]?.body.messages.map(({ role }) => role)).toEqual(["user", "assistant"]);
    expect(child).toMatchObject({ status: "completed", summary: "found" });
    expect((await childGiving([paused])).child).toMatchObject({ status: "failed", turns: 5 });
  });

  test("a reply that failed its schema runs no call", async () => {
    const { child, cwd } = await childGiving([
      { calls: [call("Write", { file_path: "no", content: "" })], stopReason: "schema_enforcement_failed" },
      "fine",
    ]);
    expect([child?.status, existsSync(join(cwd, "no"))]).toEqual(["completed", false]);
  });

  test("calls run even if a gateway says that the turn has ended", async () => {
    const { child } = await childGiving([
      { calls: [call("Write", { file_path: "yes", content: "" })], stopReason: "end_turn" },
      "fine",
    ]);
    expect(child?.files_changed).toEqual(["yes"]);
  });

  test("an agent that repeats one failing call is warned, then ended", async () => {
    const { child, requests } = await childGiving([{ calls: [call("Read", { file_path: "missing" })] }]);
    expect(requests.map(({ lastText }) => lastText.includes("same call"))).toEqual([false, false, false, true, false]);
    expect(child).toMatchObject({ status: "failed", error: expect.stringContaining("same failing call") });
  });
});

test("a model's bad input gets an error result that it can act on", async () => {
  const calls = [
    call("Teleport", {}),
    call("Read", { path: true }),
    { name: "Read", input: {}, rawInput: '{"file_path": oops' },
    call("Read", { file_path: "\ud800" }),
  ];
  const { requests, child } = await childGiving([{ calls }, "sorry"]);
  expect(requests[1]?.results).toMatchObject([
    { isError: true, text: expect.stringMatching(/no tool named Teleport\. Your tools: Read, /) },
    { isError: true, text: expect.stringContaining("file_path") },
    { isError: true, text: expect.stringContaining("valid JSON") },
    { isError: true },
  ]);
  expect(child?.status).toBe("completed");
});
