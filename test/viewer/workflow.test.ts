import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { exportRun } from "brood";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { latch, until } from "../support/scene.js";
import { FAILS, scriptOf, workflowScene } from "../workflow/scene.js";
import { eventually, facts, noChromium, open, shows, viewHere } from "./browser.js";

const STAGES = `await agent("scope");
phase("Find");
const found = await parallel(Array.from({ length: 14 }, (_, at) => () => agent("find " + at)));
log("Found " + found.length + " <b>things</b>");
await pipeline(["a", "b"], (x) => agent("check " + x, { phase: "Check" }), (_, x) => agent("rank " + x, { phase: "Rank" }));
return { total: found.length, args };`;

test("`show` groups a workflow's agents by phase, and gives its script, log and value", async () => {
  const stage = await workflowScene(({ prompt }) => (prompt === "check b" ? FAILS : "fine"));
  await stage.flow(STAGES, { args: "GIVEN" }).result;
  const [tree, problems, root, json] = await Promise.all(
    [[], ["--status", "problems"], ["root"], ["root", "--json"]].map(
      async (more) => (await stage.command(["show", "last", ...more])).stdout,
    ),
  );
  const tasks = (text = "") => text.match(/[│├└ ]*[├└]─ .*/g)?.map((line) => line.replace(/^ {2}/, ""));
  expect(tasks(tree)?.filter((line) => !/find \d/.test(line))).toEqual([
    "├─ scope",
    "├─ Find: 14 completed",
    "├─ Check: 1 completed, 1 failed",
    "│  ├─ check a",
    "│  └─ check b",
    "└─ Rank: 1 completed",
    "   └─ rank a",
  ]);
  expect(tasks(problems)).toEqual(["└─ Check: 1 completed, 1 failed", "   └─ check b"]);
  expect(tree).toMatch(/Log {2}job\n.* Phase: Find\n.* Found 14 <b>things<\/b>\n\n +Value\n[^]*"total": 14/);
  expect(root).toMatch(/The workflow job: A job[^]*3 {2}phase\("Find"\);[^]*Args\n +GIVEN[^]*Found 14[^]*"total": 14/);
  expect(JSON.parse(json as string)).toMatchObject({
    structured_output: { total: 14 },
    workflow: { name: "job", script: { source: scriptOf(STAGES) }, log: [{ kind: "phase" }, { kind: "log" }] },
  });
});

test.skipIf(noChromium)(
  "the viewer follows a workflow by phase, and it and an export show its script, log and value",
  async () => {
    fullOnly();
    const held = latch();
    const stage = await workflowScene(({ prompt }) =>
      prompt === "check b" ? FAILS : prompt === "find 0" ? held.opened.then(() => "fine") : "fine",
    );
    const job = stage.flow(STAGES);
    await until(() => stage.requestsOf("find 0").length);
    const live = await viewHere(stage, "?view=workflow");
    const { page, panel, row, names, click } = await open(live);
    await shows(page.getByLabel("Phases"), "Find1 running, 13 completed");
    held.open();
    await shows(page.locator(".log"), "Found 14 <b>things</b>");
    await job.result;
    await shows(page.getByLabel("Value"), '"total": 14');
    expect(await page.locator(".log pre").allTextContents()).toEqual(["Phase: Find", "Found 14 <b>things</b>"]);

    await page.keyboard.press("1");
    await eventually(() => page.locator(".row.phase b").allTextContents()).toEqual(["Find", "Check", "Rank"]);
    expect(await names()).toEqual(["root", "#1 scope", "#17 check b", "#16 check a", "#18 rank a"]);
    await click("Agents of phase Find");
    await eventually(names).toContain("#15 find 13");
    await click("Agents of phase Check");
    await shows(row("Check").locator(".tag"), "1 failed");
    await page.keyboard.press("n");
    await shows(panel.locator("h2"), "#17 check b");
    expect(await facts(panel.locator("header"))).toMatchObject({ Phase: "Check" });

    await exportRun("last", "run.html", stage.options);
    const exported = await open(pathToFileURL(join(stage.cwd, "run.html")).href);
    await exported.page.getByRole("link", { name: "Workflow" }).click();
    await eventually(() => exported.page.locator(".script").textContent()).toBe(`${scriptOf(STAGES)}\n`);
    await shows(exported.page.locator(".log"), "Found 14");
    await shows(exported.page.getByLabel("Value"), '"total": 14');
  },
);

test.skipIf(noChromium)(
  "a parent's workflow has its phases, and the line at which its script threw is marked",
  async () => {
    const script = scriptOf('await agent("look", { phase: "Look" });\nthrow new Error("BROKE");');
    const stage = await workflowScene(({ prompt, turn }) =>
      prompt === "lead" && turn === 0 ? { calls: [call("Workflow", { script })] } : "fine",
    );
    await stage.run({ permissionMode: "bypassPermissions" }).result;
    const { page, panel } = await open(await viewHere(stage, "/agents/1"));
    await shows(page.locator(".row.phase"), "Look1 completed");
    await shows(panel.locator(".blamed"), 'throw new Error("BROKE");');
  },
);
