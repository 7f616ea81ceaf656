import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { formatReport, type RunResult } from "brood";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { scene } from "../support/scene.js";

const BUG = { file: "src/a b.ts", line: 3, severity: "high", title: "=SUM(1)", description: "See <b>{0}</b>." };
const MAP = ["map", "audit {item}", "--items", "-"];

async function resultWith(): Promise<(value: unknown) => RunResult> {
  const result = await (await scene(() => "Some prose.")).run().result;
  return (value) => ({ ...result, structured_output: value });
}

async function placesOf(result: RunResult) {
  const [{ results }] = JSON.parse(await formatReport(result, "sarif")).runs;
  return results.map(({ locations: [{ physicalLocation: at }] }) =>
    [at.artifactLocation.uri, at.region?.startLine, at.region?.endLine].filter(Boolean).join(" "),
  );
}

test("a map writes every format, asks for findings by itself, and says which item failed", async () => {
  const { command, cwd } = await scene(({ item, text }) => {
    if (item === "bad") return { error: { status: 400, message: "No good." } };
    return text.includes('"findings"') ? JSON.stringify({ findings: item === "a" ? [BUG] : [] }) : "Prose.";
  });
  const reports = ["r.json", "r.csv", "r.md", "r.sarif"].flatMap((name) => ["--report", name]);
  const { code } = await command([...MAP, ...reports], { input: "a\nb\nbad" });
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");
  expect([code, JSON.parse(read("r.json")).agents.length]).toEqual([1, 4]);
  expect(parse(read("r.csv"), { columns: true })).toMatchObject([
    { item: "a", status: "completed", findings: JSON.stringify([BUG]) },
    { item: "b", findings: "[]" },
    { item: "bad", status: "failed", error: expect.stringContaining("No good.") },
  ]);
  expect(read("r.md")).toMatch(/1\. `=SUM\(1\)` \(`src\/a b\.ts:3`\).*## `bad` \(failed\)/s);
  expect(JSON.parse(read("r.sarif")).runs[0]).toMatchObject({
    invocations: [{ executionSuccessful: false }],
    results: [
      {
        level: "error",
        message: { text: "=SUM(1)\n\nSee <b>{{0}}</b>." },
        locations: [{ physicalLocation: { artifactLocation: { uri: "src/a%20b.ts" }, region: { startLine: 3 } } }],
      },
    ],
  });
});

test("a report that cannot be written is refused before anything is spent, and show writes one later", async () => {
  fullOnly();
  const long = "word ".repeat(200);
  const { command, server, cwd } = await scene(() => `${long}end`, { files: { "mine.md": "mine" } });
  const refusals = { "mine.md": /--force/, "r.xml": /\.sarif/, "no/r.md": /no folder/ };
  for (const [path, message] of Object.entries(refusals))
    expect(await command([...MAP, "--report", path], { input: "a" })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
  expect(server.requests).toEqual([]);
  await command([...MAP, "--summary-tokens", "20"], { input: "a" });
  const shown = await command(["show", "last", "--report", "r.sarif", "--report", "mine.md", "--force"]);
  expect(shown).toMatchObject({ code: 1, stderr: expect.stringContaining("answered in prose") });
  expect(existsSync(join(cwd, "r.sarif"))).toBe(false);
  expect(readFileSync(join(cwd, "mine.md"), "utf8")).toContain(`${long}end`);
});

test("findings are found however a value holds them, and what was refuted is left out", async () => {
  const of = await resultWith();
  const one = { file: "a.ts", line: 1 };
  const cases: [unknown, string[]][] = [
    [
      [one, null, [{ path: "./b.ts", startLine: "4", endLine: 6 }]],
      ["a.ts 1", "b.ts 4 6"],
    ],
    [{ refuted: [{ file: "no.ts" }], sources: ["x"], kept: [one] }, ["a.ts 1"]],
    [{ refuted: [one], findings: [] }, []],
    [
      [
        { file: "c.ts", issues: [{ line: "L7-9" }] },
        { file: "d.ts", issues: [] },
      ],
      ["c.ts 7 9"],
    ],
    [
      [{ location: `${of(0).cwd}/e.ts:5:2` }, { file: "/else/f.ts", line: 0, tags: ["x", "y"] }],
      ["e.ts 5", "file:///else/f.ts"],
    ],
  ];
  for (const [value, places] of cases) expect(await placesOf(of(value))).toEqual(places);
  const warnings: string[] = [];
  const log = await formatReport(of([{ title: "Nowhere" }]), "sarif", { onWarning: (text) => warnings.push(text) });
  expect([log, warnings]).toEqual([expect.stringContaining("Nowhere"), [expect.stringContaining("no file")]]);
  expect(parse(await formatReport(of({ total: 2, findings: [BUG, one] }), "csv"), { columns: true })).toMatchObject([
    { line: "3", title: "'=SUM(1)" },
    { file: "a.ts", title: "" },
  ]);
});

test("Markdown stays Markdown, but no text becomes HTML or an image, or hides what follows", async () => {
  const of = await resultWith();
  const kept = "# Title\n\n`List<T>` and [a link](https://example.com)\n\n```html\n<b>x</b>\n```";
  expect(await formatReport(of(kept), "markdown")).toContain(kept);
  const parts = ["<img src=x>", "![a](b)", "```", "~~~", "`", "\n", "\n\n", "\\", "<!--", "    ", "> ", "- ", "a", "|"];
  const texts = fc.array(fc.constantFrom(...parts), { maxLength: 14 }).map((chosen) => chosen.join(""));
  const page = new MarkdownIt({ html: true });
  const property = fc.asyncProperty(texts, async (text) => {
    const html = page.render(
      await formatReport(of([text, { title: text, [text]: text }, { title: "Last" }]), "markdown"),
    );
    expect(html).not.toMatch(/<img|<!--/);
    expect(html).toContain("3. Last</h2>");
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
