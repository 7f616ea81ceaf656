import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import fc from "fast-check";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene } from "../support/scene.js";
import { eventually, facts, isInView, noChromium, open, shows, viewHere } from "./browser.js";
import { PROSE, storedRun } from "./stored-run.js";

async function find(page: Page, text: string, tally: string) {
  await page.getByLabel("Search transcripts").fill(text);
  await page.keyboard.press("Enter");
  await eventually(() => page.getByRole("search").getByRole("status").textContent()).toBe(tally);
}

/** The marked match with the rest of its line, once it is in view. */
function marked(page: Page) {
  const mark = page.locator(".agent-panel mark");
  return eventually(
    async () =>
      (await mark.count()) === 1 &&
      (await isInView(mark)) &&
      mark.evaluate((element) => `[${element.textContent}]${element.nextSibling?.textContent?.split("\n")[0] ?? ""}`),
  );
}

describe.skipIf(noChromium)("a stored run", () => {
  let stored: Awaited<ReturnType<typeof storedRun>>;
  const printed = new Map<string, Promise<string>>();
  const show = (...args: string[]) => {
    const key = args.join(" ");
    if (!printed.has(key))
      printed.set(
        key,
        stored.command("show", stored.id, ...args).then(({ stdout }) => stdout),
      );
    return printed.get(key) as Promise<string>;
  };
  beforeAll(async () => {
    stored = await storedRun();
  });
  afterAll(() => stored.close());

  describe.each(["viewer", "export"])("in the %s", (kind) => {
    beforeEach(() => fullOnly(kind === "export"));

    test("a hit leads to its match, in view, unfolded and marked, wherever that is", async () => {
      fullOnly();
      const { page, panel } = await open(stored.at(kind, "?view=search"));
      await find(page, "the needle", "3 matches");
      for (const [index, line] of [300, 450, 600].entries()) {
        await page.locator(".hit").nth(index).click();
        await marked(page).toBe(`[the needle] ${line}`);
      }
      await page.reload();
      await marked(page).toBe("[the needle] 600");

      for (const [text, expected] of [
        ["buried-42", "[buried-42]"],
        ["earlier-words", "[earlier-words]."],
        ["is **the hidden", "[is **the hidden]** sum."],
        ["seq 150000; echo buried", "[seq 150000; echo buried]-$((6*7)); seq 150000; echo FINAL-$((1+1))"],
      ] as const) {
        await page.getByLabel("Search transcripts").fill(text);
        await page.keyboard.press("Enter");
        await page.locator(".hit", { hasText: text }).last().click();
        await marked(page).toBe(expected);
      }
      // In the second long field of an Edit, past all that the page is sent at first.
      await find(page, "has line 1499", "3 matches");
      await page.locator(".hit").last().click();
      await marked(page).toBe("[has line 1499]");
      await shows(panel.locator("h2"), "editor");
    });

    test("every match is counted once, and has a page", async () => {
      const { page } = await open(stored.at(kind, "?view=search"));
      // It is in the result that the agent saw, and so also in the saved output.
      await find(page, "FINAL-2", "1 match");
      await find(page, "straw", "597 matches");
      await page.getByRole("link", { name: "Last" }).click();
      await shows(page.locator(".sheets"), "Matches 401–597 of 597");
      await eventually(() => page.locator(".hit").count()).toBe(197);
      await page.locator(".hit").last().click();
      await marked(page).toBe("[straw] 599");
    });

    test("paths, sums and a table's cells are as they were written, and the raw text is a click away", async () => {
      const { panel } = await open(stored.at(kind, "/agents/1"));
      const reply = panel.locator(".reply .prose");
      await shows(reply, "See __init__.py and src/**/*.js, where 2*3*4 is the hidden sum.");
      expect(await reply.locator("strong").allTextContents()).toEqual(["the hidden"]);
      expect(await reply.locator("td").allTextContents()).toEqual(["a || b", "or", "x || y", "either"]);
      await reply.getByRole("button", { name: "Raw" }).click();
      await eventually(() => reply.locator("pre").textContent()).toBe(PROSE);
    });

    test("a Write over a file and a very long Edit are the diffs that `show` prints", async () => {
      const { panel } = await open(stored.at(kind, "/agents/2"));
      await shows(panel.locator("ins"), "LINE 1400");
      const diffs = await panel.locator(".diff").evaluateAll((all) => {
        const marks: Record<string, string> = { "is-added": "+", "is-removed": "-", "is-context": " " };
        return all.map((diff) => [...diff.children].map((row) => (marks[row.className] ?? "") + row.textContent));
      });
      expect(diffs.map((rows) => rows.filter((row) => /^[-+]/.test(row)))).toEqual([
        ["-two", "+2"],
        ["-a long file has line 1400", "+a long file has LINE 1400"],
      ]);
      const text = (await show("2")).replace(/^ {6}/gm, "");
      for (const rows of diffs) expect(text).toContain(`\n${rows.join("\n")}\n\n`);
    });

    test("figures and names are those of `show`, and work that was undone is marked", async () => {
      fullOnly();
      const { page, panel, row, names, click } = await open(stored.at(kind, "?sort=number"));
      const text = await show();
      await shows(row("regretted"), "undone");
      const header = await facts(page.locator(".run-header"));
      expect(text).toContain(`: ${header.Time}, ${header.Tokens} tokens, ${header.Cost?.split(" of ")[0]}\n`);
      expect(text).toContain(`\n${header["Cache hits"]} of input was read from the cache`);
      const cells = await page
        .locator(".rows .row")
        .evaluateAll((rows) =>
          rows.map((each) =>
            [".word", ".turns", ".time", ".cost"].map((cell) => each.querySelector(cell)?.textContent),
          ),
        );
      const table = [...text.matchAll(/^ *\d+ +\w+ +(\w+)(?:, undone)? +(\d+) +(\S+) +(\$\S+)/gm)];
      expect(cells).toEqual(table.map((line) => line.slice(1)));
      expect(text).toMatch(/completed, undone .* regretted/);

      await row("editor").click();
      await shows(panel, "Turn 5");
      const headings = await panel
        .locator(".card h3")
        .evaluateAll((all) => all.map((heading) => [...heading.children].map((part) => part.textContent).join("  ")));
      for (const heading of headings) expect(await show("2")).toContain(heading.trim());
      await click("1 undone");
      await eventually(names).toEqual(["root", "#5 regretted"]);
    });

    test("a link to a turn names its attempt", async () => {
      const { page, panel } = await open(stored.at(kind, "/agents/4"));
      await shows(panel.locator(".reply"), "later-words");
      await panel.getByRole("link", { name: "Turn 1" }).click();
      await page.waitForURL(/turns\/1\?attempt=2$/);
      await page.goto(stored.at(kind, "/agents/4/turns/1"));
      await shows(panel.locator(".target"), "earlier-words");
      await shows(panel, "A redo has replaced this attempt");
    });

    test("all of a saved output of 2 MB can be read", async () => {
      fullOnly();
      const { panel, click } = await open(stored.at(kind, "/agents/1"));
      await panel.locator("summary", { hasText: "seq 150000" }).click();
      await click("Show the saved output, which was longer");
      const output = panel.getByLabel("Saved output");
      await shows(output.locator("nav"), "page 1 of 8");
      await click("End");
      await shows(output.locator("nav"), "page 8 of 8");
      let text = await output.locator("pre").textContent();
      for (let page = 7; page > 0; page--) {
        await click("Earlier");
        await shows(output.locator("nav"), `page ${page} of 8`);
        text = `${await output.locator("pre").textContent()}${text}`;
      }
      const numbers = Array.from({ length: 150_000 }, (_, at) => `${at + 1}\n`).join("");
      expect(text === `${numbers}buried-42\n${numbers}FINAL-2\n`).toBe(true);
    });

    test("no fold or filter hides a failure", async () => {
      fullOnly();
      const { page, panel, row, names, click } = await open(stored.at(kind));
      const failures = ["root", "#3 middle", "#7 broken", "#6 refuser"];
      for (const reveal of [() => click("2 failed"), () => page.getByLabel("Filter agents").fill("failed")]) {
        await click("Children of #3 middle");
        await shows(row("middle"), "1 failed");
        await reveal();
        await eventually(names).toEqual(failures);
        await page.goBack({ waitUntil: "commit" }).catch(() => undefined);
        await page.goto(stored.at(kind));
      }
      await click("Children of #3 middle");
      await page.keyboard.press("n");
      await shows(panel.locator("h2"), "#7 broken");
      await eventually(names).toContain("#7 broken");
      await page.getByLabel("Filter agents").fill("editor");
      await eventually(names).toEqual(["root", "#2 editor"]);
      await page.keyboard.press("Escape");
      await page.keyboard.press("n");
      await shows(panel.locator("h2"), "#6 refuser");
    });
  });

  test("`search` counts every match, and names the saved output or the attempt that has it", async () => {
    fullOnly();
    const search = (text: string) => stored.command("search", text, stored.id);
    const [many, buried, earlier] = await Promise.all([search("straw"), search("buried-42"), search("earlier-words")]);
    expect(many.stderr).toContain("Cut after 200 of 597 matches");
    expect(buried.stdout).toMatch(/^#1 reader, turn 2, record \d+, \/.*\.txt:150001: .* buried-42 1 2.*\n$/);
    expect(earlier.stdout).toContain("#4 redone, attempt 1, turn 1, record 3, reply: The earlier-words.");
    expect(await show("4", "--attempt", "1")).toContain("The earlier-words.");
    await expect(show("4", "--attempt", "3")).rejects.toThrow("has had 2 attempts");
  });

  test("the viewer works through a forwarded port", async () => {
    const { port } = new URL(stored.viewer.url);
    const tunnel = createServer((near) => {
      const far = connect(Number(port), "127.0.0.1");
      for (const end of [near, far]) end.on("error", () => [near.destroy(), far.destroy()]);
      near.pipe(far).pipe(near);
    });
    await once(tunnel.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void tunnel.close());
    const near = `localhost:${(tunnel.address() as AddressInfo).port}`;
    const { page, panel } = await open(stored.at("viewer", "/agents/2").replace(`127.0.0.1:${port}`, near));
    await shows(panel.locator("ins"), "LINE 1400");
    // Steering is a POST, which names its origin.
    const reply = await page.evaluate(`fetch("api/runs/${stored.id}/control", {
      method: "POST",
      headers: { authorization: "Bearer " + localStorage.getItem("brood-token") },
      body: '{"type":"limits","limits":{}}',
    }).then((response) => response.json())`);
    expect(reply).toMatchObject({ session_id: stored.id });
  });
});

describe.skipIf(noChromium)("an agent's text", () => {
  /** What agents write outside code spans. */
  const LITERALS = [
    ..."__init__.py src/**/*.js **/*.ts *.md 2*3*4 a*b snake_case_name _private __proto__ *args **kwargs".split(" "),
    ..."a||b C:\\new\\*.txt \\\\host\\share \\d+\\.\\d+ &amp; &lt;b&gt; <T> ~/a~b a~~b~~c arr[0] $1 x=>y 名前".split(
      " ",
    ),
    "a || b",
    "2 * 3",
    "*/5",
    "/* note */",
    "![alt](a.png)",
    "[1]: https://example.com/a",
    ">= 5",
    ">>> x",
  ];
  const WRAPS = [(text: string) => text, (text: string) => `\`${text}\``, (text: string) => `**see ${text} here**`];
  const BLOCKS = [
    (text: string) => text,
    (text: string) => `## ${text}`,
    (text: string) => `- ${text}\n  1. inner`,
    (text: string) => `> ${text}`,
    (text: string) => `| a | b |\n|---|---|\n| ${text} | end |`,
    (text: string) => `\`\`\`\n${text}\n\`\`\``,
  ];
  const realistic = fc
    .record({
      literals: fc.array(fc.tuple(fc.constantFrom(...LITERALS), fc.constantFrom(...WRAPS)), {
        minLength: 1,
        maxLength: 6,
      }),
      block: fc.constantFrom(...BLOCKS),
    })
    .map(({ literals, block }) => ({
      text: block(literals.map(([literal, wrap]) => wrap(literal)).join(" ")),
      literals: literals.map(([literal]) => literal),
    }));
  const PIECES = [
    ..."* ** *** _ __ ~~ ` `` ``` # > - + = | || \\ & ! [ ] ( ) < : . , / ' \" 1. 007) &amp; a b é 😀".split(" "),
    " ",
    " ",
    "    ",
    "\n",
    "\n",
    "\n\n",
    "\n|-|-|\n",
    "\n===\n",
    "\n---\n",
    "[a]: ",
    "](",
    "https://e.com/%41",
    ' "title")',
    "[t](https://e.com/\\_?a&copy;b)",
    "> ".repeat(45),
    "\n| a | b |\n|:-|-:|\n| c | d ",
  ];
  const soup = fc
    .array(fc.constantFrom(...PIECES), { minLength: 2, maxLength: 25, size: "max" })
    .map((all) => `x\n\n${all.join("")}`);
  /** Without all that Markdown can use as a mark. A bullet stands for a star. */
  const withoutMarks = (text: string) => text.replace(/[\s*•~`#>|:[\]()<"'-]/g, "");

  test("loses no character on the page, but for Markdown's own marks", async () => {
    fullOnly();
    const [written, soups] = [fc.sample(realistic, 400), fc.sample(soup, 1000)];
    const texts = [...written.map(({ text }) => text), ...soups];
    const stage = await scene(() => ({ blocks: texts.map((text) => ({ type: "text" as const, text })) }));
    await stage.run({ maxOutputTokens: 64_000 }).result;
    const { panel } = await open(await viewHere(stage, "/agents/root"));
    const blocks = panel.locator(".reply .prose");
    await eventually(() => blocks.count()).toBe(texts.length);
    const shown = await blocks.locator(".markdown").allTextContents();

    const changed = texts.flatMap((text, at) =>
      withoutMarks(shown[at] ?? "") === withoutMarks(text) ? [] : [[text, shown[at]]],
    );
    expect(changed).toEqual([]);
    const broken = written.flatMap(({ text, literals }, at) => {
      const pattern = literals.map((literal) => literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("[^]*");
      return new RegExp(pattern).test(shown[at] ?? "") ? [] : [[text, shown[at]]];
    });
    expect(broken).toEqual([]);
    await blocks
      .getByRole("button", { name: "Raw" })
      .evaluateAll((all: HTMLElement[]) => all.forEach((button) => button.click()));
    await eventually(() => blocks.locator(".raw").allTextContents()).toEqual(texts);
  });
});
