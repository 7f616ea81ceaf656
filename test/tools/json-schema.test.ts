import { expect, it } from "vitest";
import { compileSchema, structure } from "../../src/tools/json-schema.js";

const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);

it.each([
  ["did not finish", { pattern: "^(a+)+$" }, `"${"a".repeat(60)}b"`],
  ["refers to itself", { $ref: "#" }, "1"],
  ["more than 200 levels", {}, nested(201)],
])("says why an answer could not be checked: %s", async (problem, schema, answer) => {
  expect(await structure(schema, answer)).toEqual({ problem: expect.stringContaining(problem) });
});

it("refuses a schema that is nested too deeply", async () => {
  await expect(compileSchema({ const: JSON.parse(nested(100_000)) })).rejects.toThrow("more than 200 levels");
});
