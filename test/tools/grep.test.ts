import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ripgrep } from "../../src/tools/files/ripgrep.js";
import { grepTool } from "../../src/tools/grep.js";
import { readTool } from "../../src/tools/read.js";
import { tempFolder } from "../support/folders.js";
import { policyIn, toolContext } from "../support/tool-context.js";
import { agentIn } from "./agent.js";

function project() {
  return tempFolder({
    ".gitignore": "vendor\nmade.ts\n",
    ".git/config": "hit",
    "-a.py": "--flag\r\nhit\r\n",
    "src/b.ts": "hit one\n2\n3\n4\nHit hit\n",
    "src/made.ts": "hit",
    "vendor/c.ts": "hit",
    "data.bin": "hit\0",
  });
}
const content = { output_mode: "content" } as const;

test.each<[object, string]>([
  [{}, "-a.py\nsrc/b.ts"],
  [{ output_mode: "count" }, "-a.py:1\nsrc/b.ts:2"],
  [content, "-a.py:2:hit\nsrc/b.ts:1:hit one\nsrc/b.ts:5:Hit hit"],
  [{ ...content, path: "src", context: 1 }, "src/b.ts:1:hit one\nsrc/b.ts-2-2\n--\nsrc/b.ts-4-4\nsrc/b.ts:5:Hit hit"],
  [{ ...content, path: "src", "-i": true, "-o": true, "-n": false }, "src/b.ts:hit\nsrc/b.ts:Hit\nsrc/b.ts:hit"],
  [{ ...content, pattern: "one.2", multiline: true }, "src/b.ts:1:hit one\nsrc/b.ts:2:2"],
  [{ ...content, pattern: "--flag$", path: "-a.py" }, "-a.py:1:--flag"],
  [{ ...content, path: "data.bin" }, "The file is binary and matches. Its content is not shown."],
  [{ pattern: "\\r" }, "-a.py"],
  [{ glob: "*.{ts,js}" }, "src/b.ts"],
  [{ glob: "!src" }, "-a.py"],
  [{ glob: "src/*.ts", path: "src" }, "src/b.ts"],
  [{ glob: "vendor/**/*.ts" }, "vendor/c.ts"],
  [{ path: "vendor" }, "vendor/c.ts"],
  [{ type: "ts" }, "src/b.ts"],
  [{ pattern: "absent" }, "No matches."],
  [{ offset: 5 }, "offset 5 is past all 2 results."],
])("%j gives %j", async (input, text) => {
  expect((await agentIn(project())(grepTool, { pattern: "hit", ...input })).text).toBe(text);
});

test("explains a bad pattern, type or path", async () => {
  const cwd = project();
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  const call = agentIn(cwd);
  await expect(call(grepTool, { pattern: "(" })).rejects.toThrow("unclosed group");
  await expect(call(grepTool, { pattern: "a\\nb" })).rejects.toThrow("Set multiline");
  await expect(call(grepTool, { pattern: "a", type: "nope" })).rejects.toThrow("file type");
  await expect(call(grepTool, { pattern: "a", path: "gone" })).rejects.toThrow("does not exist");
  await expect(call(grepTool, { pattern: "a", path: "pipe" })).rejects.toThrow("pipe or a device");
  expect((await call(grepTool, { pattern: "one" })).text).toBe("src/b.ts");
});

test("a folder search gives away nothing about files of secrets, not even whether they match", async () => {
  const call = agentIn(tempFolder({ ".env": "KEY=dummy", "a.txt": "text" }));
  for (const output_mode of ["content", "count", "files_with_matches"] as const) {
    for (const pattern of ["KEY=d", "KEY=x"]) {
      expect((await call(grepTool, { pattern, output_mode })).text).toBe("No matches.\n[Skipped 1 file of secrets.]");
    }
  }
  expect((await call(grepTool, { ...content, pattern: "KEY", path: ".env" })).text).toBe(".env:1:KEY=dummy");
});

test("declares the folder that a glob reaches", () => {
  const cwd = tempFolder();
  expect(grepTool.access({ pattern: "a", glob: "../*.ts" }, cwd)).toEqual({ kind: "read", path: dirname(cwd) });
});

test("following the offsets gives every result, in pages that fit", async () => {
  const lines = Array.from({ length: 60 }, (_, index) => `hit ${index}`);
  const call = agentIn(tempFolder({ f: lines.join("\n") }), { maxBytes: 400 });
  const found: string[] = [];
  for (let offset = 0; !Number.isNaN(offset); ) {
    const { text } = await call(grepTool, { ...content, pattern: "hit", head_limit: 0, offset });
    expect(text.length).toBeLessThanOrEqual(400);
    found.push(...(text.match(/hit \d+/g) ?? []));
    offset = Number(/offset=(\d+)/.exec(text)?.[1]);
  }
  expect(found).toEqual(lines);
});

test("cuts a huge line, and points Read at the match", async () => {
  const call = agentIn(tempFolder({ f: `${"é".repeat(1e6)}needle!` }));
  const { text } = await call(grepTool, { ...content, pattern: "needle" });
  expect(text).toBe(`f:1:${"é".repeat(250)} [line cut: Read offset=1 column=2000001]`);
  expect((await call(readTool, { file_path: "f", offset: 1, column: 2000001 })).text).toBe("1\tneedle!");
});

test("stops at 250 results by default", async () => {
  const { text } = await agentIn(tempFolder({ f: "hit\n".repeat(2e6) }))(grepTool, { ...content, pattern: "hit" });
  expect(text).toMatch(/f:250:hit\n\[More results not shown\. Continue with offset=250/);
});

test("takes no notice of the user's ripgrep settings", async () => {
  const env = { RIPGREP_CONFIG_PATH: join(tempFolder({ rc: "--invert-match\n" }), "rc") };
  expect((await agentIn(project(), { env })(grepTool, { pattern: "one" })).text).toBe("src/b.ts");
});

test("ends when the agent is stopped part way", async () => {
  const stop = new AbortController();
  const folder = tempFolder({ f: "hit\n".repeat(1e6) });
  const search = ripgrep({ folder, flags: ["--regexp=hit"], signal: stop.signal }, () => {
    stop.abort(new Error("stopped"));
    return true;
  });
  await expect(search).rejects.toThrow("stopped");
});

test("a huge line is searched in pieces, with the same lines, columns and counts as if it were whole", async () => {
  const MIB = 2 ** 20;
  // The first needle lies across a cut, and the second in what two pieces share.
  const huge = `${"x".repeat(1.25 * MIB - 9)}needle${"x".repeat(MIB - 100)}needle${"x".repeat(2 * MIB)}end`;
  const cwd = tempFolder({ "big/file": `first\n${huge}\nneedle last\n`, small: "needle", binary: `\0needle${huge}` });
  const grep = async (input: Parameters<typeof grepTool.run>[0]) => (await agentIn(cwd)(grepTool, input)).text;
  expect(await grep({ pattern: "needle" })).toBe("small\nbig/file");
  expect((await grep({ pattern: "needle", output_mode: "content" })).replace(/x{9,}/, "x")).toBe(
    `small:1:needle\nbig/file:2:…x [line cut: Read offset=2 column=${huge.indexOf("needle") + 1}]\nbig/file:3:needle last`,
  );
  expect(await grep({ pattern: "needle|^x", output_mode: "count", path: "big/file" })).toBe("big/file:2");
  expect(await grep({ pattern: "needle", output_mode: "count", "-o": true, path: "big" })).toBe("big/file:3");
  expect(await grep({ pattern: "x$", path: "big" })).toBe("No matches.");
});

test("a search across lines names a file that is too large for it", async () => {
  const cwd = tempFolder({ big: "a\nb\n".repeat(5 * 2 ** 20), small: "a\nb\n" });
  expect((await agentIn(cwd)(grepTool, { pattern: "a\\nb", multiline: true })).text).toBe(
    "small\n[Too large for multiline, and not searched: big]",
  );
});

test("searches at once in one folder each keep their own rules, and outlast one that is stopped", async () => {
  const cwd = tempFolder({ "a.txt": "hit", ".env": "hit", "private/id_rsa": "hit" });
  const stopped = new AbortController();
  const search = (more = {}) =>
    grepTool.run({ pattern: "hit" }, toolContext(cwd, more)).then(({ text }) => text, String);
  const searches = [
    search({ signal: stopped.signal }),
    search(),
    search({ policy: policyIn(cwd, { deny: ["Read(private/**)"] }) }),
  ];
  stopped.abort(new Error("Stopped"));
  expect(await Promise.all(searches)).toEqual([
    "Error: Stopped",
    "a.txt\n[Skipped 2 files of secrets.]",
    "a.txt\n[Skipped 1 file of secrets.]",
  ]);
});
