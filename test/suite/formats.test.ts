import { spawnSync } from "node:child_process";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { describe, expect, test } from "vitest";
import { percent } from "../../src/suite/formats/figures.js";
import { formatSuite } from "../../src/suite/formats/format.js";
import type { SuiteResult } from "../../src/suite/result.js";
import { summarize } from "../../src/suite/statistics/summary.js";
import type { AttemptResult } from "../../src/suite/suite.js";
import { alike, attemptsOf } from "./statistics-support.js";

const SEEDED = { seed: 6, numRuns: 200 };
const PIECES = [
  ..."=+-@'\",;|`\\<>&*_#[]()! \t\r\n\0\x1b\x85\u2028\ud800\uffff".split(""),
  ..."]]> <script> <!-- ![a](b) http://a.example &amp; 007 é 😀 word".split(" "),
];
const awkward = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 12 }).map((parts) => parts.join(""));

function resultOf(cases: AttemptResult[], name = "ports"): SuiteResult {
  const count = (wanted: string) => cases.filter(({ outcome }) => outcome === wanted).length;
  return {
    type: "suite_result",
    session_id: "k7m2",
    name,
    status: "completed",
    errors: [],
    answers_hidden: true,
    passed: count("passed"),
    failed: count("failed"),
    errored: count("errored"),
    unscored: count("unscored"),
    pending: count("pending"),
    total_cost_usd: 1,
    grader_cost_usd: 0,
    unconfirmed_usd: 0,
    duration_ms: 0,
    variants: summarize(cases),
    cases,
  };
}

/** A result with `text` wherever a model or a file could put some. */
function filledWith(text: string): SuiteResult {
  const checks = [{ check: text, outcome: "failed" as const, output: text }];
  const cases = attemptsOf({ any: "PFE" }, { id: text, variant: text, reason: text, answer: text, checks });
  return { ...resultOf(cases, text), errors: [text] };
}

test("JSON reads back as the result", () => {
  const result = filledWith(PIECES.join(""));
  expect(JSON.parse(formatSuite(result, "json"))).toEqual(result);
});

test("a rate rounds to neither none nor all", () => {
  expect([0, 0.0001, 0.5, 0.9999, 1, null].map(percent)).toEqual(["0.0%", "0.1%", "50.0%", "99.9%", "100.0%", "-"]);
});

describe("CSV", () => {
  test("quotes text and not numbers, and leaves an unknown cost empty", () => {
    const [, first, second] = formatSuite(resultOf(attemptsOf({ "007": "P_" })), "csv").split("\n");
    expect(first).toBe('"007","default",1,"passed",,"",,,1,0,1,0,,,true');
    expect(second).toBe('"007","default",2,"pending",,"",,,,0,1,0,,,true');
  });

  test("gives any text back, and none as a formula", () => {
    const readsBack = (text: string) => {
      const rows = parse<Record<string, string>>(formatSuite(filledWith(text), "csv"), { columns: true });
      const kept = text.replaceAll("\0", "\ufffd").toWellFormed();
      expect(rows).toHaveLength(3);
      for (const column of ["id", "variant", "reason", "answer"]) {
        expect([kept, `'${kept}`]).toContain(rows[0]?.[column]);
        expect(rows[0]?.[column]).not.toMatch(/^\s*[=+@-]/);
      }
    };
    fc.assert(fc.property(awkward, readsBack), SEEDED);
  });
});

describe("Markdown", () => {
  test("shows each rate with its denominator, the flaky cases and the reasons", () => {
    const text = formatSuite(resultOf(attemptsOf({ a: "PP", b: "PF", c: "FE" }, { reason: "why" })), "markdown");
    expect(text).toContain("| Passed | Rate | Possible | 95% interval | pass@2 | pass^2 | Of cases | Errored |");
    expect(text).toContain("| 3 of 5 | 60.0% (unfinished) | 50.0–66.7% |");
    expect(text).toContain("| 100.0% (unfinished) | 50.0% (unfinished) | 2 | 1 |");
    expect(text).toContain("- `b` in `default`: passed 1 of 2");
    expect(text).toContain("## Errored (1)\n\n- `c (repeat 2)`: `why`");
  });

  test("cuts a long list short, and says so", () => {
    expect(formatSuite(resultOf(attemptsOf(alike(60, "F"))), "markdown")).toContain("- and 10 more");
  });

  test("renders to the same elements whatever the text", () => {
    const markdown = new MarkdownIt({ html: true, linkify: true });
    const tagsWith = (text: string) => markdown.render(formatSuite(filledWith(text), "markdown")).match(/<[^>]*>/g);
    const plain = tagsWith("word");
    fc.assert(
      fc.property(awkward, (text) => {
        expect(tagsWith(text)).toEqual(plain);
      }),
      SEEDED,
    );
  });
});

describe("JUnit", () => {
  test("tells failure, error and skipped apart, in a suite for each variant", () => {
    const cases = [...attemptsOf({ a: "PF", b: "E" }), ...attemptsOf({ a: "U_" }, { variant: "solo" })];
    const xml = formatSuite(resultOf(cases), "junit");
    expect(xml).toContain('<testsuites name="ports" tests="5" failures="1" errors="1" skipped="2"');
    expect(xml).toContain('<testsuite name="ports.solo" tests="2" failures="0" errors="0" skipped="2"');
    expect(xml).toMatch(/name="a \(repeat 2\)" classname="ports.default"[^>]*>\s*<failure /);
    expect(xml).toMatch(/name="b"[^>]*>\s*<error /);
  });

  test("any text leaves the elements as they are, and holds only what XML allows", () => {
    const xmlWith = (text: string) => formatSuite(filledWith(text), "junit");
    const tagsOf = (xml: string) => xml.match(/<[^>]*>?|>/g)?.map((tag) => tag.replace(/"[^"<]*"/g, '""'));
    const plain = tagsOf(xmlWith("word"));
    const isWellFormed = (text: string) => {
      expect(tagsOf(xmlWith(text))).toEqual(plain);
      expect(xmlWith(text)).not.toMatch(/[^\P{Cc}\t\n]|[\p{Cs}\uffff]|&(?!(amp|lt|gt|quot|#9|#10|#13);)/u);
    };
    fc.assert(fc.property(awkward, isWellFormed), SEEDED);
  });

  test("another parser reads the text back", ({ skip }) => {
    skip(spawnSync("python3", ["-c", "import pyexpat"]).status !== 0, "needs python3, for its XML parser");
    const program = `import json, sys, xml.etree.ElementTree as xml
case = xml.parse(sys.stdin.buffer).find(".//testcase")
print(json.dumps([case.get("name"), case.findtext("system-out")]))`;
    const input = formatSuite(filledWith('a]]>\r\n\t<b c="&">\x1b\ud800😀'), "junit");
    const kept = 'a]]>\r\n\t<b c="&">\\u001b\\ud800😀';
    expect(JSON.parse(spawnSync("python3", ["-c", program], { input, encoding: "utf8" }).stdout)).toEqual([kept, kept]);
  });
});
