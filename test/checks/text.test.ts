import { describe, expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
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
    fullOnly();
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
