import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { formatSuite, type SuiteDefinition } from "brood";
import type { ScriptedRequest } from "brood/testing";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { RunState } from "../../src/transcript/run-state.js";
import { asking, bash, suiteScene } from "../e2e/suite-scene.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, git } from "../support/repository.js";
import { latch, task } from "../support/scene.js";
import { eventually, noChromium, open, shows, view } from "./browser.js";

if (noChromium) console.warn("The viewer's tests of suites are skipped: there is no chromium on PATH.");

const MARKUP = "<img src=x onerror='window.ran = true'>";
const variants = { plain: {}, polite: { prompt: "please {prompt}" } };
const mixed: SuiteDefinition = {
  name: "manners",
  variants,
  cases: [
    asking("easy"),
    asking("hard"),
    asking("outage"),
    {
      id: MARKUP,
      prompt: "markup",
      checks: [{ contains: "right" }, { command: `echo "${MARKUP}" | tr x y; echo LAST-LINE; exit 1` }],
    },
  ],
};

function script({ prompt }: ScriptedRequest) {
  if (prompt === "outage") return { error: { status: 400, message: "REJECTED-BY-API" } };
  if (prompt.endsWith("markup")) return `**right** ${MARKUP}`;
  return prompt === "hard" ? "wrong" : "right";
}

const cells = (page: Page) =>
  page
    .locator(".case-grid td")
    .evaluateAll((all) =>
      all.map((cell) => [...cell.querySelectorAll(".mark")].map((mark) => mark.textContent).join("")),
    );
const cases = (page: Page) => page.locator(".case-grid tbody th").allTextContents();
const mark = (page: Page, name: string) => page.getByRole("link", { name });
const overflows = (page: Page) => page.evaluate("document.documentElement.scrollWidth > innerWidth");

describe.skipIf(noChromium)("a suite in a browser", () => {
  test.each(["viewer", "export"])("the %s leads from the grid to checks, transcripts and rates", async (kind) => {
    fullOnly(kind === "export");
    const stage = await suiteScene(script);
    const result = await stage.suite(mixed, { repeats: 2 }).result;
    const id = result.session_id;
    if (kind === "export") expect((await stage.command(["export", id, "run.html"])).code).toBe(0);
    const url = kind === "export" ? pathToFileURL(join(stage.cwd, "run.html")).href : (await view(stage)).url;
    const { page, panel, row, click } = await open(url);
    if (kind === "viewer") await page.getByRole("link", { name: "16 agents" }).click();

    await eventually(() => cells(page)).toEqual(["✓✓", "✓✓", "✕✕", "✓✓", "!!", "✓✓", "✕✕", "✕✕"]);
    const head = (await page.getByRole("columnheader", { name: "plain" }).textContent()) ?? "";
    expect(head).toMatch(/33\.3% \(unfinished\) 2 of 6.*Still possible: 25\.0–50\.0%/);
    expect(formatSuite(result, "markdown")).toContain(`| ${/CI (.*?%)/.exec(head)?.[1]} |`);

    await mark(page, `${MARKUP}, polite, repeat 2: failed`).click();
    await page.waitForURL(/\/agents\//);
    await page.reload();
    await shows(panel.locator("header .status"), "failed");
    await shows(panel.locator(".fold.is-good"), "Check passed");
    await shows(panel.locator(".fold.is-bad"), "<img src=y onerror='window.ran = true'>\nLAST-LINE");
    await shows(panel.locator(".outcome pre"), `**right** ${MARKUP}`);
    await shows(panel.locator(".steps"), "please markup");
    expect(await page.locator("#app img").count()).toBe(0);

    for (const [key, name] of Object.entries({
      n: "hard (plain, 1)",
      l: "hard (plain, 2)",
      j: "outage (plain, 1)",
      h: "hard (polite, 2)",
      k: "easy (polite, 1)",
    })) {
      await page.keyboard.press(key);
      await shows(panel.locator("h2"), name);
    }
    await click("2 errored");
    await eventually(() => cases(page)).toEqual(["outage"]);
    await mark(page, "outage, plain, repeat 1: errored").click();
    await shows(panel.locator(".outcome"), "REJECTED-BY-API");
    expect((await panel.textContent())?.includes(`brood suite resume ${id}`)).toBe(kind === "viewer");
    expect(await panel.textContent()).not.toContain("brood redo");
    await page.keyboard.press("Escape");
    await page.getByLabel("Filter cases").fill("HAR");
    await shows(page.locator(".case-grid"), "No case matches.");
    await click("2 errored");
    await eventually(() => cases(page)).toEqual(["hard"]);

    await page.keyboard.press("2");
    await shows(page.locator(".point text"), "plain 33.3% (unfinished)\npolite 75.0%");
    await page.keyboard.press("3");
    await shows(page.locator(".chip"), "6 failed\n!2 errored");
    await shows(row("hard (plain, 1)").locator(".status"), "failed");
    await page.getByRole("link", { name: "root", exact: true }).click();
    await shows(panel, "A suite has no parent model.");
  });

  test.each(["viewer", "export"])("the %s shows long outputs whole, grades and unscored attempts", async (kind) => {
    fullOnly(kind === "viewer");
    const repos = tempFolder({ "r/a.py": "" });
    git(join(repos, "r"), "init", "-q");
    commitAll(join(repos, "r"));
    const base_commit = git(join(repos, "r"), "rev-parse", "HEAD").trim();
    const rows = [
      { id: "long", input: "long", target: "right" },
      { id: "graded", input: "graded", checks: [{ rubric: "Is polite." }] },
      { instance_id: "o__r-1", repo: "o/r", base_commit, problem_statement: "Fix it." },
    ];
    const report = `${"A line of the report.\n\n".repeat(1000)}REPORT-END`;
    const stage = await suiteScene(
      ({ prompt, results }: ScriptedRequest) => {
        if (prompt.includes("<rubric>")) return JSON.stringify({ reason: "TOO-CURT", pass: false });
        if (prompt === "child") return report;
        if (!prompt.endsWith("long")) return "No.";
        return results.length > 0 ? "right" : { calls: [bash("seq 40000"), task("child")] };
      },
      { files: { "d.json": JSON.stringify(rows), "s.json": JSON.stringify({ variants, cases: "d.json" }) } },
    );
    await stage.suite("s.json", { repos, permissionMode: "bypassPermissions" }).result;
    if (kind === "export") expect((await stage.command(["export", "last", "run.html"])).code).toBe(0);
    const file = pathToFileURL(join(stage.cwd, "run.html")).href;
    const { page, panel, click } = await open(
      kind === "export" ? file : (await view(stage, ["last", "--port", "0"])).url,
    );
    await eventually(() => cells(page)).toEqual(["✓", "✓", "✕", "✕", "–", "–"]);

    await mark(page, "graded, plain, repeat 1: failed").click();
    await shows(panel.locator(".fold.is-bad"), "TOO-CURT");
    await mark(page, "o__r-1, plain, repeat 1: unscored").click();
    await shows(panel.locator("header .status"), "unscored");
    await mark(page, "long, plain, repeat 1: passed").click();
    await panel.getByText("seq 40000").first().click();
    await click("Show the saved output, which was longer");
    await shows(panel.locator(".result"), "\n19999\n20000\n20001\n");

    await page.keyboard.press("3");
    await page.locator(".rows .name a", { hasText: "child" }).first().click();
    await panel.locator(".outcome").getByText("Report", { exact: true }).click();
    await shows(panel.locator(".outcome"), "REPORT-END");
  });

  test("fills in while it is live, takes messages only before an end, and follows a resume", async () => {
    fullOnly();
    const held = { a: latch(), b: latch() };
    const stage = await suiteScene(({ prompt }) => held[prompt as "a" | "b"].opened.then(() => "right"));
    const job = stage.suite({ cases: [asking("a"), asking("b")] }, { concurrency: 1 });
    await eventually(() => stage.server.inFlight).toBe(1);
    const { page, panel, row } = await open((await view(stage, ["last", "--port", "0"])).url);
    await eventually(() => cells(page)).toEqual(["●", "○"]);
    await shows(page.locator("thead"), "nothing scored");
    await page.keyboard.press("2");
    await shows(page.locator(".chart"), "no rate to plot");
    await page.keyboard.press("1");
    await mark(page, "a, default, repeat 1: running").click();
    await panel.getByLabel("Message").waitFor();

    held.a.open();
    await eventually(() => cells(page)).toEqual(["✓", "●"]);
    await shows(page.locator("thead"), "100.0% (unfinished) 1 of 1");
    await shows(page.locator(".run-header"), "Attempts1 of 2");
    await shows(panel, "Check passed");
    await shows(panel, "Taken as its answer: right");
    expect(await panel.getByLabel("Message").count()).toBe(0);
    await job.stop();
    await job.result;
    await shows(page.locator(".notice"), "brood suite resume");

    held.b.open();
    await stage.again({ suite: { cases: [asking("b", { target: "other" }), asking("c", { prompt: "a" })] } });
    await eventually(() => cells(page)).toEqual(["✕", "✓"]);
    expect(await cases(page)).toEqual(["b", "c"]);
    await shows(page.locator("thead"), "50.0% 1 of 2");
    await shows(panel, "A resume superseded this attempt");
    await page.keyboard.press("3");
    await shows(row("a (default, 1)"), "superseded");
  });

  test("plots tied variants, and those with no price or score, on a narrow screen", async () => {
    const stage = await suiteScene(script, { extraModels: ["unpriced"] });
    const odd = { first: {}, left: {}, right: {}, local: { model: "unpriced" }, down: { prompt: "out{prompt}" } };
    await stage.suite({ variants: odd, cases: [asking("age")] }, { concurrency: 1 }).result;
    const { page } = await open((await view(stage, ["last", "--port", "0"])).url, { width: 400, height: 700 });
    await eventually(() => cells(page)).toEqual(["✓", "✓", "✓", "✓", "!"]);
    expect(await overflows(page)).toBe(false);
    await page.getByRole("link", { name: "Pass rates" }).click();
    await shows(page.locator(".chart"), "Price unknown");
    await shows(page.locator(".chart"), "Nothing scored in: down");
    // The first pays to fill the cache, and the two after it tie.
    const label = (name: string) => page.locator(".point text", { hasText: name }).boundingBox();
    await eventually(async () =>
      Math.abs(((await label("left"))?.y ?? 0) - ((await label("right"))?.y ?? 0)),
    ).toBeGreaterThan(12);
    expect(await overflows(page)).toBe(false);
  });

  test("of 10,000 attempts is paged, and sends no answer or check output until one is opened", async () => {
    fullOnly();
    const stage = await suiteScene(() => "THE-ANSWER");
    const { session_id: id } = await stage.suite({ cases: [asking("seed")] }).result;
    // The records of one real attempt, many times over, since running them all would take minutes.
    const records = stage.journal();
    const agentId = records.find(({ type }) => type === "score").agentId;
    const at = records.findIndex(({ type }) => type === "suite");
    const [entry] = records[at].attempts;
    const attempts = Array.from({ length: 10_000 }, (_, index) => ({
      ...entry,
      key: `attempt-${index}`,
      id: `case-${index >> 1}`,
      variant: index % 2 ? "odd" : "even",
    }));
    const own = records.filter(({ type }) => ["spawn", "status", "agent_end", "score"].includes(type));
    const passed = { outcome: "passed", reason: null };
    const state = new RunState(records[0]);
    for (const { key } of attempts) state.apply({ ...own[0], key });
    const copies = attempts.flatMap(({ key }, index) =>
      own.map((record) => ({
        ...record,
        ...(record.agentId === agentId ? { agentId: state.root.children[index]?.id } : { key }),
        ...(record.type === "score" && {
          ...(index === 9001 ? { reason: "It is wrong." } : passed),
          checks: [{ check: "equals", outcome: "failed", output: "THE-OUTPUT" }],
        }),
      })),
    );
    const all = [...records.slice(0, at), { ...records[at], attempts }, ...copies, records.at(-1)];
    const journal = join(stage.home, "runs", id, "run.jsonl");
    writeFileSync(journal, all.map((record, index) => `${JSON.stringify({ ...record, n: index + 1 })}\n`).join(""));

    const { url, origin, token } = await view(stage, [id, "--port", "0"]);
    const ask = async (cursor: string) =>
      (
        await fetch(`${origin}/api/runs/${id}?cursor=${cursor}`, { headers: { authorization: `Bearer ${token}` } })
      ).text();
    const first = await ask("");
    expect(first).not.toMatch(/THE-ANSWER|THE-OUTPUT/);
    expect((await ask(JSON.parse(first).cursor)).length).toBeLessThan(4000);

    const { page, panel } = await open(url);
    await shows(page.locator(".sheets"), "Cases 1–100 of 5,000");
    expect(await page.locator(".mark").count()).toBe(200);
    await page.getByRole("link", { name: "Next" }).click();
    await shows(page.locator(".sheets"), "Cases 101–200");
    await page.keyboard.press("n");
    await shows(panel, "THE-OUTPUT");
    await shows(page.locator(".sheets"), "Cases 4,501–4,600");
    await page.keyboard.press("Escape");
    await eventually(() => panel.count()).toBe(0);
    expect(await cases(page)).toContain("case-4500");
  });
});
