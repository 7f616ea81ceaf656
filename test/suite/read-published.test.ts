import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { load, refusal } from "./read-support.js";

const lines = (...rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");
const suiteOf = (defaults: object, cases: string) => JSON.stringify({ defaults, cases });
const asked = { prompt: "{question}", target: "{answer}" };

/** Each case's prompt and targets. */
async function read(files: Parameters<typeof load>[0]) {
  const { cases } = await load(files);
  return cases.map(({ prompt, checks }) => [
    prompt,
    ...checks.flatMap((check) => ("values" in check ? check.values : [])),
  ]);
}
const targetsIn = async (...rows: object[]) =>
  (await read({ "s.json": suiteOf({ target: "{answer}" }, "d.jsonl"), "d.jsonl": lines(...rows) })).map(([, ...all]) =>
    all.join(),
  );

describe("a column as the target", () => {
  const worked = lines({ question: "q", answer: "3*6 = 18 eggs.\n#### 18" });

  test("may hold a list, and wins over a column that is called target", async () => {
    const rows = [
      { input: "a", answer: 18, target: "other" },
      { input: "b", answer: ["x", "y"] },
      { input: "c", target: "own" },
    ];
    expect(await targetsIn(...rows)).toEqual(["18", "x,y", "own"]);
  });

  test("is narrowed by targetPattern", async () => {
    const files = { "s.json": suiteOf({ ...asked, targetPattern: "#### (.+)" }, "d.jsonl"), "d.jsonl": worked };
    expect(await read(files)).toEqual([["q", "18"]]);
  });

  test.each([
    [asked, "d.jsonl:1: the target", "defaults.targetPattern"],
    [{ ...asked, targetPattern: "A: (.+)" }, "d.jsonl:1:", "targetPattern finds nothing"],
    [{ ...asked, answerPattern: "(" }, "s.json:1:", "pattern is not valid"],
    [{ ...asked, target: "{solution}" }, "d.jsonl:1:", "The columns are: question, answer"],
    [{ ...asked, prompt: "{problem}" }, "d.jsonl:1:", "names no column of it, but {problem}"],
    [{ ...asked, columns: ["a"] }, "s.json:1:", "CSV or TSV"],
  ])("with %j is refused", async (defaults, place, cause) => {
    const problem = await refusal({ "s.json": suiteOf(defaults, "d.jsonl"), "d.jsonl": worked });
    expect(problem).toContain(place);
    expect(problem).toContain(cause);
  });

  test("may be the number or the label of a choice", async () => {
    const rows = (...answers: unknown[]) => answers.map((answer) => ({ input: "q", choices: ["2", "1", "7"], answer }));
    expect(await targetsIn(...rows(0, 2))).toEqual(["A", "C"]);
    expect(await targetsIn(...rows(1, 3))).toEqual(["A", "C"]);
    expect(await targetsIn(...rows("2", "1"))).toEqual(["A", "B"]);
    expect(await targetsIn({ input: "q", choices: { text: ["x", "y"], label: ["1", "2"] }, answer: "2" })).toEqual([
      "B",
    ]);
    expect(await refusal({ "d.jsonl": lines({ input: "q", choices: ["x", "y", "z"], target: 1 }) })).toContain(
      "0 or 1",
    );
  });
});

test("a row whose question is empty or missing is named", async () => {
  const rows = lines({ question: "q", answer: 1 }, { question: null, answer: 2 }, { answer: 3 });
  const problems = await refusal({
    "s.json": suiteOf({ ...asked, prompt: "Solve: {question}" }, "d.jsonl"),
    "d.jsonl": rows,
  });
  expect(problems).toMatch(/^d.jsonl:2: .* is empty.\n.* at d.jsonl:3.$/);
});

describe("a table", () => {
  const accepted = suiteOf({ prompt: "{question}", checks: [{ contains: "{accepted}" }] }, "d.csv");

  test("is not split at what its cells hold", async () => {
    const table = "Question,Accepted\nA colour?,red; blue; green\nA season?,spring; summer; autumn; winter\n";
    expect(await read({ "s.json": accepted, "d.csv": table })).toEqual([
      ["A colour?", "red; blue; green"],
      ["A season?", "spring; summer; autumn; winter"],
    ]);
    expect(await refusal({ "d.csv": table })).toMatch(/^d.csv:1: no column is called prompt.*"Question", "Accepted"/);
  });

  test.each([
    ["topic,tone\ngardens,calm\ntea; coffee; cocoa,warm\n", ["gardens", "tea; coffee; cocoa"]],
    ["topic;tone\ngardens;calm\ntea, coffee, cocoa;warm\n", ["gardens", "tea, coffee, cocoa"]],
    ["topic\ngardens\ntea; coffee | cocoa\n", ["gardens", "tea; coffee | cocoa"]],
  ])("of promptfoo's keeps its header: %j", async (table, prompts) => {
    const config = 'prompts: ["{{topic}}"]\ndefaultTest: { assert: [{ type: is-json }] }\ntests: file://t.csv';
    expect((await read({ "c.yaml": config, "t.csv": table })).flat()).toEqual(prompts);
  });

  test.each([",", ";", "\t"])("with no header names that as the cause, and columns mends it: %j", async (delimiter) => {
    const table = "\uFEFFA fruit?,pear,brick,A\r\n\r\nA metal?,wood,iron,B\r\n".replaceAll(",", delimiter);
    expect(await refusal({ "d.csv": table })).toMatch(/^d.csv:1: .*has no header.*defaults.columns\.$/);
    const suite = suiteOf({ columns: ["question", "a", "b", "answer"], ...asked }, "d.csv");
    const cases = [
      ["A fruit?", "A"],
      ["A metal?", "B"],
    ];
    expect(await read({ "s.json": suite, "d.csv": table })).toEqual(cases);
    const header = ["Question", "A", "B", "Answer\n"].join(delimiter);
    expect(await read({ "s.json": suite, "d.csv": header + table.slice(1) })).toEqual(cases);
  });
});

describe("a packed dataset", () => {
  const row = lines({ input: "q", target: "4" });
  const columnData = [
    { name: "question", data: ["one", "two"], type: "STRING" as const },
    { name: "answer", data: [9007199254740993n, 2n], type: "INT64" as const },
  ];
  const parquet = new Uint8Array(parquetWriteBuffer({ columnData }));

  test("is read from gzip, also one that was unpacked on the way", async () => {
    expect(await read({ "d.jsonl.gz": gzipSync(row) })).toEqual([["q", "4"]]);
    expect(await read({ "d.CSV.gz": gzipSync("input,target\nq,4") })).toEqual([["q", "4"]]);
    expect(await read({ "d.jsonl.gz": row })).toEqual([["q", "4"]]);
  });

  test("is read from Parquet", async () => {
    expect(await read({ "s.json": suiteOf(asked, "d.parquet"), "d.parquet": parquet })).toEqual([
      ["one", "9007199254740993"],
      ["two", "2"],
    ]);
  });

  test.each([
    ["d.jsonl.gz", gzipSync(row).subarray(0, 20), "Is the download complete?"],
    ["d.parquet", parquet.subarray(0, 40), "cannot be read as Parquet"],
    ["d.parquet", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"],
    ["d.zip", "PK\0", "Unpack it"],
  ])("that cannot be read names the cause: %s", async (name, content, cause) => {
    const problem = await refusal({ [name]: content });
    expect(problem).toContain(`${name}:1: `);
    expect(problem).toContain(cause);
  });
});
