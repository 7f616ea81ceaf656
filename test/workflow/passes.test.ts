import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { diff, redo, undo } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { commitAll, git } from "../support/repository.js";
import { latch, until } from "../support/scene.js";
import { FAILS, scriptOf, workflowScene } from "./scene.js";

const ITEMS = "const items = Array.from({ length: 10 }, (_, n) => n);";
const write = (file_path: string, content: string) => ({ calls: [call("Write", { file_path, content })] });

describe("after the script has ended, a resume buys only what must run", () => {
  test.each([
    [
      "a pipeline",
      'return pipeline(items, (n) => agent("a" + n), (a) => agent("b" + a), (b) => agent("c" + b));',
      ["a2", "bA2", "cBA2"],
    ],
    [
      "a parallel for each stage",
      `let all = items; for (const name of "abc") all = await parallel(all.map((last) => () => (last === null ? null : agent(name + last)))); return all;`,
      ["a2", "bA2", "cBA2"],
    ],
    ["agents in a row", 'const all = []; for (const n of items) all.push(await agent("a" + n)); return all;', ["a2"]],
  ])("in %s", async (_name, body, bought) => {
    fullOnly();
    let isDown = true;
    const stage = await workflowScene(({ prompt }) => (isDown && prompt === "a2" ? FAILS : prompt.toUpperCase()));
    const { session_id, cause } = await stage.flow(ITEMS + body).result;
    isDown = false;
    stage.newPrompts();
    const mended = await stage.again(session_id);
    expect([cause, mended.status, stage.newPrompts()]).toEqual(["agents_failed", "completed", bought]);
    expect(mended.structured_output).not.toContain(null);
    expect([(await stage.again(session_id)).structured_output, stage.newPrompts()]).toEqual([
      mended.structured_output,
      [],
    ]);
  });

  test("with an edited script, wherever a call now stands, and even after a pass that threw at once", async () => {
    let count = 0;
    const stage = await workflowScene(({ prompt }) => `${prompt}${++count}`);
    const { session_id } = await stage.flow('await agent("a"); await agent("a"); await agent("b"); oops();').result;
    stage.newPrompts();
    expect((await stage.again(session_id, { script: scriptOf("oops();") })).cause).toBe("script_error");
    writeFileSync(
      join(stage.cwd, "next.js"),
      scriptOf(
        'return [await agent("b", { label: "new", phase: "New" }), await agent("a"), await agent("a"), await agent("a"), await agent("b", { effort: "low" })];',
      ),
    );
    const { code, stdout } = await stage.command(["resume", session_id, "--script", "next.js"]);
    expect([code, JSON.parse(stdout), stage.newPrompts()]).toEqual([0, ["b3", "a1", "a2", "a4", "b5"], ["a", "b"]]);
  });

  test("when prompts depend on the order of results, and on the budget", async () => {
    const second = latch();
    const stage = await workflowScene(async ({ prompt }) => {
      if (prompt === "one") await second.opened;
      if (prompt === "then two") second.open();
      return prompt;
    });
    const body = `const order = [];
      await parallel(["one", "two"].map((word) => async () => { order.push(await agent(word)); await agent("then " + order); }));
      return agent("spent " + budget.spent());`;
    const first = await stage.flow(body).result;
    expect(stage.newPrompts()).toContain("then two,one");
    expect([(await stage.again(first.session_id)).result, stage.newPrompts()]).toEqual([first.result, []]);
  });

  test("what only looked runs again if its files have changed since, and an effect never does", async () => {
    fullOnly();
    let isDown = true;
    const turns: Record<string, unknown> = {
      "edit a": write("a", "new"),
      "review a": { calls: [call("Read", { file_path: "a" })] },
      "review b": { calls: [call("Read", { file_path: "b" })] },
      "run tests": { calls: [call("Bash", { command: "make test" })] },
      deploy: { calls: [call("Bash", { command: "make deploy" })] },
    };
    const stage = await workflowScene(
      ({ prompt, turn }) => (isDown && prompt === "edit a" ? FAILS : turn === 0 ? (turns[prompt] as string) : "done"),
      {
        files: { b: "b", ".gitignore": "log\n", "bin/make": '#!/bin/sh\necho "$1" >> log; cat a 2>/dev/null; true' },
      },
    );
    commitAll(stage.cwd);
    const options = { allow: ["Bash", "Write"], env: { PATH: `${stage.cwd}/bin:${process.env.PATH}` } };
    const body = `await sh("chmod +x bin/make");
      for (const prompt of ${JSON.stringify(Object.keys(turns))}) await agent(prompt);
      await sh("make publish");
      return [(await sh("make lint")).stdout, await glob("a"), await read("b")];`;
    const { session_id, structured_output } = await stage.flow(body, options).result;
    expect(structured_output).toEqual(["", [], "b"]);
    isDown = false;
    stage.newPrompts();
    expect((await stage.again(session_id, options)).structured_output).toEqual(["new", ["a"], "b"]);
    expect(new Set(stage.newPrompts())).toEqual(new Set(["edit a", "review a", "run tests"]));
    expect(readFileSync(join(stage.cwd, "log"), "utf8").trim().split("\n")).toEqual([
      "test",
      "deploy",
      "publish",
      "lint",
      "test",
      "lint",
    ]);
    await stage.again(session_id, options);
    expect(stage.newPrompts()).toEqual([]);
  });

  test("a command that changes no file outdates those that look, and one that is repeatable only looks", async () => {
    fullOnly();
    const stage = await workflowScene(undefined, {
      files: { ".gitignore": "go\n", "last.sh": "git log -1 --format=%s" },
    });
    commitAll(stage.cwd);
    const body = `await sh("test -e go && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m later");
      const all = [await sh("git log -1 --format=%s"), await sh("sh last.sh", { repeatable: true }), await sh("sh last.sh")];
      return all.map(({ stdout }) => stdout === "later\\n");`;
    const { session_id } = await stage.flow(body, { allow: ["Bash"] }).result;
    writeFileSync(join(stage.cwd, "go"), "");
    expect((await stage.again(session_id)).structured_output).toEqual([true, true, false]);
  });

  test("what a program has written anew to an ignored file is read anew, and the user's own edits are not", async () => {
    const files = {
      ".gitignore": "out\n",
      go: "1",
      "test.sh": "mkdir -p out; cp go out/report; touch out/$(cat go); false",
    };
    const stage = await workflowScene(undefined, { files });
    commitAll(stage.cwd);
    const body = 'await sh("sh test.sh"); return [await read("out/report"), await glob("out/?"), await read("go")];';
    const { session_id } = await stage.flow(body, { allow: ["Bash"] }).result;
    writeFileSync(join(stage.cwd, "go"), "2");
    expect((await stage.again(session_id)).structured_output).toEqual(["2", ["out/1", "out/2"], "1"]);
  });

  test("an option cannot stand in for the prompt", async () => {
    const stage = await workflowScene();
    const { session_id } = await stage.flow('return agent(args, { prompt: "same" });', { args: "a" }).result;
    expect((await stage.again(session_id, { args: "b" })).result).toBe("B");
  });

  test("the advice is to mend the script only if nothing else went wrong", async () => {
    fullOnly();
    const stage = await workflowScene(() => FAILS, {
      files: { "job.js": scriptOf("(args && (await agent(args))).length;") },
    });
    const endings = await Promise.all([[], ["a"]].map((args) => stage.command(["workflow", "job.js", ...args])));
    expect(endings.map(({ stderr }) => /brood resume \w+(.*)/.exec(stderr)?.[1])).toEqual([" --script FILE", ""]);
  });

  test("a redo runs that agent afresh, and whatever follows from its new answer", async () => {
    let count = 0;
    const stage = await workflowScene(({ prompt }) => (prompt === "a" ? `a${++count}` : prompt));
    const { session_id } = await stage.flow('return [await agent("after " + (await agent("a"))), await agent("b")];')
      .result;
    stage.newPrompts();
    expect((await redo(session_id, ["1"], stage.options).result).structured_output).toEqual(["after a2", "b"]);
    expect(stage.newPrompts()).toEqual(["a", "after a2"]);
  });
});

describe("a workflow is an ordinary run", () => {
  test("a pause for money never reaches the script as null, and its log is not written twice", async () => {
    const stage = await workflowScene(({ prompt }) => ({ text: prompt, outputTokens: 8000 }));
    const paused = await stage.flow(`${ITEMS} log("begun"); return parallel(items.map((n) => () => agent("a" + n)));`, {
      maxBudgetUsd: 0.4,
    }).result;
    expect(paused).toMatchObject({ status: "paused", cause: "budget_usd" });
    expect(paused.total_cost_usd).toBeLessThanOrEqual(0.4);
    const done = await stage.again(paused.session_id, { maxBudgetUsd: 20 });
    expect(done.structured_output).toEqual(Array.from({ length: 10 }, (_, n) => expect.stringContaining(`a${n}`)));
    expect(
      readFileSync(join(stage.home, "runs", done.session_id, "run.jsonl"), "utf8").match(/"workflow_log"/g),
    ).toHaveLength(1);
  });

  test("an agent can be sent a message or stopped, and the script cannot", async () => {
    const held = latch();
    const stage = await workflowScene(async ({ prompt, turn, lastText }) => {
      if (prompt === "b") return { fault: "hang" };
      await held.opened;
      return turn === 0 ? "early" : lastText;
    });
    const job = stage.flow('return parallel([() => agent("a"), () => agent("b")]);');
    await until(() => stage.server.requests.length === 2);
    await expect(job.send("root", "hello")).rejects.toThrow("A workflow has no parent");
    await job.send(1, "one more thing");
    await job.stop(2);
    held.open();
    expect((await job.result).structured_output).toEqual([expect.stringContaining("one more thing"), null]);
  });

  test("a command that an interrupt cut off is not run again", async () => {
    const stage = await workflowScene(undefined, { files: { log: "" } });
    const job = stage.flow('return (await sh("echo ran >> log; sleep 60")).code;', { allow: ["Bash"] });
    await until(() => readFileSync(join(stage.cwd, "log"), "utf8"));
    await job.stop();
    const { session_id, status } = await job.result;
    expect([status, (await stage.again(session_id)).structured_output]).toEqual(["cancelled", 137]);
    expect(readFileSync(join(stage.cwd, "log"), "utf8")).toBe("ran\n");
  });
});

describe("work in copies", () => {
  const writer = ({ prompt, turn }: ScriptedRequest) =>
    turn === 0 ? write(prompt.split("=")[0] as string, prompt.split("=")[1] as string) : "Written.";
  async function repository() {
    const stage = await workflowScene(writer, { files: { "check.sh": "! grep -rq bad --include='*.txt' ." } });
    commitAll(stage.cwd);
    return {
      ...stage,
      changed: () =>
        git(stage.cwd, "status", "--porcelain")
          .split("\n")
          .filter(Boolean)
          .map((line) => line.slice(3)),
    };
  }
  const edits = { permissionMode: "acceptEdits" as const, mergeAttempts: 1 };

  test("is left on a branch by isolation alone, and merged before the call returns with merge or verify", async () => {
    fullOnly();
    const stage = await repository();
    const result = await stage.flow(
      `const text = await agent("aside.txt=1", { isolation: "worktree" });
      await agent("merged.txt=2", { merge: true });
      await agent("checked.txt=3", { verify: "sh check.sh" });
      return [text, await agent("refused.txt=bad", { verify: "sh check.sh" }), await glob("*.txt")];`,
      { ...edits, allow: ["Bash(sh check.sh)"] },
    ).result;
    const branch = result.agents[1]?.isolation?.unmerged?.branch as string;
    expect(result.structured_output).toEqual([expect.stringContaining(branch), null, ["checked.txt", "merged.txt"]]);
    expect(git(stage.cwd, "show", `${branch}:aside.txt`)).toBe("1");
    expect(String(await diff(result.session_id, undefined, stage.options))).toContain("merged.txt");
    await undo(result.session_id, undefined, stage.options);
    expect(stage.changed()).toEqual([]);
  });

  test("with --verify, the script's own commands change the user's files only through the check", async () => {
    fullOnly();
    const stage = await repository();
    const body = `await sh("echo good > own.txt"); await agent("child.txt=1"); const seen = await read("child.txt"); await sh("echo bad > late.txt"); return seen;`;
    const result = await stage.flow(body, { ...edits, verify: "sh check.sh" }).result;
    expect(result).toMatchObject({ status: "failed", cause: "not_merged", structured_output: "1" });
    expect(stage.changed()).toEqual(["child.txt", "own.txt"]);
  });

  test.each([{}, { verify: "sh check.sh" }, { verify: "sh check.sh", verifyAt: "end" as const }])(
    "with --branch and %o, the script sees what has landed, and adds to it",
    async (more) => {
      fullOnly();
      const stage = await repository();
      const body = `await agent("a.txt=1"); await sh("cp a.txt b.txt"); await agent("c.txt=3");
        return [await glob("*.txt"), (await sh("sh check.sh")).code];`;
      const result = await stage.flow(body, { ...edits, ...more, branch: "work", allow: ["Bash(sh check.sh)"] }).result;
      expect(result).toMatchObject({ status: "completed", structured_output: [["a.txt", "b.txt", "c.txt"], 0] });
      expect([git(stage.cwd, "show", "work:b.txt"), stage.changed()]).toEqual(["1", []]);
    },
  );

  test("what read a file that a redo took back runs again", async () => {
    const stage = await repository();
    const { session_id } = await stage.flow('await agent("a.txt=1"); return read("a.txt").catch(() => "gone");', edits)
      .result;
    const again = await redo(session_id, ["1"], { ...stage.options, prompt: "b.txt=2" }).result;
    expect([again.result, stage.changed()]).toEqual(["gone", ["b.txt"]]);
  });

  test("undo says so when it takes back what only the script did", async () => {
    const stage = await repository();
    await stage.flow('await sh("echo 1 > own.txt");', edits).result;
    expect((await stage.command(["undo", "last"])).stderr).toContain("Took back the work of the script, in 1 file.");
    expect(stage.changed()).toEqual([]);
  });

  test("with --verify-at end, nothing lands until the script has ended, which a mended script can do", async () => {
    fullOnly();
    const stage = await repository();
    const body = 'await agent("a.txt=bad"); await sh("echo good > a.txt"); await agent("b.txt=1");';
    const { session_id, cause } = await stage.flow(`${body} oops();`, {
      ...edits,
      verify: "sh check.sh",
      verifyAt: "end",
    }).result;
    expect([cause, stage.changed()]).toEqual(["script_error", []]);
    stage.newPrompts();
    expect(
      (await stage.again(session_id, { script: scriptOf(`${body} return glob("*.txt");`) })).structured_output,
    ).toEqual(["a.txt", "b.txt"]);
    expect([stage.changed(), stage.newPrompts()]).toEqual([["a.txt", "b.txt"], []]);
  });
});
