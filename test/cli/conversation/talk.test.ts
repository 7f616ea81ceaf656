import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fullOnly } from "../../support/extent.js";
import { latch, scene, task, until } from "../../support/scene.js";
import { said, talk } from "./talking.js";

const never = new Promise<never>(() => {});

test("a conversation is one run, which is left with the usual ending and can be returned to", async (context) => {
  const set = await scene((request) => ({ thinking: "Easy.", text: `You said ${said(request)} \x1b[2J.` }));
  const first = await talk(context, set, "--name chat");
  first.enter("one");
  await first.rests(/Thinking: Easy\.\n\nYou said one \\u001b\[2J\./);
  first.enter("two");
  await first.rests(/> two\n[^]*You said two/);
  first.press("C-d");
  const [, id] = /Run (\w+) completed[^]*Return to it with: brood resume \1/.exec(await first.endsWith(0)) ?? [];
  expect(statSync(join(set.home, "history.jsonl")).mode & 0o777).toBe(0o600);

  const second = await talk(context, set, `resume ${id}`);
  expect(await second.rests(/> two\n\nYou said two/)).not.toContain("You said one");
  second.press("Up", "Up", "Up", "Down", "Up", "!", "Enter");
  await second.rests(/You said one!/);
  expect(set.server.requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
  second.enter("/exit");
  await second.endsWith(0);
  await (await talk(context, set, "--name chat")).rests(/You said one!/);
});

test("the user's own commands are completed, listed and run by name", async (context) => {
  const files = {
    ".claude/commands/greet.md": "---\ndescription: Greets someone\n---\nWelcome $ARGUMENTS.",
    "a.txt": "The file's text",
  };
  const set = await scene((request) => `Heard ${said(request).split("\n").at(-1)}`, { files });
  const pane = await talk(context, set);
  pane.enter("/greet Ada");
  await pane.rests(/> \/greet Ada\n[^]*Heard Welcome Ada\./);
  pane.press("/gr", "Tab", "Bo", "Enter");
  await pane.rests(/Heard Welcome Bo\./);
  pane.enter("!echo out-$((1+1))");
  pane.enter("/greet @a.txt");
  await pane.rests(/Heard <\/attached>/);
  expect(set.server.requests.at(-1)?.lastText).toMatch(/Welcome @a\.txt\.\n\n<attached>[^]*out-2[^]*The file's text/);
  pane.enter("/help");
  await pane.shows(/\/greet +Greets someone/);
});

test("a missing key is met before anything is typed", async (context) => {
  const pane = await talk(context, await scene(() => "unused"), "", { ANTHROPIC_API_KEY: "" });
  expect(await pane.endsWith(2)).toContain("ANTHROPIC_API_KEY");
});

test("a paste is one message however long, and a refused one stays on the line", async (context) => {
  fullOnly();
  const set = await scene((request) => `Got ${said(request).length}.`, { contextWindow: 1_000_000 });
  const pane = await talk(context, set, "--context-window 400000");
  pane.paste("x".repeat(2_000_000));
  pane.press("Enter");
  await pane.shows(/error: The prompt is about[^]*> \[2000000 characters pasted\]/);
  pane.press("C-c");
  const text = `${"é".repeat(10)}${"word ".repeat(18)}\n`.repeat(9500);
  pane.paste(text);
  await pane.shows(/> \[9500 lines pasted\]/);
  pane.press("Enter");
  await pane.rests(/Got \d+\./);
  pane.paste("a\tb\n/exit\x03");
  pane.press("C-j", "c", "\\", "Enter", "d", "M-Enter", "e", "Enter");
  await pane.rests(/Got 16\./);
  expect(set.server.requests.map(said)).toEqual([text, "a\tb\n/exit\x03\nc\nd\ne"]);
  expect(readFileSync(join(set.home, "history.jsonl")).length).toBeLessThan(100);
});

test("people type below the live tree, also after a resize, and their message waits until it is read", async (context) => {
  const work = latch();
  const set = await scene(async (request) => {
    if (request.prompt === "dig") return work.opened.then(() => "Dug.");
    return request.turn === 0 ? { calls: [task("dig")] } : `Read: ${request.lastText}`;
  });
  const pane = await talk(context, set);
  pane.enter("go");
  await pane.shows(/#1 dig +thinking/);
  pane.enter("and tidy up");
  pane.type("日本語 draft");
  pane.press("M-b");
  await pane.shows(/#1 dig.*\nwaiting: and tidy up\n─+\n> 日本語 draft/);
  await expect.poll(() => pane.query("#{cursor_x}"), { timeout: 30_000 }).toBe("9");
  pane.tmux("resize-window", "-x", "60");
  await pane.shows(/\n─{59}\n> 日本語 draft/);
  work.open();
  const screen = await pane.shows(/#1 dig +Dug\..*\n\n> and tidy up\n\nRead: and tidy up\n\n─{59}\n> 日本語 draft/);
  expect(screen.match(/日本語/g)).toHaveLength(1);
});

test("Escape interrupts the turn and spares the background, whose children can be steered", async (context) => {
  fullOnly();
  const work = latch();
  const inBackground = { run_in_background: true };
  const set = await scene(async (request) => {
    const { prompt, turn, lastText } = request;
    if (prompt === "doomed") return never;
    if (prompt === "spared") return work.opened.then(() => (turn === 0 ? "Half done." : `Heard ${lastText}`));
    if (turn === 0) return { calls: [task("spared", inBackground), task("doomed", inBackground)] };
    if (/Heard[^]*faster/.test(lastText)) return "All in.";
    return lastText ? "Noted." : never;
  });
  const pane = await talk(context, set);
  pane.enter("go");
  await until(() => set.server.requests.length === 4);
  pane.press("Escape");
  await pane.rests(/Interrupted\.[^]*2 running/);
  pane.enter("/stop 2");
  await pane.shows(/#2 doomed +cancelled/);
  pane.enter("/send 1 faster");
  await pane.shows(/#1 spared reads this/);
  work.open();
  await pane.rests(/All in\./);
});

test("Escape has the parent read at once what was waiting", async (context) => {
  const set = await scene(({ text }) => (text.includes("no, the other") ? "The other, then." : never));
  const pane = await talk(context, set);
  pane.enter("go");
  await until(() => set.server.requests.length === 1);
  pane.enter("no, the other");
  await pane.shows(/waiting: no, the other/);
  pane.press("Escape");
  await pane.rests(/Interrupted\.\n\n> no, the other\n\nThe other, then\./);
});

test("Ctrl-C clears the line, interrupts and leaves, and a return does not restart that turn", async (context) => {
  fullOnly();
  const set = await scene(() => never);
  const pane = await talk(context, set);
  pane.enter("go");
  pane.type("draft");
  await until(() => set.server.requests.length === 1);
  pane.press("C-c");
  await pane.shows(/\n>\n {2}Escape interrupts/);
  pane.press("C-c");
  await pane.shows(/Interrupted\.[^]*Ctrl-C again leaves/);
  pane.press("C-c");
  expect(await pane.endsWith(0)).toContain("brood resume");

  const again = await talk(context, set, "resume");
  await again.rests(/> go\n\nThat turn was interrupted\./);
  expect(set.server.requests).toHaveLength(1);
});

test("SIGTERM stops the run and restores the terminal", async (context) => {
  const set = await scene(() => never);
  const pane = await talk(context, set);
  pane.enter("go");
  await until(() => set.server.requests.length === 1);
  const shell = pane.query("#{pane_pid}") as string;
  process.kill(Number(execFileSync("pgrep", ["-P", shell], { encoding: "utf8" })), "SIGTERM");
  expect(await pane.endsWith(143)).toContain("Continue with: brood resume");
});
