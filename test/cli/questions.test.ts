import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openRun } from "brood";
import type { ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, latch, scene, task } from "../support/scene.js";
import { suggested } from "./reading.js";
import { terminal } from "./terminal.js";

const write = (name: string, content = "text") => ({ name: "Write", input: { file_path: `${name}.txt`, content } });
const PROMPT = /Allow it\? \[[a-zN/]+\]$/;

/** Two children and a grandchild, each of which writes a file. */
function family(request: ScriptedRequest) {
  const { prompt } = request;
  if (prompt === "lead") return delegating(task("one"), task("two"), task("boss"))(request);
  return delegating(prompt === "boss" ? task("deep") : write(prompt))(request);
}

describe("on a terminal", () => {
  test("two children and a grandchild that ask at once are answered one at a time, and Enter means no", async (context) => {
    const stage = await scene(family);
    const { shows, press, screen, exitCode } = terminal(context, stage, "run lead");
    await shows(PROMPT);
    const waiting = async () => (await openRun("last", stage.options)).result.questions;
    await expect.poll(waiting, { timeout: 30_000 }).toHaveLength(3);
    const keys = { one: ["y"], two: [], deep: ["yes"] };
    const left = new Set(Object.keys(keys));
    while (left.size > 0) {
      const asking = new RegExp(`^\\? #\\d (${[...left].join("|")})\\b.*${PROMPT.source}`, "ms");
      const text = await shows(asking);
      const name = asking.exec(text)?.[1] as keyof typeof keys;
      expect(text.match(/Allow it/g)).toHaveLength(1);
      expect(text).toContain(`│ ${name}.txt\n  │ A new file of 1 line.\n  │ + text`);
      expect(text).not.toMatch(/\d ended/);
      expect(text.match(/: (allowed|denied): Write/g) ?? []).toHaveLength(3 - left.size);
      if (name === "deep") expect(text).toContain("deep, working for #3 boss, asks to use Write");
      press(...keys[name], "Enter");
      left.delete(name);
    }
    expect(await exitCode()).toBe(0);
    expect(readdirSync(stage.cwd).sort()).toEqual(["deep.txt", "one.txt"]);
    expect(screen()).toMatch(/Asks about +edits.*#2 two: denied: Write two.txt/s);
    expect(screen()).not.toMatch(/Allow it|denied work/);
  });

  test("always says what it allows, and answers for the whole tree", async (context) => {
    fullOnly();
    const stage = await scene(family);
    const { shows, press, exitCode } = terminal(context, stage, "run lead");
    expect(await shows(PROMPT)).toMatch(/always +allow .+ for every agent of this run/);
    press("a", "Enter");
    expect(await exitCode()).toBe(0);
    expect(readdirSync(stage.cwd)).toHaveLength(3);
  });

  test("keys typed before a question appears do not answer it, and nor does a word that is no choice", async (context) => {
    fullOnly();
    const typed = latch();
    const stage = await scene(async (request) => {
      await typed.opened;
      return delegating(write("a"))(request);
    });
    const { shows, press, exitCode } = terminal(context, stage, "run lead", { env: { TERM: "dumb" } });
    await shows(/Asks about/);
    press("y", "Enter", "always");
    await shows(/always/);
    typed.open();
    await shows(PROMPT);
    press("yikes", "Enter");
    await shows(new RegExp(`yikes\\n.*no answer.*\\n.*${PROMPT.source}`));
    press("Enter");
    expect(await exitCode()).toBe(1);
    expect(readdirSync(stage.cwd)).toEqual([]);
  });

  test("a command is shown whole and as text, and a long change is folded until it is asked for", async (context) => {
    fullOnly();
    const command = `touch a # \x1b[2J${"x".repeat(400)}\ntouch the-end`;
    const content = Array.from({ length: 30 }, (_, index) => `line ${index + 1}`).join("\n");
    const stage = await scene(delegating({ name: "Bash", input: { command } }, write("long", content)));
    const { shows, press, exitCode } = terminal(context, stage, "run lead");
    expect(await shows(PROMPT)).toContain(`│ touch a # \\u001b[2J${"x".repeat(400)}\n  │ touch the-end`);
    press("C-d");
    await shows(/line 12\n {2}│ \[18 more lines\].*\/v\/N\]$/s);
    press("v", "Enter");
    await shows(new RegExp(`line 30\\n.*${PROMPT.source}`, "s"));
    press("y", "Enter");
    expect(await exitCode()).toBe(0);
    expect(readdirSync(stage.cwd)).toEqual(["long.txt"]);
  });

  test("an answer that is typed twice does not answer the next question", async (context) => {
    fullOnly();
    const stage = await scene(delegating(write("a"), write("b")));
    const { shows, press, exitCode } = terminal(context, stage, "run lead");
    await shows(PROMPT);
    press("y", "Enter", "y", "Enter");
    await shows(new RegExp(`b\\.txt.*${PROMPT.source}`, "s"));
    press("n", "Enter");
    expect(await exitCode()).toBe(0);
    expect(readdirSync(stage.cwd)).toEqual(["a.txt"]);
  });

  test("a line that wraps past the top of the screen is pointed out", async (context) => {
    const stage = await scene(delegating({ name: "Bash", input: { command: `touch a; echo ${"x".repeat(3000)}` } }));
    expect(await terminal(context, stage, "run lead", { rows: 20 }).shows(PROMPT)).toContain("Scroll up");
  });

  test.for([
    ["y", 0],
    ["n", 1],
  ] as const)("approve with no id shows what it would allow, and takes %s", async ([key, left], context) => {
    const stage = await scene(delegating(write("a")));
    await stage.run({ onAsk: "pause" }).result;
    const { shows, press, exitCode } = terminal(context, stage, "approve last");
    expect(await shows(PROMPT)).toContain("│ + text");
    press(key, "Enter");
    await exitCode();
    expect((await openRun("last", stage.options)).result.questions).toHaveLength(left);
  });

  test("a question that is answered from another terminal disappears", async (context) => {
    fullOnly();
    const stage = await scene(delegating(write("a")));
    const { shows, screen, exitCode } = terminal(context, stage, "run lead");
    await shows(PROMPT);
    expect(await stage.command(["approve", "last"])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("live"),
    });
    expect(await exitCode()).toBe(0);
    expect(screen()).toContain("allowed: Write a.txt");
    expect(screen()).not.toContain("Allow it");
  });

  test("a prompt typed up to Ctrl-D leaves the keyboard for questions, and Ctrl-C interrupts one", async (context) => {
    const stage = await scene(delegating(write("a")));
    const { shows, press, screen, exitCode } = terminal(context, stage, "run -");
    await shows(/Ctrl-D/);
    press("lead", "Enter", "C-d");
    await shows(PROMPT);
    press("C-c");
    expect(await exitCode()).toBe(130);
    expect(screen()).toMatch(/1 question waits.*brood resume/s);
  });
});

describe("with no terminal", () => {
  test.for([
    ["a flag", ["--on-ask", "prompt"], "{}"],
    ["settings", [], '{ "onAsk": "prompt" }'],
  ] as const)("prompting by %s is refused, not left waiting", async ([, flags, settings]) => {
    const { command, home, server } = await scene(() => "unused");
    writeFileSync(join(home, "settings.json"), settings);
    const { code, stderr } = await command(["run", "lead", ...flags]);
    expect([code, server.requests]).toEqual([2, []]);
    expect(stderr).toMatch(/needs a terminal.*--on-ask pause/);
  });

  test("a run that pauses on questions lists them, as show does, with commands that answer and continue it", async () => {
    fullOnly();
    const { command, cwd } = await scene(family);
    const paused = await command(["run", "lead", "--on-ask", "pause", "--deny", "Bash(rm *)", "--ask", "Grep"]);
    const shown = await command(["show", "last"]);
    expect(paused.code).toBe(3);
    expect(paused.stderr).toMatch(/Asks about +edits.*match Grep\n +Denies +calls that match Bash\(rm \*\)\n/s);
    for (const text of [paused.stderr, shown.stdout])
      expect(text).toMatch(/3 questions wait:.*#4 deep asks to use Write\n {2}│ deep.txt.*brood resume/s);

    expect((await command(["approve", "last"])).stderr).toContain("Name one of the 3");
    const denied = await command([...suggested("deny", paused.stderr), "--json"]);
    const [refused] = JSON.parse(denied.stdout).questions;
    expect(denied.stderr).toContain("2 more questions wait");
    const approved = await command(["approve", "last", "all"]);
    expect(approved.stdout.match(/: allowed: Write/g)).toHaveLength(2);
    expect((await command(suggested("resume", approved.stderr))).code).toBe(0);
    expect([readdirSync(cwd).length, existsSync(join(cwd, refused.input.file_path))]).toEqual([2, false]);
  });

  test("approve --always covers the other questions of its kind", async () => {
    fullOnly();
    const { command, cwd } = await scene(family);
    const paused = await command(["run", "lead", "--on-ask", "pause"]);
    await command([...suggested("approve", paused.stderr), "--always"]);
    expect((await command(["resume"])).code).toBe(0);
    expect(readdirSync(cwd)).toHaveLength(3);
  });
});
