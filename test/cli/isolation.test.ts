import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Script } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { commitAll } from "../support/repository.js";
import { scene } from "../support/scene.js";
import { suggested } from "./reading.js";
import { terminal } from "./terminal.js";

const CONTENT = "one\r\n\x1b[2Jtwo\r\nno newline";
const MAP = ["map", "do {item}", "--items", "-", "--permission-mode", "acceptEdits"];

/** Each item writes a file of its name, but for `idle`. */
const writer: Script = ({ item, turn }) =>
  turn === 0 && item !== "idle" ? { calls: [{ name: "Write", input: { file_path: item, content: CONTENT } }] } : "done";

async function repository(script: Script) {
  const stage = await scene(script, { files: { "a.txt": "a\n" } });
  commitAll(stage.cwd);
  return stage;
}

test("progress and the ending tell what merged, what failed its check and is kept, and who changed nothing", async () => {
  const { command } = await repository(writer);
  const { code, stderr } = await command([...MAP, "--verify", "test ! -e bad", "--merge-attempts", "1"], {
    input: "good\nbad\nidle",
  });
  expect(code).toBe(1);
  expect(stderr).toContain("#1 good: merged 1 file");
  expect(stderr).toContain("#2 bad: not merged: the check failed");
  for (const text of [stderr, (await command(["show", "last"])).stdout]) {
    expect(text).toMatch(/Base commit: [0-9a-f]{12}.*\nMerged into your files, from 1 child, 1 file: good\n/);
    expect(text).toContain("1 child changed nothing: #3 idle");
    expect(text).toMatch(/The work of 1 child was not merged:\n +#2 bad: 1 file on branch \S+/);
  }
  expect((await command(["diff", "last", "bad"])).stdout).toContain("+++ b/bad");
});

test("with --branch the ending names the branch", async () => {
  const { command } = await repository(writer);
  expect((await command([...MAP, "--branch", "review"], { input: "b" })).stderr).toContain("Merged onto branch review");
});

test("undo takes one child's work back and then the rest, and a piped diff puts every byte in again", async () => {
  fullOnly();
  const { command, cwd } = await repository(writer);
  const { stderr } = await command([...MAP, "--isolation", "worktree"], { input: "b\nc" });
  const patch = (await command(suggested("diff", stderr))).stdout;
  expect(JSON.parse((await command(["diff", "last", "--json"])).stdout)).toEqual({ patch });

  expect(await command(["undo", "last", "b"])).toMatchObject({ code: 0, stdout: "b\n" });
  expect((await command(["show", "last"])).stdout).toContain("The work of 1 child was taken back: #1 b");
  expect(JSON.parse((await command([...suggested("undo", stderr), "--json"])).stdout).files).toEqual(["c"]);
  expect(existsSync(join(cwd, "c"))).toBe(false);
  expect(await command(["undo", "last"])).toMatchObject({ code: 0, stderr: expect.stringContaining("no work") });

  execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd, input: patch });
  expect(readFileSync(join(cwd, "b"), "utf8")).toBe(CONTENT);
});

test("an undo adds nothing to a run's time, and the item's report says that it was taken back", async () => {
  fullOnly();
  const { command } = await repository(writer);
  const first = JSON.parse((await command([...MAP, "--isolation", "worktree", "--json"], { input: "b" })).stdout);
  await command(["undo", "last"]);
  expect(JSON.parse((await command(["show", "last", "--json"])).stdout).duration_ms).toBe(first.duration_ms);
  expect((await command(["resume"])).stdout).toContain("## b (completed, taken back)");
});

test("on a terminal a diff spells out what the terminal would act on", async (context) => {
  fullOnly();
  const stage = await repository(writer);
  await stage.command([...MAP, "--isolation", "worktree"], { input: "b" });
  await terminal(context, stage, "diff last").shows(/\+\+\+ b\/b.*\+\\u001b\[2Jtwo/s);
});

test("a check that fails in silence before any change is said to have printed nothing", async () => {
  const { command } = await repository(writer);
  const { code, stderr } = await command([...MAP, "--verify", "false"], { input: "b" });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/fails before any change.*It printed nothing\./)]);
});
