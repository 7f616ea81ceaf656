import { execFileSync } from "node:child_process";
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { editTool } from "../../src/tools/edit.js";
import { changeFile } from "../../src/tools/files/save-file.js";
import { readTool } from "../../src/tools/read.js";
import { writeTool } from "../../src/tools/write.js";
import { tempFolder } from "../support/folders.js";
import { lockHost, toolContext } from "../support/tool-context.js";
import { agentIn } from "./agent.js";

test.each([5, 500_000])("creates a file of %i bytes with its folders, and may then replace it", async (size) => {
  const cwd = tempFolder();
  const call = agentIn(cwd);
  expect(await call(writeTool, { file_path: "a/b/f", content: "x".repeat(size) })).toMatchObject({
    text: `Created a/b/f (${size} bytes).`,
    changed: [join(cwd, "a/b/f")],
  });
  await call(writeTool, { file_path: "a/b/f", content: "two" });
  expect(readFileSync(join(cwd, "a/b/f"), "utf8")).toBe("two");
  expect(readdirSync(join(cwd, "a/b"))).toEqual(["f"]);
});

test("refuses to replace a file that is unread, or changed even with the same size and time", async () => {
  const cwd = tempFolder({ f: "one" });
  const path = join(cwd, "f");
  const call = agentIn(cwd);
  await expect(call(writeTool, { file_path: "f", content: "x" })).rejects.toThrow("Read it before");
  utimesSync(path, 1, 1);
  await call(readTool, { file_path: "f" });
  writeFileSync(path, "two");
  utimesSync(path, 1, 1);
  await expect(call(writeTool, { file_path: "f", content: "x" })).rejects.toThrow("Read it again");
  expect(readFileSync(path, "utf8")).toBe("two");
});

test("of two agents creating one file, only one succeeds", async () => {
  const cwd = tempFolder();
  const host = lockHost();
  const writes = ["a", "b"].map((content) => agentIn(cwd, { host })(writeTool, { file_path: "f", content }));
  expect((await Promise.allSettled(writes)).map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
});

test("keeps the mode, and writes through links under the target's lock", async () => {
  const cwd = tempFolder({ script: "one" });
  chmodSync(join(cwd, "script"), 0o751);
  symlinkSync("script", join(cwd, "link"));
  symlinkSync("later", join(cwd, "dangling"));
  const locked: string[] = [];
  const call = agentIn(cwd, {
    host: { ...lockHost(), lock: async (resource) => void locked.push(resource), unlock() {} },
  });
  await call(readTool, { file_path: "script" });
  for (const file_path of ["link", "dangling"]) {
    await call(writeTool, { file_path, content: "two" });
    expect(lstatSync(join(cwd, file_path)).isSymbolicLink()).toBe(true);
    expect(readFileSync(join(cwd, file_path), "utf8")).toBe("two");
  }
  expect(statSync(join(cwd, "script")).mode & 0o777).toBe(0o751);
  expect(locked).toEqual([`file:${cwd}/script`, `file:${cwd}/later`]);
});

test("refuses folders, pipes, links in a circle and huge content", async () => {
  const cwd = tempFolder({ "dir/f": "" });
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  symlinkSync("missing/../circle", join(cwd, "circle"));
  const call = agentIn(cwd);
  await expect(call(writeTool, { file_path: "dir", content: "" })).rejects.toThrow("is a folder");
  await expect(call(writeTool, { file_path: "pipe", content: "" })).rejects.toThrow("not a regular file");
  await expect(call(writeTool, { file_path: "circle", content: "" })).rejects.toThrow(/ENOENT|ELOOP/);
  await expect(call(writeTool, { file_path: "big", content: "x".repeat(11e6) })).rejects.toThrow("10 MB");
});

const numbered = (count: number) => Array.from({ length: count }, (_, at) => `line ${at}\n`).join("");

test("replaces a long file only once every page, and the end of each cut line, has been read", async () => {
  const cwd = tempFolder({ f: `${"x".repeat(3000)}\r\n${numbered(2999)}` });
  const call = agentIn(cwd);
  const replace = () => call(writeTool, { file_path: "f", content: "new" });
  for (const page of [{}, { offset: 2501 }, { offset: 1, column: 2001 }]) {
    await call(readTool, { file_path: "f", ...page });
    await expect(replace()).rejects.toThrow(/Not all of f .* Use Edit/);
  }
  await call(readTool, { file_path: "f", offset: 2001, limit: 500 });
  await replace();
  expect(readFileSync(join(cwd, "f"), "utf8")).toBe("new");
});

test("an edit does not make a half-read file safe to replace", async () => {
  const call = agentIn(tempFolder({ f: numbered(10) }));
  await call(readTool, { file_path: "f", limit: 5 });
  await call(editTool, { file_path: "f", old_string: "line 1", new_string: "one" });
  await expect(call(writeTool, { file_path: "f", content: "" })).rejects.toThrow(/Not all of f/);
});

test.each([
  ["Latin-1", Buffer.from("café\n", "latin1")],
  ["UTF-16", Buffer.from("\uFEFFtext\n", "utf16le")],
  ["binary", Buffer.of(1, 0, 2)],
])("leaves a %s file alone", async (_, bytes) => {
  const cwd = tempFolder({ f: bytes });
  const call = agentIn(cwd);
  await call(readTool, { file_path: "f" });
  await expect(call(writeTool, { file_path: "f", content: "new" })).rejects.toThrow(/not UTF-8 text.* Use Edit/);
  expect(readFileSync(join(cwd, "f"))).toEqual(bytes);
});

test("keeps each line's ending where they are mixed", async () => {
  const cwd = tempFolder({ f: "a\r\n\nb\r\n\r\nc\n" });
  const call = agentIn(cwd);
  await call(readTool, { file_path: "f" });
  await call(writeTool, { file_path: "f", content: "a\n\nnew\nb\n\nc\n" });
  expect(readFileSync(join(cwd, "f"), "utf8")).toBe("a\r\n\nnew\r\nb\r\n\r\nc\n");
});

test("writes nothing over what another program wrote at the last moment", async () => {
  const cwd = tempFolder({ f: "old" });
  const racing = changeFile("f", toolContext(cwd), (file) => {
    writeFileSync(file.path, "theirs");
    file.save(Buffer.from("ours"));
  });
  await expect(racing).rejects.toThrow(/changed just now/);
  expect([readdirSync(cwd), readFileSync(join(cwd, "f"), "utf8")]).toEqual([["f"], "theirs"]);
});
