import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTool } from "../../src/tools/read.js";
import { tempFolder } from "../support/folders.js";
import { agentIn } from "./agent.js";

function read(content: string | Uint8Array, input = {}) {
  return agentIn(tempFolder({ f: content }))(readTool, { file_path: "f", ...input });
}

/** Every line of the file "f", found by doing only what the results say. */
async function followNotes(cwd: string, maxBytes: number) {
  const call = agentIn(cwd, { maxBytes });
  const page = async (input: object) => {
    const { text } = await call(readTool, { file_path: "f", ...input });
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes);
    return text.split("\n");
  };
  const wholeLine = async (row: string): Promise<string> => {
    const text = row.slice(row.indexOf("\t") + 1);
    const cut = / \[line cut: Read offset=(\d+) column=(\d+)\]$/.exec(text);
    if (!cut) return text;
    const [rest] = await page({ offset: Number(cut[1]), column: Number(cut[2]) });
    return text.slice(0, cut.index) + (await wholeLine(rest!));
  };
  const lines: string[] = [];
  for (let offset = 1; offset; ) {
    const rows = await page({ offset });
    offset = rows.at(-1)!.startsWith("[") ? Number(/offset=(\d+)/.exec(rows.pop()!)![1]) : 0;
    for (const row of rows) lines.push(await wholeLine(row));
  }
  return lines;
}

test("numbers lines, and says where to continue after a limit", async () => {
  expect((await read("a\r\nb\n\nd")).text).toBe("1\ta\n2\tb\n3\t\n4\td");
  expect((await read("a\nb\nc\n", { offset: 2, limit: 1 })).text).toBe(
    "2\tb\n[2 more bytes not shown. Continue with offset=3.]",
  );
  expect((await read("a\nb\n", { offset: 0, limit: 0, column: 0 })).text).toBe("1\ta\n2\tb");
});

test("following the notes gives the whole file, in results that all fit", async () => {
  const cwd = tempFolder();
  const piece = fc.constantFrom(...["a", " ", "é", "語", "😀"].map((text) => Buffer.from(text)), Buffer.of(0xe9));
  const run = fc.tuple(piece, fc.oneof(fc.nat(9), fc.nat(900))).map(([bytes, count]) => Array(count).fill(bytes));
  const line = fc.array(run, { maxLength: 3 }).map((runs) => Buffer.concat(runs.flat()));
  const ending = fc.constantFrom("\n", "\r\n");
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1 }), ending, fc.nat(4000), async (lines, eol, extra) => {
      writeFileSync(join(cwd, "f"), Buffer.concat(lines.flatMap((bytes) => [bytes, Buffer.from(eol)])));
      expect(await followNotes(cwd, 400 + extra)).toEqual(lines.map(String));
    }),
    { numRuns: 60, examples: [[[Buffer.alloc(900, 0xe9), Buffer.alloc(900, 0x80)], "\n", 0]] },
  );
});

test("pages through a large file with a 2 MB line in it", async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `line ${index} `.repeat(8));
  lines[4000] = "é1".repeat(700_000);
  const found = await followNotes(tempFolder({ f: lines.join("\n") }), 75_000);
  expect(found.join("\n") === lines.join("\n")).toBe(true);
  expect((await read(lines[4000])).text.length).toBeLessThan(2200);
});

test("says when an offset or a column is past the end", async () => {
  await expect(read("a\nb\n", { offset: 3 })).rejects.toThrow("has 2 lines");
  await expect(read("a\nb", { offset: 9 })).rejects.toThrow("has 2 lines");
  await expect(read("a\nlonger\n", { column: 4 })).rejects.toThrow("past the end of line 1");
});

test("describes empty and binary files", async () => {
  expect((await read("")).text).toBe("f is empty.");
  expect((await read(Buffer.of(1, 0, 2))).text).toContain("binary file of 3 bytes");
});

test("refuses what is not a file, without waiting on a pipe", async () => {
  const cwd = tempFolder();
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  const call = agentIn(cwd, { maxBytes: 400 });
  await expect(call(readTool, { file_path: "pipe" })).rejects.toThrow("not a regular file");
  await expect(call(readTool, { file_path: "." })).rejects.toThrow("is a folder");
  await expect(call(readTool, { file_path: "gone" })).rejects.toThrow("gone does not exist");
  await expect(call(readTool, { file_path: "long/".repeat(200) })).rejects.toThrow(/^[^]{1,400}$/);
});

test("declares the path as given, and records the real one as seen", async () => {
  const cwd = tempFolder({ real: "x" });
  symlinkSync("real", join(cwd, "link"));
  expect(readTool.access({ file_path: "link" }, cwd)).toEqual({ kind: "read", path: join(cwd, "link") });
  expect(readTool.access({ file_path: "~/a" }, cwd)).toEqual({ kind: "read", path: join(homedir(), "a") });
  expect((await agentIn(cwd)(readTool, { file_path: "link" })).seen?.path).toBe(join(cwd, "real"));
});

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const png = (width: string) => hex(`89504e470d0a1a0a 0000000d 49484452 ${width} 00000002 0806000000`);

test.each([
  ["image/png", png("00000003")],
  ["image/gif", hex("474946383961 0300 0200 000000")],
  ["image/jpeg", hex("ffd8 ffe0 0004 0000 ffc0 0011 08 0002 0003 03")],
  ["image/webp", hex("52494646 00000000 57454250 56503858 0a000000 00000000 020000 010000")],
  ["image/webp", hex("52494646 00000000 57454250 5650384c 05000000 2f 02400000")],
  ["image/webp", hex("52494646 00000000 57454250 56503820 0a000000 000000 9d012a 0300 0200")],
])("knows %s by its content", async (mediaType, bytes) => {
  expect(await read(bytes)).toMatchObject({
    text: `f: ${mediaType}, 3x2`,
    image: { mediaType, base64: bytes.toString("base64") },
  });
});

test("refuses an image that the API would reject", async () => {
  await expect(read(png("00001f41"))).rejects.toThrow("8000 px");
  await expect(read(png("00000003").subarray(0, 18))).rejects.toThrow("header is broken");
  await expect(read(Buffer.concat([png("00000003"), Buffer.alloc(3_750_000)]))).rejects.toThrow("3.75 MB");
});
