import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findFiles } from "../../src/tools/files/find-files.js";
import { globTool } from "../../src/tools/glob.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { agentIn } from "./agent.js";

const emptyFiles = (names: string[]) => Object.fromEntries(names.map((name) => [name, ""]));

function project() {
  return tempFolder({
    ".gitignore": "node_modules/\ndist\n/out/*\n*.min.js\n/src/made.js\n",
    ".venv/.gitignore": "*\n",
    ...emptyFiles(["a.js", "-b.js", "c.min.js", ".config/d.js", "src/e.js", "src/deep/f.js", "src/g.min.js"]),
    ...emptyFiles(["src/made.js", "node_modules/zod/h.js", "node_modules/zod/dist/i.js", "out/j.js", ".venv/k.js"]),
    ...emptyFiles(["app/(auth)/[id]/page.tsx", "nested/.git/hook.js"]),
  });
}

test.each([
  [{ pattern: "**/*.js" }, ["-b.js", ".config/d.js", "a.js", "src/deep/f.js", "src/e.js"]],
  [{ pattern: "*.js" }, ["-b.js", "a.js"]],
  [{ pattern: "-*" }, ["-b.js"]],
  [{ pattern: "./src/e.js" }, ["src/e.js"]],
  [{ pattern: "{src/deep,.config}/*.js" }, [".config/d.js", "src/deep/f.js"]],
  [{ pattern: "*.js", path: "src" }, ["src/e.js"]],
  [{ pattern: "../a.*", path: "src" }, ["a.js"]],
  [{ pattern: "node_modules/zod/**/*.js" }, ["node_modules/zod/dist/i.js", "node_modules/zod/h.js"]],
  [{ pattern: "*.js", path: "out" }, ["out/j.js"]],
  [{ pattern: ".venv/*.js" }, [".venv/k.js"]],
  [{ pattern: "**/(auth)/[id]/*" }, ["app/(auth)/[id]/page.tsx"]],
  [{ pattern: "missing/**" }, ["No files match."]],
])("%j lists %j", async (input, paths) => {
  expect((await agentIn(project())(globTool, input)).text.split("\n")).toEqual(paths);
});

test("rules above a repository do not reach into it, and one that re-includes a folder counts", async () => {
  const outer = tempFolder({
    ".gitignore": "*\n",
    "repo/.gitignore": "/*\n!/src\n*.log\n",
    ...emptyFiles(["repo/.git/HEAD", "repo/src/a", "repo/src/b.log", "repo/other"]),
  });
  const call = agentIn(join(outer, "repo"));
  for (const pattern of ["**", "src/*"]) expect((await call(globTool, { pattern })).text).toBe("src/a");
});

test("follows no links, and refuses .git and a missing folder", async () => {
  const cwd = tempFolder({ a: "", ".git/config": "" });
  symlinkSync(tempFolder({ b: "" }), join(cwd, "link"));
  const call = agentIn(cwd);
  expect((await call(globTool, { pattern: "**" })).text).toBe("a");
  await expect(call(globTool, { pattern: ".git/*" })).rejects.toThrow("never searched");
  await expect(call(globTool, { pattern: "*", path: "gone" })).rejects.toThrow("no folder gone");
});

test("declares the folder that a pattern reaches", async () => {
  const cwd = tempFolder();
  const other = tempFolder({ a: "" });
  expect(globTool.access({ pattern: "../*" }, cwd)).toEqual({ kind: "read", path: dirname(cwd) });
  expect(globTool.access({ pattern: `${other}/**/a` }, cwd)).toEqual({ kind: "read", path: other });
  expect((await agentIn(cwd)(globTool, { pattern: `${other}/*` })).text).toBe(join(other, "a"));
  expect((await agentIn(cwd)(globTool, { pattern: `{${other},..}/**` })).text).toBe("No files match.");
});

test("a cut list fits, and says so", async () => {
  const cwd = tempFolder(emptyFiles(Array.from({ length: 1100 }, (_, index) => `file-${index}`)));
  const { text } = await agentIn(cwd, { maxBytes: 400 })(globTool, { pattern: "*" });
  expect(text.length).toBeLessThanOrEqual(400);
  expect(text).toMatch(/\[\d+ of over 1000 files shown\. Narrow.*\]$/);
});

test("findFiles merges patterns, and applies exclusions before the limit", async () => {
  const cwd = project();
  const find = (exclude: string[], limit = 9) =>
    findFiles({ cwd, patterns: ["src/**", "*.js", "a.js"], exclude, limit });
  expect(await find(["deep", "-*"], 2)).toMatchObject({ paths: ["a.js", "src/e.js"], truncated: false });
  expect((await find(["./src/deep/", "e.js"])).paths).toEqual(["-b.js", "a.js"]);
  expect(await find([], 2)).toMatchObject({ paths: ["src/deep/f.js", "src/e.js"], truncated: true });
  const outside = await findFiles({ cwd: join(cwd, "app"), patterns: ["../src/**"], exclude: ["deep"], limit: 9 });
  expect(outside.paths).toEqual([join(cwd, "src/e.js")]);
});

test("findFiles works from inside an ignored folder", async () => {
  const found = await findFiles({ cwd: join(project(), "node_modules/zod"), patterns: ["**/*.js"], limit: 9 });
  expect(found.paths).toEqual(["dist/i.js", "h.js"]);
});

test("gives up a glob that backtracks without end", async () => {
  fullOnly();
  const call = agentIn(tempFolder({ ["a".repeat(100)]: "" }));
  await expect(call(globTool, { pattern: `${"*a".repeat(20)}b` })).rejects.toThrow("Use fewer wildcards");
});
