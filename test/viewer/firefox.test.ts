import { onTestFinished, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { eventually, programAt } from "./browser.js";
import { startFirefox } from "./firefox.js";
import { storedRun } from "./stored-run.js";

const program = programAt("firefox-esr", "firefox");
if (!program) console.warn("The viewer's smoke test in Firefox is skipped: there is no firefox on PATH.");

const ENTER = "\uE007";

test.skipIf(!program)("the viewer and an export work in Firefox", { timeout: 180_000 }, async () => {
  fullOnly();
  const [stored, command] = await Promise.all([storedRun(), startFirefox(program as string)]);
  onTestFinished(() => stored.close());
  const evaluate = (script: string, ...args: unknown[]) =>
    command("ExecuteScript", { script: `return ${script}`, args });
  const shows = (selector: string, text: string) =>
    eventually(() =>
      evaluate("[...document.querySelectorAll(arguments[0])].map((each) => each.textContent).join()", selector),
    ).toContain(text);
  async function click(value: string) {
    const [id] = Object.values(await command("FindElement", { using: "css selector", value }));
    await command("ElementClick", { id });
  }
  function type(keys: string) {
    const actions = keys.split("").flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
    return command("PerformActions", { actions: [{ type: "key", id: "keyboard", actions }] });
  }

  for (const kind of ["viewer", "export"]) {
    await command("Navigate", { url: stored.at(kind) });
    await shows(".rows", "REJECTED-BY-API");
    await type("n");
    await shows(".agent-panel h2", "#7 broken");
    await click('.rows a[title="editor"]');
    await shows("ins", "LINE 1400");
    await type("2");
    await shows(".chart h2", "Cache hits");
    await type("/");
    await shows(".empty", "Finds text");
    await type(`buried-42${ENTER}`);
    await shows(".hit", "saved output");
    await click(".hit");
    await shows(".agent-panel mark", "buried-42");
    const isInView = `((mark, { left, top } = mark.getBoundingClientRect()) =>
      document.elementFromPoint(left + 2, top + 2) === mark)(document.querySelector(".agent-panel mark"))`;
    await eventually(() => evaluate(isInView)).toBe(true);
  }
});
