import assert from "node:assert/strict";
import { test } from "node:test";
import { parseCsv } from "./csv.mjs";

await test("reads quoted commas, quotes and line breaks", () => {
  assert.deepEqual(parseCsv('"a,b","say ""hi""","x\ny",""'), [["a,b", 'say "hi"', "x\ny", ""]]);
});

await test("reads both line endings", () => assert.deepEqual(parseCsv('a\r\n"b"\r\nc\n'), [["a"], ["b"], ["c"]]));
await test("keeps empty fields", () => assert.deepEqual(parseCsv(",a,"), [["", "a", ""]]));
await test("reads no rows from no text", () => assert.deepEqual(parseCsv(""), []));
await test("refuses an open quote", () => assert.throws(() => parseCsv('a,"b'), SyntaxError));
