import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fullOnly } from "../../support/extent.js";
import { latch, scene, until } from "../../support/scene.js";
import { said, talk } from "./talking.js";

const ASKS = /Allow it\? \S+$/m;
const bash = (command: string) => ({ name: "Bash", input: { command } });

test("questions take the keys until all are answered, and a no carries its reason", async (context) => {
  const asking = latch();
  const set = await scene(async ({ item, turn, results }) => {
    if (turn > 0) return item ? `Heard ${results[0]?.text}` : "Both back.";
    if (item) return { calls: [{ name: "Write", input: { file_path: item, content: "x" } }] };
    await asking.opened;
    return { calls: [{ name: "Task", input: { description: "write", prompt: "write", items: ["a", "b"] } }] };
  });
  const pane = await talk(context, set);
  pane.enter("go");
  pane.type("and so");
  await pane.shows(/> and so/);
  asking.open();
  const [, first = ""] = /\? #\d (\w) asks/.exec(await pane.shows(/1 more waiting[^]*press Tab/)) ?? [];
  pane.press("Tab");
  await pane.shows(ASKS);
  pane.enter("yes but later");
  await pane.shows(/That is no answer/);
  // The second answer is typed before its question can have been read.
  pane.press("C-c", "y", "Enter", "y", "Enter");
  await pane.shows(/: allowed: Write[^]*were ignored\.\n─+\nAllow it/);
  pane.enter("no, use let");
  await pane.shows(/: denied: Write[^]*Both back\.[^]*> and so/);
  expect(["a", "b"].filter((name) => existsSync(join(set.cwd, name)))).toEqual([first]);
  expect(set.server.requests.flatMap(({ results }) => results.map(({ text }) => text))).toContain(
    "Permission denied. The user said no: use let",
  );
});

test("a rule can be widened, which answers for the other children, and saved for later runs", async (context) => {
  fullOnly();
  const set = await scene(
    ({ item, turn, results }) => {
      if (turn > 0) return item ? `${results[0]?.text}` : `All back: ${results[0]?.text.match(/ran \w/g)?.length}`;
      if (item) return { calls: [bash(`sh check.sh --require env ${item}`)] };
      return { calls: [{ name: "Task", input: { description: "check", prompt: "check", items: ["a", "b", "c"] } }] };
    },
    { files: { "check.sh": 'echo "ran $3"' } },
  );
  const pane = await talk(context, set, "--concurrency 2");
  pane.enter("go");
  await pane.shows(/2 more waiting[^]*allow Bash\(sh check.sh \*\) in this run[^]*Allow it/);
  pane.press("s", "Tab", "BSpace", "BSpace", "BSpace");
  pane.enter(" --require env *)");
  await pane.rests(/Saved Bash\(sh check.sh --require env \*\)[^]*All back: 3/);
  const later = JSON.parse((await set.command(["run", "go", "--json"])).stdout);
  expect([later.result, later.permission_denials]).toEqual(["All back: 3", []]);
});

test("files, commands, changes and settings are at hand without leaving", async (context) => {
  fullOnly();
  const write = { name: "Write", input: { file_path: "new.txt", content: "fresh\n" } };
  const todos = ["completed", "in_progress", "pending"].map((status) => ({ content: `Be ${status}`, status }));
  const plan = (list: unknown) => ({ name: "TodoWrite", input: { todos: list } });
  const set = await scene(
    (request) => {
      if (said(request).startsWith("write")) return { calls: [plan(todos), write, plan([])] };
      return `Reply ${request.turn}.`;
    },
    { files: { "docs/my notes.txt": "the notes", ".env": "TOKEN=hush-hush" } },
  );
  const pane = await talk(context, set, "--deny WebFetch");
  const last = () => set.server.requests.at(-1);
  pane.enter("/permissions acceptEdits");
  pane.enter(`!echo out-$((6*7)) ${set.server.apiKey}`);
  pane.type("write from @.env and @do");
  pane.press("Tab", "Tab", "Enter");
  await pane.rests(/out-42[^]*\.env is not attached[^]*✓ +Be completed\n.*Be in_progress\n.*Be pending[^]*Reply 1/);
  expect(set.server.requests[0]?.prompt).toMatch(/out-42[^]*<file path="docs\/my notes.txt">\nthe notes/);
  expect(set.server.requests[0]?.prompt).not.toMatch(new RegExp(`hush|${set.server.apiKey}`));

  for (const line of ["/diff", "/show 0", "/undo", "/undo all", "/model nonsense", "/model haiku", "next"])
    pane.enter(line);
  await pane.rests(/\+fresh[^]*Turn 1[^]*\/undo all takes[^]*Took back[^]*error: .*nonsense[^]*Reply 2/);
  expect(existsSync(join(set.cwd, "new.txt"))).toBe(false);
  expect(last()).toMatchObject({
    model: expect.stringContaining("haiku"),
    lastText: expect.stringMatching(/took back.*new.txt/),
  });

  for (const line of ["/clear", "/permissions", "again"]) pane.enter(line);
  await pane.rests(/starts a new run[^]*mode +acceptEdits\n +deny +WebFetch[^]*Reply 0/);
  expect(last()).toMatchObject({ model: expect.stringContaining("haiku"), prompt: "again" });
});

test("commands are answered here, an unknown one is not sent, and a path is", async (context) => {
  const set = await scene((request) => (request.model.includes("haiku") ? "A summary." : `Seen: ${said(request)}`));
  const pane = await talk(context, set);
  for (const line of ["/help", "/nonsense:at_all", "/compact", "/limits speed 3", "/limits concurrency 0"])
    pane.enter(line);
  await pane.shows(
    /\/send N TEXT[^]*no command \/nonsense[^]*not at work[^]*"speed" is no limit[^]*error: .*concurrency/,
  );
  pane.enter("/limits concurrency 3");
  await pane.shows(/^ {2}concurrency +3$/m);
  pane.enter("/etc/hosts is odd");
  await pane.rests(/3 children at once[^]*Seen: \/etc\/hosts is odd/);
  expect(set.server.requests).toHaveLength(1);
  pane.press("/", "a", "g", "Tab", "Enter");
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
