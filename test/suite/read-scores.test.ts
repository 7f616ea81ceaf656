import { expect, test } from "vitest";
import type { TextTest } from "../../src/checks/check.js";
import { judgeText } from "../../src/checks/text-check.js";
import { run } from "../checks/support.js";
import { load } from "./read-support.js";

/** The answers that the row's one check passes. */
async function passing(row: object, answers: string[]) {
  const { cases } = await load({ "d.jsonl": JSON.stringify(row) });
  const verdicts = await Promise.all(answers.map((answer) => run(cases[0]?.checks ?? [], { answer })));
  return answers.filter((_, index) => verdicts[index]?.outcome === "passed");
}

const both = ["A, C", "ANSWER: A,C", "ANSWER: CA", "ANSWER: **C** and **A**.", "ANSWER: A C"];
const notBoth = ["ANSWER: A", "ANSWER: C", "ANSWER: A, A", "ANSWER: A, B, C", "ANSWER: A, C, D", "ANSWER: ACD"];

test.each([
  [
    "A",
    [
      "ANSWER: a",
      "ANSWER : A",
      "ANSWER: A) B cells",
      "ANSWER: (A)",
      "ANSWER: A, as B is wrong",
      "ANSWER: A\nB is not.",
    ],
    ["ANSWER: A, B", "ANSWER: A or B", "ANSWER: A/B", "ANSWER: A B", "ANSWER: AB", "ANSWER: a guess, B"],
  ],
  [["A", "C"], both, notBoth],
  ["A,C", both, notBoth],
])("Inspect's choices with the target %j need those letters and no other", async (target, right, wrong) => {
  const row = { input: "Which?", choices: ["B cells", "x", "y", "z"], target };
  expect(await passing(row, [...right, ...wrong])).toEqual(right);
});

const fenced = '```json\n{"a": 1}\n```';

test.each([
  [{ type: "is-json" }, ['{"a": 1}', "42"], [fenced, 'So: {"a": 1}']],
  [{ type: "equals", value: { a: 1 } }, ['{ "a":1 }'], [fenced]],
  [{ type: "contains-json" }, [fenced, 'So: [{"a": 1}]'], ["See [1].", "- [ ] to do", "42"]],
  [{ type: "contains-json", value: { required: ["a"] } }, ['[{"a": 1}]'], ['See [1]: {"b": 1}']],
  [{ type: "contains-json", value: { type: "array" } }, ["So: [1]"], ["{}"]],
])("promptfoo's %j keeps its meaning", async (assertion, right, wrong) => {
  expect(await passing({ vars: { input: "q" }, assert: [assertion] }, [...right, ...wrong])).toEqual(right);
});

test("promptfoo's vars may name each other, and its lists may hold files", async () => {
  const { cases } = await load({
    "c.yaml": `
prompts: ["{{item}}"]
tests:
  - vars: { item: "About {{topic}} {{code}} {{item}}", topic: [file://a.txt, b] }
    assert: [{ type: contains-any, value: [file://a.txt, c] }]`,
    "a.txt": "apples\n",
  });
  expect(cases.map(({ prompt }) => prompt)).toEqual(["About apples {{code}} {{item}}", "About b {{code}} {{item}}"]);
  expect(cases[0]?.checks).toMatchObject([{ values: ["apples", "c"] }]);
});

test("promptfoo's CSV tests are scored through a config", async () => {
  const { cases } = await load({
    "c.yaml": "prompts: ['Give {{what}}']\ntests: file://t.csv",
    "t.csv": 'what,__expected,__description\nJSON,is-json,a\na city,"icontains-any: Paris, Rome",b\n7,007,c\n',
  });
  const scores = async (answer: string) =>
    (await Promise.all(cases.map(({ checks }) => judgeText(checks[0] as TextTest, answer)))).map(({ pass }) => pass);
  expect(await scores("7")).toEqual([true, false, false]);
  expect(await scores("007")).toEqual([false, false, true]);
  expect(await scores('```json\n"rome"\n```')).toEqual([false, true, false]);
});
