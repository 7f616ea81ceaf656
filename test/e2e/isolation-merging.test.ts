import { diff, redo, undo } from "brood";
import type { ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, read, write } from "../support/repository.js";
import { after, folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { collect, statuses, task, until } from "../support/scene.js";

describe("a conflict", () => {
  /** Both change one line, and `late` hands in after `early` has landed. Then it plays `remedy`. */
  async function rivals(...remedy: ReturnType<typeof shell>[]) {
    const stage = await repositoryScene(
      {
        early: [after(() => until(() => stage.requestsOf("late").length > 0), shell("echo early > word"))],
        late: [
          shell("echo late > word"),
          after(() => until(() => read(stage.cwd, "word") === "early\n"), "Done."),
          ...remedy,
        ],
      },
      { word: "old\n" },
    );
    return stage;
  }

  test("goes back to the child with markers, and what the child makes of it lands", async () => {
    const { mapParts, requestsOf, cwd } = await rivals(shell("cat word; echo both > word"));
    const { result, of } = await collect(mapParts());
    expect(requestsOf("late")[2]?.lastText).toMatch(/conflicts with other changes in word/);
    expect(requestsOf("late")[3]?.results[0]?.text).toMatch(/<{7} .*\nearly\n={7}\nlate\n>{7} /);
    expect(
      of("merge")
        .map(({ outcome }) => outcome)
        .sort(),
    ).toEqual(["conflict", "merged", "merged"]);
    expect([result.status, read(cwd, "word")]).toEqual(["completed", "both\n"]);
  });

  test("that outlasts the child's attempts stays on a branch, and the child is not completed", async () => {
    fullOnly();
    const { mapParts, requestsOf, cwd, options } = await rivals();
    const { status, agents, session_id } = await mapParts({ mergeAttempts: 2 }).result;
    const branch = `brood-${session_id}/${agents[2]?.id}`;
    expect(agents[2]).toMatchObject({
      status: "failed",
      error: expect.stringMatching(/conflicts with other changes in word\.$/),
      files_changed: [],
      isolation: { unmerged: { branch, files: ["word"] } },
    });
    expect([status, requestsOf("late").length]).toEqual(["failed", 3]);
    expect([read(cwd, "word"), git(cwd, "show", `${branch}:word`)]).toEqual(["early\n", "late"]);
    expect(String(await diff(session_id, "late", options))).toContain("-old\n+late");
  });
});

describe("a check", () => {
  test("that fails goes back with its output, and only mended work lands", async () => {
    fullOnly();
    const { mapParts, requestsOf, cwd } = await repositoryScene({
      mends: [shell("echo BUG > one"), "Done.", shell("echo fine > one")],
      insists: [shell("echo BUG > two")],
    });
    const result = await mapParts({ verify: `! grep -s BUG "$PWD/one" two | grep .` }).result;
    const sentBack = requestsOf("mends")[2] as ScriptedRequest;
    expect(sentBack.lastText).toContain(`${folderOf(sentBack)}/one:BUG`);
    expect(statuses(result)).toEqual(["completed", "failed"]);
    expect([read(cwd, "one"), read(cwd, "two")]).toEqual(["fine\n", undefined]);
  });

  test("that outlasts its timeout has failed", async () => {
    const { mapParts, cwd } = await repositoryScene({ slow: [shell("touch slow")] });
    const { agents } = await mapParts({ verify: "sleep 600 # {item}", verifyTimeout: 0.1, mergeAttempts: 1 }).result;
    expect(agents[1]).toMatchObject({ status: "failed", error: expect.stringContaining("timed out") });
    expect(read(cwd, "slow")).toBeUndefined();
  });

  test("that fails at the start stops a map before any request, unless it names the item", async () => {
    const { command, server, mapParts } = await repositoryScene({ made: [shell("touch made")] }, { a: "" });
    const { code, stderr } = await command(["map", "do {item}", "--glob", "a", "--verify", "cat absent"]);
    expect([code, server.requests]).toEqual([2, []]);
    expect(stderr).toMatch(/fails before any change[^]*absent: No such file/);
    expect((await mapParts({ verify: "test -e {item}" }).result).status).toBe("completed");
  });

  test("that fails at the start is a warning to a run, whose children may mend it", async () => {
    const { runLead } = await repositoryScene({ lead: [{ calls: [task("mend")] }], mend: [shell("touch made")] });
    const { events, result } = await collect(runLead({ verify: "test -e made" }));
    expect(events.find(({ type }) => type === "warning" || type === "request_start")).toMatchObject({
      message: expect.stringContaining("fails before any change"),
    });
    expect(result.agents[1]).toMatchObject({ status: "completed", files_changed: ["made"] });
  });

  test("may be run by children unasked, but nothing more may", async () => {
    const { mapParts, requestsOf } = await repositoryScene(
      { child: [shell("sh check"), shell("sh check again")] },
      { check: "echo checked" },
    );
    const result = await mapParts({ verify: "sh check", allow: [], permissionMode: "default" }).result;
    expect(requestsOf("child")[1]?.results[0]?.text).toContain("checked");
    expect(result.permission_denials).toMatchObject([{ tool_input: { command: "sh check again" } }]);
  });

  test("that a model asks for is judged as a Bash call, and runs beside the user's", async () => {
    const log = tempFolder();
    const { runLead, cwd } = await repositoryScene(
      {
        lead: [{ calls: [task("refused", { verify: "sh check other" }), task("child", { verify: "sh check model" })] }],
        child: [shell("touch made")],
      },
      { check: `! test -e made || echo $1 >> ${log}/checks` },
    );
    const result = await runLead({ verify: "sh check user", allow: ["Bash(sh check model)", "Bash(touch made)"] })
      .result;
    expect(result.permission_denials).toMatchObject([{ tool_name: "Task", tool_input: { prompt: "refused" } }]);
    expect([statuses(result), read(log, "checks"), read(cwd, "made")]).toEqual([["completed"], "user\nmodel\n", ""]);
  });
});

describe("merged work", () => {
  const twoEdits = { one: [shell("echo 1 >> a")], two: [shell("echo 2 > b")] };

  test("lands as a commit for each child with --branch, and the user's files stay", async () => {
    const { mapParts, cwd } = await repositoryScene({ ...twoEdits, idle: [] }, { a: "0\n" });
    write(cwd, { draft: "mine" });
    const before = everyByte(cwd);
    expect(await mapParts({ branch: "review" }).result).toMatchObject({ status: "completed", branch: "review" });
    expect(git(cwd, "log", "--format=%s", "main..review").split("\n").sort()).toEqual(["do one", "do two"]);
    expect(git(cwd, "diff", "--name-only", "main", "review")).toBe("a\nb");
    expect(everyByte(cwd)).toEqual(before);
  });

  test("is told apart from a child that changed nothing, for the parent and the user", async () => {
    fullOnly();
    const lead = [{ calls: [task("do {item}", { items: ["one", "idle"] })] }];
    const { command, requestsOf } = await repositoryScene({ ...twoEdits, lead });
    const { stderr } = await command(["run", "lead", "--isolation", "worktree", "--allow", "Bash"]);
    expect(requestsOf("lead")[1]?.results[0]?.text).toMatch(
      /"one".* merged="yes"[^]*"idle".* merged="it changed nothing"/,
    );
    expect(stderr).toMatch(/changed nothing.*idle/i);
  });

  test("is asked of a child that only talks, if the check of its item fails", async () => {
    const scripts = { late: ["Done.", shell("echo typed > late")], never: [] };
    const { mapParts, requestsOf, cwd } = await repositoryScene(scripts, { late: "", never: "" });
    const { agents } = await mapParts({ verify: "grep -q typed {item}" }).result;
    expect(requestsOf("late")[1]?.lastText).toMatch(/no file was changed, and `grep -q typed .*late.*` fails/);
    expect(read(cwd, "late")).toBe("typed\n");
    expect(agents.slice(1)).toMatchObject([{ status: "completed" }, { status: "failed", cause: "not_merged" }]);
  });

  test("is shown by diff and taken back by undo, for one child or all", async () => {
    fullOnly();
    const { mapParts, command, cwd, options } = await repositoryScene(twoEdits, { a: "0\n" });
    const before = everyByte(cwd);
    const { session_id, agents } = await mapParts().result;
    const filesIn = (patch: string) => patch.match(/(?<=^\+\+\+ b\/).*/gm);
    expect(filesIn((await command(["diff", "last"])).stdout)).toEqual(["a", "b"]);
    expect(filesIn(String(await diff(session_id, "two", options)))).toEqual(["b"]);

    expect(await undo(session_id, "two", options)).toEqual({ agents: [agents[2]?.id], files: ["b"] });
    expect([read(cwd, "a"), read(cwd, "b")]).toEqual(["0\n1\n", undefined]);
    expect((await command(["undo", "last"])).code).toBe(0);
    expect([everyByte(cwd), String(await diff(session_id, undefined, options))]).toEqual([before, ""]);
  });

  test("is replaced by that of a redo", async () => {
    fullOnly();
    const { mapParts, cwd, options } = await repositoryScene(twoEdits, { a: "0\n" });
    const before = everyByte(cwd);
    const { session_id } = await mapParts().result;
    const { agents } = await redo(session_id, ["one"], options).result;
    expect(agents[1]).toMatchObject({ status: "completed", files_changed: ["a"], undone: false });
    expect([read(cwd, "a"), read(cwd, "b")]).toEqual(["0\n1\n", "2\n"]);
    await undo(session_id, undefined, options);
    expect(everyByte(cwd)).toEqual(before);
  });
});
