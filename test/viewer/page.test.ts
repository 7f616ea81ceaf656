import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { redo } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { freePort } from "../support/queue-servers.js";
import { delegating, latch, scene, task, until } from "../support/scene.js";
import { eventually, noChromium, open, shows, view } from "./browser.js";

if (noChromium) console.warn("The viewer's browser tests are skipped: there is no chromium on PATH.");

const REJECTED = { error: { status: 400, message: "REJECTED-BY-API" } };
const MARKUP = [
  "</script><script>window.ran = true</script><img src=x onerror='window.ran = true'>",
  "![pixel](http://127.0.0.1/pixel.png) [press](javascript:window.ran=true)",
  "\u001b[31mred \\u001b \u202eturned",
].join("\n\n");
const files = {
  "a.txt": "one\ntwo\n",
  "long.txt": `${"a line of the long file\n".repeat(300)}LAST-LINE\n`,
  "dot.png": Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
    "base64",
  ),
};

function team(request: ScriptedRequest) {
  const { prompt, turn } = request;
  if (prompt === "lead") return delegating(task("editor"), task("<b>markup</b>"), task("broken"))(request);
  if (prompt === "broken") return REJECTED;
  if (prompt !== "editor") return MARKUP;
  if (turn === 0) return { calls: Object.keys(files).map((name) => call("Read", { file_path: name })) };
  if (turn === 1)
    return { calls: [call("Edit", { file_path: "a.txt", old_string: "one\ntwo", new_string: "one\n2" })] };
  return "It is **edited**.";
}

describe.skipIf(noChromium)("in a browser", () => {
  test.each(["viewer", "export"])(
    "the %s leads from a run to its failure, transcripts, charts and text",
    async (kind) => {
      const stage = await scene(team, { files });
      const { session_id: id, agents } = await stage.run({ permissionMode: "acceptEdits" }).result;
      const file = join(stage.cwd, "run.html");
      if (kind === "export") {
        expect((await stage.command(["export", id, "run.html"])).code).toBe(0);
        expect(statSync(file).mode & 0o077).toBe(0);
      }
      const url = kind === "export" ? pathToFileURL(file).href : (await view(stage)).url;
      const { page, panel, names, row, click } = await open(url);
      if (kind === "viewer") await page.getByRole("link", { name: id }).click();
      expect(page.url()).not.toContain("token");

      await eventually(names).toEqual(["root", "#3 broken", "#1 editor", "#2 <b>markup</b>"]);
      await shows(row("broken"), "REJECTED-BY-API");
      await page.keyboard.press("n");
      await shows(panel.locator("h2"), "#3 broken");
      await page.keyboard.press("z");
      await click("Zoom out");
      await panel.getByText("What the parent was told").click();
      await shows(panel, `<report id="${agents[3]?.id}" status="failed"`);

      await page.keyboard.press("j");
      await shows(panel.locator("strong"), "edited");
      await shows(panel.locator("del"), "two");
      expect(await panel.locator("ins").allTextContents()).toEqual(["2"]);
      await panel.locator("summary", { hasText: "long.txt" }).click();
      await shows(panel, "a line of the long file");
      expect(await panel.textContent()).not.toContain("LAST-LINE");
      await panel.getByRole("button", { name: "Show all" }).click();
      await shows(panel, "LAST-LINE");
      await panel.locator("summary", { hasText: "dot.png" }).click();
      await eventually(() => panel.locator("img").evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(1);
      await panel.getByRole("link", { name: "Turn 2" }).click();
      await eventually(() => page.url()).toContain(`#/runs/${id}/agents/${agents[1]?.id}/turns/2`);
      await page.reload();
      await shows(panel.locator(".target"), "Turn 2");

      await page.keyboard.press("j");
      for (const text of ["<script>window.ran", "![pixel](http:", "[press](javascript:", "␛[31mred", "<U+202e>turned"])
        await shows(panel.locator(".reply"), text);
      expect(await panel.locator("img, script, .markdown a").count()).toBe(0);
      expect(await page.evaluate("window.ran")).toBeUndefined();

      await page.keyboard.press("2");
      await shows(page.locator(".chart h2"), "Cost\nContext size\nChildren in flight\nCache hits");
      await page.keyboard.press("/");
      await page.getByLabel("Search transcripts").fill("turned");
      await click("Find");
      await eventually(() => page.locator(".hit mark").first().textContent()).toBe("turned");
      await page.getByLabel("Search transcripts").fill("last-line");
      await click("Find");
      await page.getByRole("link", { name: "#1 editor · turn 1 · result" }).click();
      await shows(panel.locator(".target"), "LAST-LINE");

      await page.keyboard.press("t");
      expect(await page.locator("html").getAttribute("data-theme")).toBe("dark");
      await page.keyboard.press("?");
      await shows(page.getByRole("dialog"), "next or previous failure");
    },
  );

  test("many children are filtered, sorted and scrolled with few rows in the page, on a narrow screen", async () => {
    fullOnly();
    const stage = await scene(({ item }) => (item === "item-77" ? REJECTED : "fine"));
    const items = Array.from({ length: 150 }, (_, index) => `item-${index + 1}`);
    const { session_id: id } = await stage.map({ items }).result;
    const viewer = await view(stage, [id, "--port", "0"]);
    const { page, panel, names, row, click } = await open(viewer.url, { width: 400, height: 700 });
    const overflows = () => page.evaluate("document.documentElement.scrollWidth > innerWidth");
    await eventually(async () => (await names())[1]).toBe("#77 item-77");
    expect((await names()).length).toBeLessThan(50);
    expect(await overflows()).toBe(false);
    await page.getByRole("treegrid").evaluate((table) => table.scrollTo(0, table.scrollHeight));
    await eventually(names).toContain("#150 item-150");
    await page.getByLabel("Filter agents").fill("item-15");
    await eventually(names).toEqual(["root", "#15 item-15", "#150 item-150"]);
    await click("Agent");
    await click("Agent");
    await eventually(names).toEqual(["root", "#150 item-150", "#15 item-15"]);
    await page.getByLabel("Filter agents").fill("");
    await click("1 failed");
    await eventually(names).toEqual(["root", "#77 item-77"]);
    await row("item-77").click();
    await shows(panel, `brood redo ${id} 77`);
    expect(await overflows()).toBe(false);

    stage.server.script = () => "SECOND-TRY";
    await redo(id, [77], stage.options).result;
    await shows(panel.locator(".reply"), "SECOND-TRY");
    await panel.getByRole("link", { name: "1", exact: true }).click();
    await shows(panel.locator(".end"), "REJECTED-BY-API");
  });

  test("a long transcript comes in pages, shows what compaction took, and survives damage", async () => {
    fullOnly();
    let turns = 0;
    const stage = await scene(
      ({ toolNames }) => {
        if (toolNames.length === 0) return "A summary.";
        return ++turns < 45 ? { calls: [call("Read", { file_path: "long.txt", offset: turns })] } : "done";
      },
      { files, contextWindow: 30_000 },
    );
    const { session_id: id, agents } = await stage.map({ items: ["a"] }).result;
    const transcript = agents[1]?.transcript_path as string;
    writeFileSync(transcript, readFileSync(transcript, "utf8").replace('"type":"reply"', "damage"));
    appendFileSync(join(stage.home, "runs", id, "run.jsonl"), '{"n":');

    const { page, panel } = await open((await view(stage)).at(`/runs/${id}/agents/1/turns/43`));
    await shows(panel.locator(".target"), "Turn 43");
    await shows(panel, "page 2 of 2");
    await shows(panel, "line 3 is damaged");
    await shows(page.locator("#app > .notice"), "run.jsonl: line");
    await panel.getByRole("link", { name: "Earlier" }).click();
    await shows(panel, "page 1 of 2");
    // The link asks for the page and for the whole record at once. Here the page comes last.
    const whole = page.waitForEvent("requestfinished", (request) => request.url().includes("/entry?"));
    await page.route(/\/transcript\?/, (route) => whole.then(() => route.continue()));
    const reread = page.waitForEvent("requestfinished", (request) => request.url().includes("/transcript?"));
    await panel.locator(".compaction p a").first().click();
    await reread;
    await shows(panel.locator(".target"), "cleared by compaction");
    await shows(panel.locator(".target"), "a line of the long file\n301\tLAST-LINE");

    // A browser tells of a scroll one frame later, when the panel may be gone.
    const scroller = await panel.locator(".scrolls").elementHandle();
    await page.keyboard.press("Escape");
    await panel.waitFor({ state: "detached" });
    await scroller?.evaluate((element) => element.dispatchEvent(new Event("scroll")));
  });

  test("a live run is steered: a question, the limits, a message and stops", async () => {
    fullOnly();
    const held = latch();
    const stage = await scene(async ({ item, turn, lastText }) => {
      if (item === "asks")
        return turn === 0 ? { calls: [call("Write", { file_path: "b.txt", content: "NEW" })] } : "ok";
      if (item !== "listens") return { fault: "hang" };
      await held.opened;
      return lastText.includes("CORRECTION") ? "HEARD-IT" : "first thought";
    });
    const job = stage.map({ items: ["asks", "listens", "hangs", "last"], concurrency: 1, onAsk: "prompt" });
    await until(() => stage.requestsOf("listens").length);
    const { page, panel, row, click } = await open((await view(stage, ["last", "--port", "0"])).url);
    await shows(row("hangs"), "queued");

    await click("Limits");
    await page.getByLabel("Children at once").fill("0");
    await click("Apply");
    await shows(page.getByRole("alert"), "--concurrency");
    await page.getByLabel("Children at once").fill("4");
    await click("Apply");
    await shows(row("hangs"), "running");

    await shows(row("asks"), "needs approval");
    await shows(page.locator(".questions ins"), "NEW");
    await click("Approve");
    await shows(row("asks"), "completed");
    expect(readFileSync(join(stage.cwd, "b.txt"), "utf8")).toBe("NEW");

    await row("listens").getByRole("link").click();
    await shows(panel, "A request to the model is in flight");
    await page.getByLabel("Message").fill("CORRECTION");
    await page.keyboard.press("Enter");
    await shows(panel.locator(".messages"), "waiting");
    held.open();
    await shows(panel.locator(".reply"), "HEARD-IT");
    // Its end moves the rows, which must not happen under the next click.
    await shows(row("listens"), "completed");

    await row("hangs").getByRole("link").click();
    await click("Stop agent");
    await click("Stop");
    await shows(row("hangs"), "The user stopped it.");
    await click("Stop run");
    await click("Stop");
    expect((await job.result).status).toBe("cancelled");
    await shows(page.locator(".top-bar"), "cancelled");
    expect(await page.getByRole("button", { name: "Limits" }).count()).toBe(0);
  });

  test("an open page sees a kill, and carries on through a restart of the viewer and of the run", async () => {
    fullOnly();
    const stage = await scene((request) =>
      request.prompt === "lead" ? delegating(task("worker"))(request) : { fault: "hang" },
    );
    const host = stage.start(["run", "lead"]);
    await until(() => stage.requestsOf("worker").length);
    const viewer = await view(stage, ["last", "--port", String(await freePort())]);
    const { page, panel, row } = await open(viewer.url);
    await shows(row("worker"), "running");
    await row("worker").getByRole("link").click();

    host.child.kill("SIGKILL");
    await shows(page.locator(".top-bar"), "killed");
    await shows(row("worker"), "paused");
    expect(await page.locator("#app").textContent()).not.toContain("running");

    await viewer.kill();
    await shows(page.getByRole("alert"), "does not answer");
    stage.server.script = () => "AFTER-RESUME";
    await Promise.all([view(stage, ["--port", viewer.port]), stage.command(["resume"])]);
    await shows(panel.locator(".reply"), "AFTER-RESUME");
    await shows(page.locator(".top-bar"), "completed");
    await eventually(() => page.getByRole("alert").count()).toBe(0);
    expect(await panel.getByRole("link", { name: "Brief" }).count()).toBe(1);
  });
});
