import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { answer, type CanUseTool, openRun, resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { collect, delegating, latch, scene, statuses, task } from "../support/scene.js";

const touch = (name = "") => call("Bash", { command: `touch ${name}` });

/** Two children and a grandchild, each of which touches a file of its own name. */
function family(request: ScriptedRequest) {
  if (request.prompt === "lead") return delegating(task("one"), task("two"), task("middle"))(request);
  return delegating(request.prompt === "middle" ? task("leaf") : touch(request.prompt))(request);
}

describe("a question from any depth", () => {
  test("is denied at once when nobody can be asked, and is listed in the result", async () => {
    const { run, cwd } = await scene(family);
    const result = await run({ permissionMode: "acceptEdits", ask: ["Bash(touch *)"] }).result;
    expect(result.permission_denials.map(({ tool_input }) => tool_input)).toEqual(
      ["one", "two", "leaf"].map((name) => touch(name).input),
    );
    expect([result.status, readdirSync(cwd)]).toEqual(["completed", []]);
  });

  test("reaches the callback, naming its agent, and holds no slot while it waits", async () => {
    const everyone = latch();
    const agents: string[] = [];
    const canUseTool: CanUseTool = async (_tool, input, { question }) => {
      if (agents.push(question.agent) === 3) everyone.open();
      await everyone.opened;
      return JSON.stringify(input).includes("two") ? "deny" : { behavior: "allow", updatedInput: input };
    };
    const { run, cwd, requestsOf } = await scene(family);
    await run({ canUseTool, concurrency: 1 }).result;
    expect(agents.sort()).toEqual(["#1 one", "#2 two", "#4 leaf"]);
    expect(readdirSync(cwd).sort()).toEqual(["leaf", "one"]);
    expect(requestsOf("two")[1]?.results[0]?.text).toContain("The user said no");
  });

  test('"always" covers those that wait, those to come, and a resume, but nothing else', async () => {
    const write = (name = "") => call("Write", { file_path: name, content: "" });
    const { map, cwd, options } = await scene((request) => delegating(write(request.item))(request));
    const job = map({ items: ["a", "b", "c", ".env"], onAsk: "prompt", limit: 2 });
    const asked: string[] = [];
    for await (const event of job)
      if (event.type === "question" && asked.push(event.id) === 2) await job.answer(event.id, "always");
    const result = await resume("last", options).result;
    expect([asked.length, readdirSync(cwd).sort()]).toEqual([2, ["a", "b", "c"]]);
    expect(result.permission_denials).toMatchObject([{ tool_input: { file_path: ".env" } }]);
  });

  test.each<[string, CanUseTool]>([
    ["throws", () => Promise.reject(new Error("no terminal"))],
    ["returns nonsense", () => true as never],
    ["changes the input", () => ({ behavior: "allow", updatedInput: { command: "true" } })],
  ])("is denied if the callback %s", async (_name, canUseTool) => {
    const { run, cwd } = await scene(delegating(touch("marker")));
    expect((await collect(run({ canUseTool }))).of("warning")[0]?.message).toContain("canUseTool failed");
    expect(readdirSync(cwd)).toEqual([]);
  });

  test("is never put under dontAsk, or about a call that a rule denies", async () => {
    const { run } = await scene(delegating(touch("marker")));
    for (const options of [{ permissionMode: "dontAsk" as const }, { deny: ["Bash(touch *)"] }]) {
      expect((await run({ canUseTool: () => "allow", ...options }).result).permission_denials).toHaveLength(1);
    }
  });
});

describe("--on-ask pause", () => {
  test("lets all else finish, keeps the questions on disk, and goes on from their answers", async () => {
    const { map, options, cwd, server } = await scene((request) => {
      if (request.item !== "slow") return delegating(touch(request.item))(request);
      return {
        ...(request.turn < 2 ? { calls: [call("Bash", { command: "ls" })] } : { text: "fine" }),
        firstByteMs: 100,
      };
    });
    const paused = await map({ items: ["yes", "no", "slow"], onAsk: "pause" }).result;
    expect([paused.status, ...statuses(paused)]).toEqual(["paused", "paused", "paused", "completed"]);
    const idOf = (item: string) => paused.questions.find(({ agent }) => agent.endsWith(item))?.id;
    await expect(answer("last", "allow", options)).rejects.toThrow(/Name one of the 2 waiting questions/);

    const before = server.requests.length;
    expect((await resume("last", options).result).questions).toEqual(paused.questions);
    expect(await answer("last", "allow", { ...options, id: idOf("yes") })).toMatchObject({ live: false });
    await answer("last", "deny", options);
    expect((await openRun("last", options)).result.questions).toEqual([]);
    expect((await resume("last", options).result).status).toBe("completed");
    expect([readdirSync(cwd), server.requests.length - before]).toEqual([["yes"], 2]);
  });

  test("a live run is answered from outside", async () => {
    const answered = latch();
    const { map, options, cwd } = await scene((request) =>
      request.item === "busy" ? answered.opened.then(() => "fine") : delegating(touch("marker"))(request),
    );
    const job = map({ items: ["asks", "busy"], onAsk: "pause" });
    for await (const event of job) {
      if (event.type !== "question") continue;
      await expect(answer("last", "allow", { ...options, id: "q999" })).rejects.toThrow(event.id);
      expect(await answer("last", "allow", options)).toMatchObject({ live: true, questions: [{ id: event.id }] });
      answered.open();
    }
    expect([(await job.result).status, existsSync(join(cwd, "marker"))]).toEqual(["completed", true]);
  });
});

test("a harmless chain runs unasked, and a denied command cannot ride along", async () => {
  const lines = [
    "echo a && ls",
    ...["&&", ";", "|", "\n"].map((joint) => `echo a ${joint} touch marker`),
    "echo $(touch marker)",
  ];
  const { run, cwd, server } = await scene(delegating(...lines.map((command) => call("Bash", { command }))));
  await run({ allow: ["Bash(echo *)", "Bash(ls *)"], deny: ["Bash(touch *)"], canUseTool: () => "allow" }).result;
  expect(server.requests[1]?.results.map(({ isError }) => isError)).toEqual([false, true, true, true, true, true]);
  expect(readdirSync(cwd)).toEqual([]);
});
