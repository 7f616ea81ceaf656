import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { latch, scene, until } from "../../support/scene.js";
import { said, talk } from "./talking.js";

test("questions come in turn, and take no key until Tab gives them the keyboard", async (context) => {
  const set = await scene(({ item, turn }) => {
    if (turn > 0) return item ? "Tried." : "Both back.";
    if (item) return { calls: [{ name: "Write", input: { file_path: item, content: "x" } }] };
    return { calls: [{ name: "Task", input: { description: "write", prompt: "write", items: ["a", "b"] } }] };
  });
  const pane = await talk(context, set);
  pane.enter("go");
  const [, first = ""] = /\? #\d (\w) asks/.exec(await pane.shows(/1 more waiting/)) ?? [];
  pane.enter("y");
  pane.press("Tab");
  pane.type("and so");
  await pane.shows(/waiting: y\n[^]*1 more waiting[^]*Press Tab to answer\.\n─+\n> and so/);
  // The second answer is typed before its question can have been read.
  pane.press("Tab", "y", "Enter", "Tab", "y", "Enter");
  await pane.shows(/: allowed: Write[^]*asks to use Write {2}\(q\d+\)[^]*were ignored\. Press Tab/);
  pane.press("Tab", "n", "Enter");
  await pane.shows(/: denied: Write[^]*Both back\.[^]*> and so/);
  expect(["a", "b"].filter((name) => existsSync(join(set.cwd, name)))).toEqual([first]);
});

test("commands are answered here, an unknown one is not sent, and a path is", async (context) => {
  const set = await scene((request) => (request.model.includes("haiku") ? "A summary." : `Seen: ${said(request)}`));
  const pane = await talk(context, set);
  for (const line of ["/help", "/nonsense", "/compact", "/limits speed 3", "/limits concurrency 0"]) pane.enter(line);
  await pane.shows(
    /\/send N TEXT[^]*no command \/nonsense[^]*not at work[^]*"speed" is no limit[^]*error: .*concurrency/,
  );
  pane.enter("/limits concurrency 3");
  await pane.shows(/^ {2}concurrency +3$/m);
  pane.enter("/etc/hosts is odd");
  await pane.rests(/3 children at once[^]*Seen: \/etc\/hosts is odd/);
  expect(set.server.requests).toHaveLength(1);
  pane.press("/", "a", "Tab", "Enter");
  for (const line of ["/cost", "/stop 7", "/limits concurrency 4", "/compact"]) pane.enter(line);
  await pane.shows(
    /No child has been started[^]*In all .* of \$25\.00[^]*no agent "7"[^]*Limits are now:.*concurrency 4/,
  );
  await pane.shows(/compacted from|nothing to compact/);
});

test("a pause for the budget says why, and the run goes on once the cap is raised", async (context) => {
  const set = await scene(() => "Affordable now.");
  const pane = await talk(context, set, "--max-budget-usd 0.001");
  pane.enter("go");
  await pane.rests(/Paused\. The run has reached its budget[^]*\/limits max-budget-usd/);
  pane.enter("/limits max-budget-usd $5");
  await pane.rests(/Affordable now\./);
  pane.enter("/limits");
  await pane.shows(/max-budget-usd +\$5\.00/);
});

test("after a pause for credit a message resumes the run, with the limits that were set in it", async (context) => {
  const set = await scene(() => "Hello.");
  const pane = await talk(context, set, "--concurrency 2");
  pane.enter("hi");
  await pane.rests(/Hello\./);
  pane.enter("/limits concurrency 9");
  await pane.shows(/Limits are now/);
  set.server.script = () => ({ error: { status: 402, type: "billing_error", message: "No credit." } });
  pane.enter("go");
  await pane.rests(/Paused\.[^]*No\scredit/);
  set.server.script = ({ lastText }) => `Back, with ${lastText.includes("paid") ? "it" : "nothing"}.`;
  pane.enter("paid");
  await pane.rests(/Resuming run[^]*Back, with it\./);
  const { stdout } = await set.command(["limits", "last"]);
  expect(stdout).toMatch(/concurrency +9/);
});

test("a reply that breaks off is marked, and starts again", async (context) => {
  let tries = 0;
  const text = "One line.\nAnother line.\nA third line.\nThe last line.";
  const set = await scene(() => (tries++ === 0 ? { text, fault: "close" } : text));
  const pane = await talk(context, set, "--retry-delay 0.002");
  pane.enter("go");
  await pane.rests(/One line\.[^]*broke off[^]*retry 1[^]*One line\.\nAnother line\.\nA third line\.\nThe last line\./);
});

test("an ordinary run also tells of a change to its limits", async () => {
  const work = latch();
  const set = await scene(() => work.opened.then(() => "Done."));
  const { done } = set.start(["run", "go"]);
  await until(() => set.server.requests.length === 1);
  await set.command(["limits", "last", "--max-budget-usd", "7"]);
  work.open();
  expect((await done).stderr).toMatch(/Limits are now:.*max-budget-usd \$7\.00/);
});
