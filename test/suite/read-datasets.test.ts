import { join } from "node:path";
import { stringify as toCsv } from "csv-stringify/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify as toYaml } from "yaml";
import { type TargetTest } from "../../src/checks/check.js";
import { judgeTarget } from "../../src/checks/target-check.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, load, refusal } from "./read-support.js";

type Row = Record<string, string>;
const toLines = (rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");
const WRITERS = {
  "d.csv": (rows: Row[]) => toCsv(rows, { header: true, quoted_match: /^\s|\s$/ }),
  "d.tsv": (rows: Row[]) => toCsv(rows, { header: true, quoted_match: /^\s|\s$/, delimiter: "\t" }),
  "d.json": (rows: Row[]) => JSON.stringify(rows, null, 1),
  "d.jsonl": toLines,
  "d.yaml": (rows: Row[]) => toYaml(rows),
};

describe("a table", () => {
  test("reads the same in every format", async () => {
    const unit = fc.constantFrom(...Array.from("a0,;\t\"'\n {}[:#é😀"), "007", "no", "null", "1.10", "input");
    const text = fc.string({ unit, maxLength: 6 });
    const filled = text.filter((cell) => cell.trim() !== "");
    const tables = fc.array(fc.record({ input: filled, target: filled, note: text }), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(tables, async (rows) => {
      const expected = rows.map(({ input, target, note }) => ({
        prompt: input,
        vars: { note, target: target.trim() },
      }));
      for (const [name, write] of Object.entries(WRITERS)) {
        expect((await load({ [name]: write(rows) })).cases, name).toMatchObject(expected);
      }
    });
    await fc.assert(property, { numRuns: 60 });
  });

  test.each([
    ["a byte order mark and CRLF", '\uFEFFid,input,target\r\n007,"a, b",1.10\r\n'],
    ["semicolons", "id;input;target\n007;a, b;1.10"],
    ["tabs", "id\tinput\ttarget\n007\ta, b\t1.10"],
    ["a sep= line", "sep=;\nid;input;target\n007;a, b;1.10"],
    ["a title and empty rows", 'Quiz, May;;\n;;\nid;input;target;\n\n007;"a, b";1.10;\n;;\n'],
    ["capitals and spaces", 'ID, Input , TARGET\n007, "a, b", 1.10'],
  ])("may have %s", async (_form, content) => {
    expect((await load({ "d.csv": content })).cases).toMatchObject([
      { id: "007", prompt: "a, b", vars: { target: "1.10" } },
    ]);
  });

  test.each([
    ['input,target\n"a\nb",1\n\nc,d,e', "d.csv:5: this row has more cells"],
    ['input,target\na,1\n"b,2\nc,3', "d.csv:3: a quote"],
    ["input,target\na,1\nb,", "d.csv:3: the case 2 has no check"],
    ["input,target,target\na,1,2", 'd.csv:1: "target" is given twice'],
    [Buffer.from("input,target\ncafé,1", "latin1"), "d.csv:2: has a character that is not UTF-8"],
  ])("is refused with the line: %j", async (content, problem) => {
    expect(await refusal({ "d.csv": content })).toContain(problem);
  });

  test("from Python may have NaN for an empty cell", async () => {
    const { cases } = await load({
      "d.json": '{"input": "a \\" NaN", "target": 1, "x": NaN}\n{"input": "b", "target": 2}',
    });
    expect(cases).toMatchObject([{ prompt: 'a " NaN', vars: { x: "" } }, { prompt: "b" }]);
  });

  test("may hold a case's keys as JSON in its cells", async () => {
    const row = { input: "q", checks: '[{"equals": "{x}"}]', files: '{"a": {"content": "{x}"}}', x: "1" };
    const { cases } = await load({ "d.csv": WRITERS["d.csv"]([row]) });
    expect(cases).toMatchObject([{ checks: [{ value: "1" }], workspace: { files: { a: { content: "1" } } } }]);
  });

  test("fills a suite's prompt and checks, and its columns are never options", async () => {
    const { cases, secretPaths, folder } = await load({
      "s.yaml": "defaults: { prompt: '{setup} ({model})', checks: [{ equals: '{punchline}' }] }\ncases: d.csv",
      "d.csv": "Jokes,2026\nSetup,Model,Punchline\nWhy?,T,Because",
    });
    expect(cases).toMatchObject([{ prompt: "Why? (T)", checks: [{ value: "Because" }] }]);
    expect([cases[0]?.workspace, cases[0]?.options]).toEqual([{ files: {} }, {}]);
    expect(secretPaths).toContain(join(folder, "d.csv"));
  });

  test.each(Object.entries(WRITERS))("of 10,000 rows loads as %s", { timeout: 60_000 }, async (name, write) => {
    const rows = Array.from({ length: 10_000 }, (_, at) => ({ input: `q${at}`, target: "a" }));
    expect((await load({ [name]: write(rows) })).cases).toHaveLength(10_000);
  });
});

describe("an Inspect sample", () => {
  test("brings its messages, targets, files, set-up and metadata", async () => {
    const input = [
      { role: "system", content: "Be brief." },
      { role: "user", content: [{ type: "text", text: "Hi {k}" }] },
    ];
    const files = { a: "a.txt", b: "in place", c: "data:text/plain;base64,aGk=" };
    const { cases, folder } = await load({
      "d.jsonl": toLines([{ input, target: ["x", "y"], files, setup: "s.sh", metadata: { k: 1 } }]),
      "a.txt": "",
      "s.sh": "echo {k}",
    });
    const copied = { a: { from: join(folder, "a.txt") }, b: { content: "in place" }, c: { content: "hi" } };
    expect(cases).toMatchObject([
      {
        id: "1",
        prompt: "Be brief.\n\nHi {k}",
        vars: { k: "1" },
        workspace: { files: copied, setup: "echo {k}" },
        checks: [{ kind: "target", values: ["x", "y"] }],
      },
    ]);
  });

  test("with choices is passed only by the right letter", async () => {
    const { cases } = await load({
      "d.jsonl": toLines([{ input: "Capital?", choices: ["Paris", "Rome"], target: "A" }]),
    });
    expect(cases[0]?.prompt).toContain("Capital?\n\nA) Paris\nB) Rome");
    expect(cases[0]?.checks).toHaveLength(1);
    const right = ["A", "So:\n**Answer:** A) Paris", "ANSWER: B\nNo.\nANSWER: A"];
    const wrong = ["A guess. ANSWER: B", "ANSWER: A\nNo.\nANSWER: B", "ANSWER: Athens"];
    expect(
      [...right, ...wrong].filter((answer) => judgeTarget(cases[0]?.checks[0] as TargetTest, answer).pass),
    ).toEqual(right);
  });
});

describe("promptfoo", () => {
  test("a config makes a case of each prompt, test and item of a list", async () => {
    const { cases, warnings } = await load({
      "c.yaml": `
prompts: [file://p.txt]
providers: [some:model]
defaultTest: { vars: { lang: French }, assert: [{ type: not-icontains, value: sorry }] }
tests: [file://more/*.yaml]`,
      "p.txt": "{{ text }} in {{lang}}\n---\n{lang}: {{text}}",
      "more/t.yaml":
        "- { description: hi, vars: { text: [a, b] }, assert: [{ type: starts-with, value: '{{text}}.' }] }",
    });
    expect(cases.map(({ id, prompt }) => `${id} ${prompt}`)).toEqual([
      "hi#1 a in French",
      "hi#2 b in French",
      "hi#3 {lang}: a",
      "hi#4 {lang}: b",
    ]);
    expect(cases[1]?.checks).toMatchObject([{ values: ["sorry"], ignoreCase: true, not: true }, { pattern: "^b\\." }]);
    expect(warnings).toEqual([expect.stringContaining("providers are ignored")]);
  });

  test.each([
    ["007", { kind: "equals", value: "007" }],
    ["note: this", { kind: "equals", value: "note: this" }],
    ["python", { kind: "equals", value: "python" }],
    ['contains-any: a, "b, c"', { values: ["a", "b, c"], need: "any" }],
    ["not-regex: ^a", { pattern: "^a", not: true }],
    ["contains-json", { kind: "json", within: true }],
    ['is-json: {"type": "array"}', { kind: "json", schema: { type: "array" } }],
    ["llm-rubric: About {{input}}", { kind: "rubric", rubric: "About q" }],
  ])("the cell %s is an assertion", async (cell, check) => {
    const { cases } = await load({ "t.csv": WRITERS["d.csv"]([{ input: "q", __expected1: cell }]) });
    expect(cases).toMatchObject([{ prompt: "q", checks: [check] }]);
  });

  test.each([
    ["t.csv", "input,__expected\nq,similar(0.8): a", "t.csv:2: the assertion similar is not supported"],
    ["t.csv", "input,__expected,__threshold\nq,a,0.5", "t.csv:2: the column __threshold"],
    ["t.yaml", "- vars: { input: q }\n  assert: [{ type: javascript }]", "t.yaml:2: the assertion javascript"],
    ["t.yaml", "- assert: [{ type: equals, value: a, transform: b }]", '"transform" is not supported'],
    ["t.yaml", "prompts: ['{{a | upper}}']\ntests: [{ vars: { a: b } }]", "t.yaml:1: {{a | upper}} is not supported"],
    ["t.yaml", "prompts: ['{{c}}']\ntests: [{ vars: { a: b } }]", "{{c}} has no value"],
  ])("what would change a score is refused: %s %j", async (name, content, problem) => {
    expect(await refusal({ [name]: content })).toContain(problem);
  });
});

test("a SWE-bench instance needs its clone and commit, and never shows its patch or hints", async () => {
  const repos = tempFolder({ "o__r/a.py": "" });
  const commit = commitAll(join(repos, "o__r"));
  const row = { instance_id: "o__r-1", repo: "o/r", base_commit: commit, problem_statement: "Fix {patch}" };
  const file = (more: object) => ({ "d.jsonl": toLines([{ ...row, patch: "SECRET", hints_text: "SECRET", ...more }]) });

  const { cases } = await load(file({}), { repos });
  const git = { repository: join(repos, "o__r"), commit };
  expect(cases).toMatchObject([
    { id: "o__r-1", prompt: "Fix {patch}", workspace: { git }, checks: [], isSweBench: true },
  ]);
  expect(JSON.stringify(cases)).not.toContain("SECRET");
  expect(await refusal(file({}))).toContain("need --repos");
  expect(await refusal(file({ repo: "o/other" }), { repos })).toContain("no clone of o/other");
  expect(await refusal(file({ base_commit: "f".repeat(40) }), { repos })).toMatch(/^d.jsonl:1: .*has no commit/);
});
