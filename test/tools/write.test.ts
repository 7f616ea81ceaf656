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
import { readTool } from "../../src/tools/read.js";
import { writeTool } from "../../src/tools/write.js";
import { tempFolder } from "../support/folders.js";
import { lockHost } from "../support/tool-context.js";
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
