import { describe, expect, it } from "vitest";
import { type BareCheck, outcomeOf, run } from "./support.js";

const passes = async (check: BareCheck, answer: string) => (await outcomeOf(check, { answer })) === "passed";

describe("equals and contains", () => {
  it("ignores surrounding white space and line endings, and letter case only when told to", async () => {
    expect(await passes({ kind: "equals", value: "a\nb\n" }, "  a\r\nb")).toBe(true);
    expect(await passes({ kind: "equals", value: "a b" }, "a  b")).toBe(false);
    expect(await passes({ kind: "equals", value: "Paris" }, "paris")).toBe(false);
    expect(await passes({ kind: "equals", value: "Café", ignoreCase: true }, "CAFE\u0301")).toBe(true);
  });

  it("needs any value or all of them, and names those that are missing", async () => {
    const values = ["red", "blue"];
    expect(await passes({ kind: "contains", values, need: "any" }, "red")).toBe(true);
    expect(await run([{ kind: "contains", values, need: "all" }], { answer: "red" })).toEqual({
      outcome: "failed",
      results: [{ check: 'contains "red" and "blue"', outcome: "failed", output: 'It lacks "blue".' }],
    });
  });

  it.each([
    [
      "7",
      ["7", "It is 7.", "7.0", "7.00", "**7**", "$7", "7kg", "7, 8", "6,7,8", "5-7", "- 7", "so...7", "答案是7"],
      ["17", "70", "7.5", "0.7", ".7", "-7", "−7", "-$7", "7,000", "007", "7.0.1", "x7", "7f3a", "7e3"],
    ],
    ["1000", ["1,000", "1,000.00", "1000."], ["11,000", "1,000,000", "1,0000", "1.000"]],
    ["1,000", ["1000"], ["100"]],
    ["-7", ["-7", "x = −7.0", "(-7)"], ["7", "5-7", "-17"]],
    ["7.5", ["7.50", "7.5."], ["7.55", "17.5", "7"]],
    ["0.5", [".5", "0.50"], ["5", "0.05"]],
    ["0", ["0", "0.0", "-0"], ["10", "0.1"]],
    ["007", ["agent 007."], ["7", "0007", "1007"]],
    ["9007199254740993", ["9,007,199,254,740,993"], ["9007199254740992"]],
    ["1.2.3", ["v1.2.3"], ["1.2"]],
  ])("finds %s only as a whole number", async (value, holding, lacking) => {
    const check: BareCheck = { kind: "contains", values: [value], need: "any", wholeNumbers: true };
    for (const answer of holding) expect(await passes(check, answer), answer).toBe(true);
    for (const answer of lacking) expect(await passes(check, answer), answer).toBe(false);
  });
});

describe("regex", () => {
  it("heeds its flags, and keeps no state between attempts", async () => {
    const check: BareCheck = { kind: "regex", pattern: "^b$", flags: "gim" };
    expect([await passes(check, "a\nB"), await passes(check, "a\nB"), await passes(check, "ab")]).toEqual([
      true,
      true,
      false,
    ]);
  });

  it("stops a pattern that backtracks without end, also in a schema, and errors even under not", async () => {
    const pattern = "^(a+)+$";
    const text = `${"a".repeat(60)}!`;
    expect(await outcomeOf({ kind: "regex", pattern, flags: "", not: true }, { answer: text })).toBe("errored");
    expect(await outcomeOf({ kind: "json", schema: { pattern } }, { answer: `"${text}"` })).toBe("errored");
  });
});

describe("json", () => {
  const schema = { type: "object", required: ["n"], properties: { n: { type: "number" } } };

  it("takes the whole answer or a fenced block, and says what does not fit", async () => {
    expect(await passes({ kind: "json", schema }, '```json\n{"n": 1}\n```')).toBe(true);
    expect(await passes({ kind: "json" }, 'Here: {"n": 1}')).toBe(false);
    const { results } = await run([{ kind: "json", schema }], { answer: '{"n": "1"}' });
    expect(results[0]?.output).toContain("/n must be number");
  });

  it("finds JSON among prose and stray brackets", async () => {
    const check: BareCheck = { kind: "json", schema, within: true };
    expect(await passes(check, 'See [1], {x} and [this: {"s": "}\\"", "n": 1}.')).toBe(true);
    expect(await passes(check, 'Only {"m": 1}.')).toBe(false);
  });

  it("errors on a schema that is not valid", async () => {
    expect(await outcomeOf({ kind: "json", schema: { type: "nothing" } }, { answer: "1" })).toBe("errored");
  });
});
