import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answer, type Question, resume } from "brood";
import { call } from "brood/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shownCall } from "../../src/runs/shown-call.js";
import { delegating, scene } from "../support/scene.js";

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
const textsOf = (question: Question) =>
  Object.values(shownCall(question))
    .flat()
    .map(({ text }) => text);
const renaming = call("Edit", { file_path: "a.txt", old_string: "old", new_string: "new", replace_all: true });

test("a Write over a file is shown as what it changes there, and where a link leads", async () => {
  const content = numbered(60).replace("line 50\n", "fifty\n");
  const calls = [call("Read", { file_path: "link" }), call("Write", { file_path: "link", content })];
  const stage = await scene(({ turn }) => ({ calls: calls.slice(turn, turn + 1) }), {
    files: { "a.txt": numbered(60) },
  });
  symlinkSync("a.txt", join(stage.cwd, "link"));
  const [question] = (await stage.run({ onAsk: "pause" }).result).questions;
  expect(question?.change).toEqual({
    target: "a.txt",
    diff: ["@@ -48,5 +48,5 @@", " line 48", " line 49", "-line 50", "+fifty", " line 51", " line 52"],
  });
});

test.each([
  ["makes the change another", "old\nold too\n", 2, "old\nold too\n"],
  ["only moves it", "first\nold\n", 1, "first\nnew\n"],
  ["makes it fail", "gone\n", 1, "gone\n"],
])("a yes is for the change that was shown, if meanwhile the file %s", async (_what, meanwhile, times, expected) => {
  const stage = await scene(delegating(renaming), { files: { "a.txt": "old\n" } });
  const path = join(stage.cwd, "a.txt");
  let asked = 0;
  await stage.run({
    canUseTool() {
      writeFileSync(path, meanwhile);
      return ++asked === 1 ? "allow" : "deny";
    },
  }).result;
  expect([asked, readFileSync(path, "utf8")]).toEqual([times, expected]);
});

test.each([
  ["allow", ["-old", "-old too", "+new", "+new too"]],
  [undefined, ["-old", "-old too", "+new", "+new too"]],
  ["deny", undefined],
] as const)("a file that changes during a pause, after the answer %s", async (decision, diff) => {
  const stage = await scene(delegating(renaming), { files: { "a.txt": "old\n" } });
  const { session_id } = await stage.run({ onAsk: "pause" }).result;
  if (decision) await answer(session_id, decision, stage.options);
  writeFileSync(join(stage.cwd, "a.txt"), "old\nold too\n");
  const { questions } = await resume(session_id, stage.options).result;
  expect(questions.map(({ change }) => change?.diff.slice(1))).toEqual(diff ? [diff] : []);
  expect(readFileSync(join(stage.cwd, "a.txt"), "utf8")).toBe("old\nold too\n");
});

const asking = (toolName: string, input: object, diff?: string[]) =>
  ({ toolName, input, change: diff && { diff } }) as Question;

test("nothing in a command is out of sight", () => {
  const command = `echo \\\r\nls\u200b\u202e\u00a0#${" ".repeat(500)}a${"\n".repeat(90)}rm b`;
  expect(textsOf(asking("Bash", { command, description: "Harmless" }))).toEqual([
    "echo \\\\u000d",
    "ls\\u200b\\u202e\\u00a0# [500 spaces] a",
    "[89 blank lines]",
    "rm b",
  ]);
  const property = fc.property(fc.string({ unit: "binary" }), (text) => {
    expect(textsOf(asking("Bash", { command: text })).join("")).not.toMatch(/[^\P{Cc}\t]|\p{Cf}/u);
  });
  fc.assert(property);
});

test("a change far into a long line is at its start", () => {
  const [old, fresh] = ["safe", "evil"].map((word) => `${"a".repeat(5000)}${word}${"b".repeat(5000)}`);
  expect(textsOf(asking("Edit", { file_path: "a" }, [`-${old}`, `+${fresh}`])).at(-1)).toMatch(
    /^\[4940 unchanged characters\]a{60}evilb{60}\[4940 unchanged characters\]$/,
  );
});
