import { appendFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { readRecords } from "../../src/transcript/jsonl.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";

function read(path: string) {
  const warnings: string[] = [];
  return { records: [...readRecords(path, z.number(), (warning) => warnings.push(warning))], warnings };
}

test("only the first of many damaged lines are named", () => {
  const { records, warnings } = read(join(tempFolder({ file: `1\n${"x\n".repeat(1000)}2\n` }), "file"));
  expect(records).toEqual([1, 2]);
  expect(warnings.slice(20)).toEqual([expect.stringContaining("1000 lines are damaged in all")]);
});

test("a record is found after more NUL bytes than a string can hold", () => {
  fullOnly();
  const path = join(tempFolder({ file: "1\n" }), "file");
  truncateSync(path, 513 * 2 ** 20);
  appendFileSync(path, "2\n");
  expect(read(path)).toEqual({ records: [1, 2], warnings: [expect.stringContaining("line 2 is damaged")] });
});
