import { rmSync } from "node:fs";
import { join } from "node:path";
import { openRun } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, task, until } from "../support/scene.js";
import { eventually, noChromium, open, shows, view } from "./browser.js";

/** A run that is paused on one question from a child for each call. */
async function waitingOn(calls: ReturnType<typeof call>[], files: Record<string, string> = {}) {
  const lead = delegating(task("work", { items: calls.map((_call, index) => `item ${index}`) }));
  const script = (request: ScriptedRequest) =>
    request.item ? delegating(calls[Number(request.item.at(-1))]!)(request) : lead(request);
  const stage = await scene(script, { files });
  await stage.run({ onAsk: "pause" }).result;
  const viewer = await view(stage, ["last", "--port", "0"]);
  const waiting = async () => (await openRun("last", stage.options)).result.questions.length;
  return { stage, viewer, waiting, ...(await open(viewer.url, { width: 1200, height: 700 })) };
}

describe.skipIf(noChromium)("in a browser", () => {
  test("a second click does not answer the question that slides under the pointer", async () => {
    const { page, waiting } = await waitingOn(["a", "b", "c"].map((name) => call("Bash", { command: `rm ${name}` })));
    const first = page.getByRole("button", { name: "Approve" }).first();
    const command = await page.locator(".questions .call").first().textContent();
    // In the page, so that the second click comes the moment that the rows have moved, however busy the machine is.
    await page.evaluate(`new MutationObserver((_, observer) => {
      if (document.querySelectorAll(".questions li").length !== 2) return;
      observer.disconnect();
      setTimeout(() => document.querySelector(".questions .primary").click());
    }).observe(document.querySelector(".questions ul"), { childList: true }), 0`);
    await first.dblclick();
    await shows(page.locator(".questions header"), `2 calls wait for approvalApproved: Bash ${command}`);
    await eventually(() => first.isEnabled()).toBe(true);
    expect(await waiting()).toBe(2);
  });

  test("the changed line of a long Edit and the buttons are in view", async () => {
    const old_string = Array.from({ length: 60 }, (_, index) => `line ${index + 1}\n`).join("");
    const edit = call("Edit", { file_path: "a.txt", old_string, new_string: old_string.replace("line 50", "fifty") });
    const { page } = await waitingOn([edit], { "a.txt": old_string });
    await shows(page.locator(".questions ins"), "fifty");
    const isOnTop = (selector: string) => `(() => {
      const element = document.querySelector(".questions ${selector}");
      const { left, top, height } = element.getBoundingClientRect();
      return document.elementFromPoint(left + 5, top + height / 2) === element;
    })()`;
    for (const selector of ["del", "ins", ".primary"])
      expect(await page.evaluate(isOnTop(selector)), selector).toBe(true);
  });

  test("a command that does not fit can be approved only once its end has been shown", async () => {
    fullOnly();
    const { page } = await waitingOn([call("Bash", { command: `${"echo fine\n".repeat(100)}rm -r data` })]);
    const enabled = (name: string) => page.getByRole("button", { name }).isEnabled();
    await eventually(() => enabled("Deny")).toBe(true);
    expect(await enabled("Approve")).toBe(false);
    await page.locator(".questions .call").press("End");
    await eventually(() => enabled("Approve")).toBe(true);
  });

  test("a deleted token is refused at once, and its old link locks nobody out", async () => {
    fullOnly();
    const { stage, viewer, page } = await waitingOn([call("Bash", { command: "rm a" })]);
    await shows(page.locator(".questions"), "rm a");
    rmSync(join(stage.home, "viewer-token"));
    const headers = { authorization: `Bearer ${viewer.token}` };
    expect((await fetch(`${viewer.origin}/api/runs`, { headers })).status).toBe(401);

    await until(() => viewer.output.stderr.includes("token="));
    const url = /http:\S+/.exec(viewer.output.stderr)?.[0] as string;
    for (const address of [url, viewer.url, viewer.url.split("?")[0] as string]) {
      await page.goto("about:blank");
      await page.goto(address);
      await shows(page.locator(".questions"), "rm a");
    }
  });
});
