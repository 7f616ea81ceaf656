import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { editTool } from "../../src/tools/edit.js";
import { readTool } from "../../src/tools/read.js";
import { writeTool } from "../../src/tools/write.js";
import { tempFolder } from "../support/folders.js";
import { lockHost } from "../support/tool-context.js";
import { agentIn } from "./agent.js";

/** File contents go in and come out with a character for each byte. */
async function edit(content: string, old_string: string, new_string: string, replace_all = false) {
  const cwd = tempFolder({ f: Buffer.from(content, "latin1") });
  await agentIn(cwd)(editTool, { file_path: "f", old_string, new_string, replace_all });
  return readFileSync(join(cwd, "f"), "latin1");
}

test.each([
  ["Windows-1252", "caf\xe9\na\nb\n\x93", "caf\xe9\nA\nB\nC\n\x93"],
  ["a byte order mark", "\xef\xbb\xbfa\nb\n", "\xef\xbb\xbfA\nB\nC\n"],
  ["CRLF", "x\r\na\r\nb", "x\r\nA\r\nB\r\nC"],
  ["mixed endings", "x\na\r\nb\r\ny\n", "x\nA\r\nB\r\nC\r\ny\n"],
  ["a stray CR", "x\ry\na\nb\rz\n", "x\ry\nA\nB\nC\rz\n"],
  ["only CR", "a\rb\r", "A\rB\rC\r"],
])("edits across lines in a file with %s", async (_, before, after) => {
  expect(await edit(before, "a\nb", "A\nB\nC")).toBe(after);
});

test("bytes outside the edit never change", async () => {
  const outside = fc.string({
    unit: fc.constantFrom("x", " ", "\r", "\n", "\r\n", "\xe9", "\xc3\xa9", "\xef\xbb\xbf"),
  });
  const endings = fc.array(fc.constantFrom("\n", "\r\n", "\r"), { maxLength: 3 });
  const newText = fc.string({ unit: fc.constantFrom("y", "\n", "$&", "\t") });
  await fc.assert(
    fc.asyncProperty(outside, endings, newText, outside, async (head, breaks, text, tail) => {
      const inFile = `<${breaks.map((ending) => `${ending}o`).join("")}>`;
      const result = await edit(head + inFile + tail, `<${"\no".repeat(breaks.length)}>`, `(${text})`);
      expect(result.slice(0, result.indexOf("("))).toBe(head);
      expect(result.slice(result.indexOf(")") + 1)).toBe(tail);
    }),
  );
});

test("replace_all agrees with plain replacement", async () => {
  const text = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("a", "b", "\n"), minLength, maxLength });
  await fc.assert(
    fc.asyncProperty(text(0, 12), text(1, 4), text(0, 12), async (head, old, tail) => {
      const content = `${head}${old}${tail}\n`;
      const crlf = (lines: string) => lines.replaceAll("\n", "\r\n");
      expect(await edit(crlf(content), old, "X\n", true)).toBe(crlf(content.replaceAll(old, "X\n")));
    }),
  );
});

test("keeps $ patterns literal, and writes UTF-8", async () => {
  expect(await edit("a", "a", "$& $1 $$ é")).toBe("$& $1 $$ \xc3\xa9");
});

test.each([
  ["UTF-16", "\xff\xfea\0", "a", "b"],
  ["binary", "a\0", "a", "b"],
  ["must be ASCII", "a\xe9", "a", "é"],
  ["matches 2 places", "a a", "a", "b"],
  ["matches 2 places", "aaa", "aa", "b"],
  ["changes nothing", "a", "a", "a"],
  ["old_string is empty", "a", "", "b"],
  ["Nothing there is close", "a", "something else", "b"],
])("refuses with %j", async (message, content, oldText, newText) => {
  await expect(edit(content, oldText, newText)).rejects.toThrow(message);
});

test("refuses a file or a result that is too large", async () => {
  await expect(edit("a".repeat(11e6), "b", "c")).rejects.toThrow("10 MB");
  await expect(edit("a".repeat(50_000), "a", "b".repeat(50_000), true)).rejects.toThrow("10 MB");
  await expect(edit("a".repeat(200_000), "a", "b", true)).rejects.toThrow("over 100000 places");
});

test("finds a long text in a large repetitive file", async () => {
  const run = "0,\n".repeat(20_000);
  const content = `${"0,\n".repeat(2e6)}1,\n${run}`;
  expect((await edit(content, `1,\n${run}`, "")).length).toBe(6e6);
});

test("on a miss, shows the closest lines with their whitespace", async () => {
  const content = "function one() {\n\tif (ready) {\n\t\tstop();\n\t}\n\tif (ready) {\n\t\tstart(); \n\t}\n}\n";
  await expect(edit(content, "    if (ready) {\n        start();", "x")).rejects.toThrow(
    "5\t→if (ready) {\n6\t→→start();·",
  );
  await expect(edit(content, "\t\t\tstop();", "x")).rejects.toThrow("3\t→→stop();");
});

test("on a miss deep in a long text, shows the line that differs", async () => {
  const lines = Array.from({ length: 40 }, (_, index) => `const value${index} = ${index};`).join("\n");
  await expect(edit(lines, lines.replace("= 25", "= 52"), "x")).rejects.toThrow("26\tconst value25 = 25;");
});

test("edits by many agents at once all land", async () => {
  const names = Array.from({ length: 20 }, (_, index) => `<${index}>`);
  const cwd = tempFolder({ f: names.join("\n") });
  const host = lockHost();
  await Promise.all(
    names.map((name) => agentIn(cwd, { host })(editTool, { file_path: "f", old_string: name, new_string: "done" })),
  );
  expect(readFileSync(join(cwd, "f"), "utf8")).toBe(names.map(() => "done").join("\n"));
});

test("an edit keeps a current view current, but does not refresh a stale one", async () => {
  const cwd = tempFolder({ f: "a b" });
  const call = agentIn(cwd);
  await call(readTool, { file_path: "f" });
  const output = await call(editTool, { file_path: "f", old_string: "a", new_string: "A" });
  expect(output.changed).toEqual([join(cwd, "f")]);
  await call(writeTool, { file_path: "f", content: "c d" });

  writeFileSync(join(cwd, "f"), "c D");
  expect((await call(editTool, { file_path: "f", old_string: "c", new_string: "C" })).seen).toBeUndefined();
  await expect(call(writeTool, { file_path: "f", content: "C d" })).rejects.toThrow("Read it again");
});
