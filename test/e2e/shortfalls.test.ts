import { resume } from "brood";
import { call, type ScriptedReply } from "brood/testing";
import { describe, expect, test } from "vitest";
import { git, read } from "../support/repository.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { delegating, scene, task } from "../support/scene.js";
import { outcomes, suiteScene } from "./suite-scene.js";

const write = (file_path: string) => ({ calls: [call("Write", { file_path, content: "new" })] });
const todos = (...statuses: string[]) => ({
  calls: [call("TodoWrite", { todos: statuses.map((status, index) => ({ content: `step ${index + 1}`, status })) })],
});

/** Runs one child that gives `replies` in turn, and the last of them from then on. */
async function childGiving(replies: ScriptedReply[], options = {}, brief = {}) {
  const stage = await scene((request) =>
    request.prompt === "lead"
      ? delegating(task("child", brief))(request)
      : (replies[Math.min(request.turn, replies.length - 1)] as ScriptedReply),
  );
  const { agents } = await stage.run(options).result;
  return { child: agents[1], told: agents[0]?.summary, requests: stage.requestsOf("child") };
}

describe("an agent is blocked", () => {
  test.each([
    "<blocked>The database is down.</blocked>\nI read the schema.",
    "I read the schema.\n\n**<BLOCKED>The database\nis down.</BLOCKED>**",
    "I read the schema.\n<blocked>The database is down.",
  ])("when it says so, and its report is kept: %j", async (report) => {
    const { child, told, requests } = await childGiving([report], {}, { output_schema: { type: "object" } });
    const error = "It says that it is blocked: The database is down.";
    expect(child).toMatchObject({ status: "failed", cause: "blocked", error, summary: report });
    expect(told).toMatch(/status="failed".* cause="blocked"/);
    expect(requests.map(({ system }) => system)).toEqual([expect.stringContaining("<blocked>")]);
  });

  test.each([
    "BLOCKED: the firewall drops it.",
    "The page has a `<blocked>` tag.",
    "It reads:\n```\n<blocked>x</blocked>\n```",
  ])("not when that is only what it found: %j", async (report) => {
    expect((await childGiving([report])).child).toMatchObject({ status: "completed", cause: null });
  });

  const blockingHook = () => ({ decision: "block", reason: "no" });
  test.each([
    ["by the mode", [write("a")], {}, "blocked"],
    ["in plan mode", [write("a")], { permissionMode: "plan" }, "blocked"],
    ["by a rule that takes the tool away", [write("a")], { deny: ["Write"] }, "blocked"],
    ["by a person", [write("a")], { canUseTool: () => "deny" }, "blocked"],
    ["by a hook", [write("a")], { hooks: { PreToolUse: [{ matcher: "Write", hooks: [blockingHook] }] } }, "blocked"],
    ["beside a call with bad input", [write("a"), { calls: [call("Edit", { file_path: "a" })] }], {}, "blocked"],
    ["but for one", [write("a"), write("b")], { allow: ["Edit(./b)"] }, null],
    ["but made by a command", [write("a"), shell("echo new > a")], { allow: ["Bash"] }, null],
    ["outside the project only", [write("../elsewhere")], {}, null],
    ["never, though a command was", [shell("touch a")], {}, null],
  ])("or not, when its edits were denied %s", async (_how, calls, options, cause) => {
    const { child } = await childGiving([...calls, "That is how far I got."], options);
    expect(child).toMatchObject({ status: cause ? "failed" : "completed", cause, summary: "That is how far I got." });
  });

  test("until a resume with more rights has it try again", async () => {
    const { run, options, cwd, server } = await scene(({ results }) => (results.length > 0 ? "Tried." : write("a")));
    expect(await run().result).toMatchObject({ status: "failed", cause: "blocked", is_error: true });
    expect(await resume("last", options).result).toMatchObject({ cause: "blocked" });
    expect(await resume("last", { ...options, permissionMode: "acceptEdits" }).result).toMatchObject({ cause: null });
    expect([read(cwd, "a"), server.requests[2]?.lastText]).toEqual(["new", expect.stringContaining("Try it again")]);
  });

  test("and what it did in its copy is kept, not merged", async () => {
    const { mapParts, cwd } = await repositoryScene({ a: [write("half"), "<blocked>No compiler.</blocked>"] });
    const child = (await mapParts().result).agents[1];
    expect([child?.cause, read(cwd, "half")]).toEqual(["blocked", undefined]);
    expect(git(cwd, "show", `${child?.isolation?.unmerged?.branch}:half`)).toBe("new");
  });

  test("and a suite still runs its checks", async () => {
    const { suite } = await suiteScene(({ turn, prompt }) => (turn === 0 ? write("a") : prompt));
    const cases = ["right", "wrong"].map((id) => ({ id, prompt: id, target: "right" }));
    const result = await suite({ cases }, { deny: ["Write"], plain: false }).result;
    expect(outcomes(result)).toEqual(["passed", "failed"]);
    expect(result.cases.map(({ agent_status, checks }) => [agent_status, checks.length])).toEqual([
      ["failed", 1],
      ["failed", 1],
    ]);
  });
});

describe("an agent that stops half way", () => {
  const half = todos("completed", "in_progress", "pending");
  const PROMISE = "Next I will do the other two.";

  test("is asked to go on, and completes when it does", async () => {
    const { child, requests } = await childGiving([half, PROMISE, todos("completed"), "All three."]);
    expect(requests[2]?.lastText).toContain("- step 2\n- step 3");
    expect(child).toMatchObject({ status: "completed", summary: "All three.", open_todos: [] });
  });

  test("fails after it was asked three times, with its open todos in its report", async () => {
    const { child, told, requests } = await childGiving([half, PROMISE]);
    expect(requests).toHaveLength(5);
    expect(child).toMatchObject({ status: "failed", cause: "open_todos", open_todos: ["step 2", "step 3"] });
    expect(told).toContain(`${PROMISE}\n\nOpen todos:\n- step 2\n- step 3`);
  });

  test("is not asked when it is blocked or at a limit, and its report still lists them", async () => {
    const blocked = await childGiving([half, "<blocked>No key.</blocked>"]);
    const cutOff = await childGiving([half, "Out of turns."], { maxTurns: 2 });
    for (const { child, requests } of [blocked, cutOff])
      expect([requests.length, child?.summary]).toEqual([2, expect.stringContaining("Open todos:\n- step 2")]);
  });

  test("keeps its report if it had only forgotten to tick them off", async () => {
    const report = "The cause is an off-by-one error in parse(). ".repeat(5).trim();
    const { child } = await childGiving([half, report, todos("completed"), "Ticked."]);
    expect(child?.summary).toBe(`${report}\n\nTicked.`);
  });

  test.each([
    ["Found it in a.js. Now I'll update the callers:", 3],
    ["Let me check b.js next.", 3],
    ["There are two callers. Let me know if you want more.", 2],
    ["Next I will be brief. The answer is 4.", 2],
  ])("with no list, is asked once if it only announces its next step: %j", async (remark, requestCount) => {
    const { child, requests } = await childGiving([shell("ls"), remark]);
    expect([child?.status, requests.length]).toEqual(["completed", requestCount]);
  });

  test("leaves a fork none of its todos", async () => {
    const fork = { calls: [task("part", { subagent_type: "fork" })] };
    const { run } = await scene(({ turn, lastText }) =>
      lastText.includes("part") ? "Part done." : ([half, fork, todos()][turn] ?? "Done."),
    );
    expect((await run().result).agents[1]).toMatchObject({ status: "completed", turns: 1 });
  });
});

test("in a conversation the parent may end its reply with todos open and edits denied", async () => {
  const { run, server } = await scene(({ turn }) => [todos("pending"), write("a")][turn] ?? "Shall I go on?");
  const job = run({ interactive: true });
  for await (const event of job) {
    if (event.type !== "agent_end") continue;
    expect([event.status, server.requests.length]).toEqual(["completed", 3]);
    break;
  }
  await job.stop();
  await job.result;
});
