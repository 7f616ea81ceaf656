import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listItems } from "brood";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { folderOf, repositoryScene, shell } from "../support/repository-scene.js";
import { until } from "../support/scene.js";

const MAP = ["map", "do {item}", "--glob", "a", "--allow", "Bash"];
const defaultHome = { env: { BROOD_HOME: undefined } };

test("with the default home, a copy is private and under no hidden folder, and goes with its run", async () => {
  const { command, home, server } = await repositoryScene({ a: [shell("git init -q nested")] }, { a: "" });
  await command([...MAP, "--verify", "pwd | grep -vF /."], defaultHome);
  const copy = folderOf(server.requests[0] as never);
  expect(copy.startsWith(join(home, "brood-work/copies/"))).toBe(true);
  expect([statSync(join(home, "brood-work")).mode & 0o777, existsSync(join(copy, "nested"))]).toEqual([0o700, true]);
  expect((await command(["rm", "last"], defaultHome)).stderr).toContain(`in the copy ${copy}`);
  await command(["rm", "last", "--force"], defaultHome);
  expect(readdirSync(join(home, "brood-work/copies"), { recursive: true })).toEqual([]);
});

test("with the default home, a suite's workspace is under no hidden folder", async () => {
  const suite = { cases: [{ id: "a", prompt: "a", checks: [{ command: "pwd | grep -vF /." }] }] };
  const { command } = await repositoryScene({}, { "suite.json": JSON.stringify(suite) });
  const { stdout } = await command(["suite", "run", "suite.json", "--output-format", "json"], defaultHome);
  expect(JSON.parse(stdout).cases).toMatchObject([{ outcome: "passed" }]);
});

test("a check has the user's own TERM, and no NO_COLOR that they did not set", async () => {
  const { command } = await repositoryScene({}, { a: "" });
  const check = 'test "$TERM" = xterm && test -z "$NO_COLOR"';
  expect((await command([...MAP, "--verify", check], { env: { TERM: "xterm" } })).code).toBe(0);
});

test("a long first check shows its last line, and can be stopped", async () => {
  fullOnly();
  const { start, command, server } = await repositoryScene({}, { a: "" });
  const { output, done } = start([...MAP, "--verify", "echo compil''ing; sleep 600"]);
  await until(() => /has run for \d.*Its last line: compiling/.test(output.stderr));
  expect((await command(["stop", "last"])).code).toBe(0);
  expect([(await done).code, server.requests]).toEqual([130, []]);
});

test("a first check that takes too long is said to have timed out", async () => {
  const { command } = await repositoryScene({}, { a: "" });
  const { code, stderr } = await command([...MAP, "--verify", "sleep 600", "--verify-timeout", "0.2"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/timed out after 0\.2 s.*It printed nothing/s)]);
});

test("a set-up that fails is reported before anything is spent, and one that works lets a new dependency land", async () => {
  fullOnly();
  const files = { a: "", "package.json": "{}", ".gitignore": "deps" };
  const { command, server } = await repositoryScene({ a: [shell("echo new > package.json")] }, files);
  const failed = await command([...MAP, "--isolation", "worktree", "--setup", "echo offline; false"]);
  expect([failed.code, failed.stderr, server.requests]).toEqual([2, expect.stringContaining("ended:\noffline"), []]);
  const { code, stderr } = await command([
    ...MAP,
    "--verify",
    "cmp deps package.json",
    "--setup",
    "cp package.json deps",
  ]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/package\.json changed.*Install your dependencies/)]);
});

test("only .gitignore leaves items out", async () => {
  const cwd = tempFolder({
    "a.js": "",
    "b.js": "",
    "c.js": "",
    ".ignore": "a.js",
    ".rgignore": "b.js",
    ".gitignore": "c.js",
  });
  expect(await listItems({ cwd, glob: "*.js" })).toEqual(["a.js", "b.js"]);
});

test("a signal ends a run whose copies are slow to delete, and the next run deletes them", async () => {
  fullOnly();
  const { start, command, home } = await repositoryScene({}, { a: "" });
  const bin = tempFolder();
  writeFileSync(join(bin, "rm"), `#!/bin/sh\ntouch ${bin}/deleting; sleep 600\n`, { mode: 0o755 });
  const { child, done } = start([...MAP, "--isolation", "worktree"], { env: { PATH: `${bin}:${process.env.PATH}` } });
  await until(() => existsSync(join(bin, "deleting")));
  child.kill("SIGTERM");
  await done;
  expect(readdirSync(join(home, "copies/trash"))).toHaveLength(1);
  await command([...MAP, "--isolation", "worktree"]);
  expect(readdirSync(join(home, "copies/trash"))).toEqual([]);
});
