import { openRun, redo } from "brood";
import { call } from "brood/testing";
import { describe, expect, test } from "vitest";
import { asking, suiteScene } from "../e2e/suite-scene.js";
import { fullOnly } from "../support/extent.js";
import { latch, scene, until } from "../support/scene.js";
import { eventually, facts, isInView, noChromium, open, shows, viewHere } from "./browser.js";

describe.skipIf(noChromium)("in a browser", () => {
  test("a limit is lifted, here and by the command, and the page shows when limits changed", async () => {
    fullOnly();
    const stage = await scene(() => "done");
    const job = stage.map({ items: ["a", "b"], concurrency: 1, maxRpm: 1, childBudgetUsd: 5 });
    await until(() => stage.server.requests.length);
    const { page, click } = await open(await viewHere(stage, "?view=charts"));
    const lifted = await stage.command(["limits", "last", "--child-budget-usd", "none"]);
    expect(lifted.stdout).toMatch(/--child-budget-usd +none\n--max-rpm +1\n/);

    await click("Limits");
    await page.getByLabel("Budget in dollars").fill("");
    await click("Apply");
    await shows(page.getByRole("alert"), "Every run has a --max-budget-usd, so it cannot be lifted");
    await page.getByLabel("Budget in dollars").fill("30");
    await page.getByLabel("Children at once").fill("4");
    await page.getByLabel("Requests a minute").fill("");
    await click("Apply");
    // The second request would otherwise wait for a minute.
    await shows(page.locator(".top-bar"), "completed");
    await job.result;

    expect(await facts(page.locator(".run-header"))).toMatchObject({
      Concurrency: "1 → 4",
      Cost: expect.stringContaining("of $25.00 → $30.00"),
    });
    await shows(page.getByLabel("Changes of limits"), "child-budget-usd $5.00 → none");
    await shows(
      page.getByLabel("Changes of limits"),
      "concurrency 1 → 4, max-budget-usd $25.00 → $30.00, max-rpm 1 → none",
    );
    expect(await page.locator(".chart", { hasText: "Children in flight" }).locator(".change").count()).toBe(2);
    expect((await stage.command(["limits", "last"])).stdout).toMatch(/--max-rpm +none/);
  });

  test("a paused run says how many calls still wait, and what to do next", async () => {
    fullOnly();
    const stage = await scene(({ item }) => ({ calls: [call("Bash", { command: `rm ${item}` })] }));
    const { session_id: id } = await stage.map({ items: ["a", "b"], onAsk: "pause" }).result;
    const { page } = await open(await viewHere(stage));
    const deny = () => page.getByRole("button", { name: "Deny" }).first().click();
    const reason = page.locator("#app > .notice");
    const questions = page.getByLabel("Waiting for approval");
    await shows(questions, "2 calls wait for approvalThe run is not at work. It gets your answers when you resume it");
    expect(await reason.count()).toBe(0);

    await page.route(/control/, (route) => route.abort(), { times: 1 });
    await deny();
    await shows(page.getByRole("alert"), "It is not sent again by itself");
    await deny();
    await shows(questions, "1 call waits");
    await deny();
    await shows(
      reason,
      `Every call that waited has been answered. The run goes on when you resume it. brood resume ${id}`,
    );
    expect(await page.locator("#app").textContent()).not.toMatch(/\d calls? wait/);
    expect((await openRun(id, stage.options)).result.errors).toEqual([expect.stringContaining("has been answered")]);
  });

  test("a draft lasts, and a message shows as waiting, read or never read, and arrives once", async () => {
    fullOnly();
    const held = latch();
    const stage = await scene(() => held.opened.then(() => "done"));
    const job = stage.map({ items: ["first", "second", "third"], concurrency: 1 });
    await until(() => stage.server.inFlight);
    const { page, panel, row, click } = await open(await viewHere(stage, "/agents/2"));
    const [box, sent] = [page.getByLabel("Message", { exact: true }), page.getByLabel("Sent to it")];
    const openAgent = async (name: string) => {
      await row(name).getByRole("link").click();
      await shows(panel.locator("h2"), name);
    };
    await box.fill("ONLY-ONCE");
    await openAgent("third");
    await box.fill("TOO-LATE");
    await box.press("Enter");
    await shows(sent, "waitingA message from the user:\nTOO-LATE");
    await click("Stop agent");
    await click("Stop");
    await shows(sent, "never read");
    expect((await stage.command(["show", "last", "3"])).stdout).toMatch(/Message +never read\n.*\n +TOO-LATE/);

    await page.reload();
    await openAgent("second");
    expect(await box.inputValue()).toBe("ONLY-ONCE");
    // The run takes the message, and the page hears nothing of that.
    await page.route(/agents\/\w+\?/, (route) => route.abort());
    await page.route(/control/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await box.press("Enter");
    await shows(page.locator(".message-box"), "may not have reached the run");
    await box.press("Enter");
    await eventually(() => box.inputValue()).toBe("");
    await page.unrouteAll();
    await shows(sent, "waiting");

    const last = latch();
    stage.server.script = () => last.opened.then(() => "done");
    held.open();
    await eventually(() => sent.locator(".tag").allTextContents()).toEqual(["read"]);
    await panel.getByRole("link", { name: "Message" }).click();
    last.open();
    await job.result;
    expect(await panel.locator(".user", { hasText: "ONLY-ONCE" }).count()).toBe(1);
    expect(JSON.stringify(stage.requestsOf("second").at(-1)?.body).match(/ONLY-ONCE/g)).toHaveLength(1);

    await redo("last", ["2"], stage.options).result;
    await page.reload();
    await shows(panel, "A redo has replaced this attempt");
    await shows(panel.locator(".target"), "ONLY-ONCE");
  });

  test("a suite has the verdict of `compare`, the part of a check that failed, and one name for an error", async () => {
    const passing = (from: number) => `seq ${from} ${from + 899} | sed 's/.*/ok & - handles Error: case &/'`;
    const command = `${passing(1)}; echo 'not ok 901 - adds two numbers'; ${passing(902)}; exit 1`;
    const stage = await suiteScene(({ prompt }) =>
      prompt.endsWith("outage") ? { error: { status: 400, message: "DOWN" } } : prompt === "hard" ? "wrong" : "right",
    );
    const variants = { plain: {}, polite: { prompt: "please {prompt}" } };
    const cases = [asking("hard"), asking("outage"), { id: "tests", prompt: "tests", checks: [{ command }] }];
    await stage.suite({ variants, cases }).result;
    const [compared, tree, agent] = await Promise.all(
      [
        ["suite", "compare", "last"],
        ["show", "last"],
        ["show", "last", "3"],
      ].map(async (args) => (await stage.command(args)).stdout),
    );
    const { page, panel } = await open(await viewHere(stage));
    expect(compared).toMatch(/^The data cannot tell/);
    await shows(page.getByLabel("Comparisons"), compared?.split("\n")[0] as string);

    await page.getByRole("link", { name: "tests, plain, repeat 1: failed" }).click();
    await shows(panel.locator(".outcome > .notice"), "It exited with 1. not ok 901 - adds two numbers");
    await eventually(() => isInView(panel.locator(".check-output b"))).toBe(true);
    expect(await panel.locator(".outcome > .notice").textContent()).not.toMatch(/ok \d+ - handles/);

    await page.getByRole("link", { name: "outage, plain, repeat 1: errored" }).click();
    await shows(panel.locator(".end"), "Report (errored)");
    await shows(panel.locator("header .word"), "errored");
    expect(tree).toMatch(/ errored .* outage \(plain[^]*6 attempts: 1 passed, 3 failed, 2 errored/);
    expect(agent).toMatch(/^#3 outage.*: errored,[^]*Report \(errored\)/);
  });
});
