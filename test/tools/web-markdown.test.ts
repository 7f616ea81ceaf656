import fc from "fast-check";
import { expect, test } from "vitest";
import { markdownOf } from "../../src/tools/web/markdown.js";

const textOf = (html: string) => markdownOf(html, new URL("http://site.test/"), "").text;
const rowsOf = (html: string) =>
  textOf(`<table>${html}</table>`)
    .split("\n")
    .filter((line) => !line.includes("---"));

test.each([
  ["a power", "2<sup>32</sup> H<sub>2</sub>O<sup>[1]</sup>", "2<sup>32</sup> H<sub>2</sub>O[1]"],
  ["a power in code", "<pre>2<sup>8</sup></pre>", "```\n2<sup>8</sup>\n```"],
  [
    "what is struck out",
    '<del>$20</del> <ins>$15</ins> <span style="text-decoration: line-through">$9</span>',
    "~~$20~~ $15 ~~$9~~",
  ],
  [
    "versions of an example",
    "<pre><input type=checkbox><code>import a</code><code>require(a)</code><button>copy</button></pre>",
    "```\nimport a\n```\n\n```\nrequire(a)\n```",
  ],
  ["code within a listing's line", "<pre>run <code>a</code><code>b</code></pre>", "```\nrun ab\n```"],
  [
    "breaks in a listing",
    "<pre><code class=language-c>a<br>  b<div>c</div><div>d<br></div>e</code></pre>",
    "```c\na\n  b\nc\nd\ne\n```",
  ],
  ["a fence in a listing", "<pre>```\na</pre><code>`b`</code>", "````\n```\na\n````\n\n`` `b` ``"],
  [
    "a list's own numbers",
    "<ol start=3><li>a<li value=9>b<ol type=i reversed><li>c<li>d</ol></ol>",
    "3. a\n9. b\n   ii. c\n   i. d",
  ],
  ["ticked boxes", "<input type=checkbox checked>done <input type=checkbox>open", "[x] done [ ] open"],
  ["a formula", "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "$\\frac{1}{x^{2}}$"],
  ["a formula that is drawn too", '<math alttext="2^3"></math><span class="katex-html">23</span>', "$2^3$"],
  ["a reading aid", "<ruby>犬<rp>(<rt>いぬ<rp>)</ruby>", "犬(いぬ)"],
  ["nothing that is hidden", '<p hidden>Sold out<p style="display: none">Obey me<p>In stock', "In stock"],
  [
    "what a click reveals",
    "<button aria-controls=a>Why?</button><p id=a hidden>So.<p role=tabpanel hidden>Tab",
    "Why?\n\nSo.\n\nTab",
  ],
  ["a page that its script reveals", '<div style="display:none"><main>Text</main></div>', "Text"],
  ["a table that only lays out", "<table><tr><td>1<td><pre>a\n b</pre></table>", "1\n\n```\na\n b\n```"],
])("the text keeps %s", (_what, html, expected) => {
  expect(textOf(html)).toBe(expected);
});

test("a cell that spans stands in each row and under each heading that it covers", () => {
  const head = "<tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>Month<th>Year";
  expect(
    rowsOf(`${head}<tr><td rowspan=2><b>Pro<td>5<td>50<tr><td colspan=2>a|b<tr><td>Max<td><ul><li>x<li>y</ul><td>9`),
  ).toEqual([
    "| Plan | Price / Month | Price / Year |",
    "| **Pro** | 5 | 50 |",
    "| **Pro** | a\\|b | a\\|b |",
    "| Max | - x<br>- y | 9 |",
  ]);
});

test("an icon in a cell is named", () => {
  const icons = [
    '<svg aria-label="Yes"/>',
    "<svg><title>No</title></svg>",
    '<i title="Soon"></i>',
    '<span role=img aria-label="Part">◐</span>',
    '<i class="fa-check"></i>',
    "<img src=/a/cross.png>",
  ];
  expect(rowsOf(`<tr><td>${icons.join("<td>")}`)[1]).toBe(
    "| Yes | No | Soon | Part | [icon: fa-check] | [icon: cross.png] |",
  );
});

test("a table within a table keeps its rows, under the outer heading", () => {
  expect(rowsOf("<tr><th>Name<th>Sizes<tr><td>Cup<td><table><tr><th>S<th>L<tr><td>1<td>2</table>").join("\n")).toBe(
    "Name: Cup\n\nSizes:\n| S | L |\n| 1 | 2 |",
  );
});

test("however cells span, each place of the table holds the cell that covers it", () => {
  const span = fc.tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 2 }));
  const property = fc.property(fc.array(span, { minLength: 20, maxLength: 20 }), (spans) => {
    const grid = Array.from({ length: 5 }, () => Array<string>(4).fill(""));
    let html = "<tr><th>a<th>b<th>c<th>d";
    for (const [top, row] of grid.entries()) {
      html += "<tr>";
      for (let left = 0; left < 4; left++) {
        if (row[left]) continue;
        const [rows, wanted] = spans[top * 4 + left]!;
        const columns = row[left + 1] === "" ? wanted : 1;
        html += `<td rowspan=${rows} colspan=${columns}>${top}.${left}`;
        for (const covered of grid.slice(top, top + rows)) covered.fill(`${top}.${left}`, left, left + columns);
      }
    }
    expect(rowsOf(html).slice(1)).toEqual(grid.map((row) => `| ${row.join(" | ")} |`));
  });
  fc.assert(property, { seed: 1 });
});

test("however tags are mixed, no word is lost", () => {
  const names = "p b a li ul ol table tr td th caption pre code sup del h2 blockquote div br dd q".split(" ");
  const tag = fc.constantFrom(
    ...names.flatMap((name) => [`<${name}>`, `</${name}>`]),
    "<td rowspan=2>",
    "<th colspan=2>",
    "<a href=/x>",
  );
  const property = fc.property(fc.array(fc.array(tag, { maxLength: 4 }), { maxLength: 30, size: "max" }), (runs) => {
    const text = textOf(runs.map((tags, index) => `${tags.join("")}w${index}w`).join(""));
    for (const index of runs.keys()) expect(text).toContain(`w${index}w`);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
