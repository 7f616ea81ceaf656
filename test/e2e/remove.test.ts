import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Script } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { commitAll } from "../support/repository.js";
import { latch, scene, until } from "../support/scene.js";

const runsIn = (home: string) => readdirSync(join(home, "runs"));
const refsIn = (cwd: string) => execFileSync("git", ["for-each-ref", "--format=%(refname)"], { cwd, encoding: "utf8" });
const writer: Script = ({ turn }) =>
  turn === 0 ? { calls: [{ name: "Write", input: { file_path: "new.txt", content: "new" } }] } : "done";

async function isolatedRun(verify: string) {
  const stage = await scene(writer, { files: { "a.txt": "a\n" } });
  commitAll(stage.cwd);
  const result = await stage.map({ items: ["x"], verify, mergeAttempts: 1, permissionMode: "acceptEdits" }).result;
  return { ...stage, id: result.session_id, branch: result.agents[1]?.isolation?.unmerged?.branch ?? "" };
}

test("a slip deletes nothing, and `last` twice is one run", async () => {
  const { command, home, run } = await scene(() => "done");
  const { session_id: older } = await run().result;
  await run().result;
  for (const args of [
    ["last", "zzzz"],
    [],
    ["last", "--older-than", "1d"],
    ["--older-than", "30"],
    ["--older-than", "6m"],
  ])
    expect((await command(["rm", ...args])).code).toBe(2);
  expect(runsIn(home)).toHaveLength(2);
  expect((await command(["rm", "last", "last"])).code).toBe(0);
  expect(runsIn(home)).toEqual([older]);
});

test("an age picks the runs that have been idle that long, damaged ones too", async () => {
  const { command, home, run } = await scene(() => "done");
  const [{ session_id: old }, { session_id: fresh }] = await Promise.all([run().result, run().result]);
  const journal = join(home, "runs", old, "run.jsonl");
  const longAgo = new Date(Date.now() - 15 * 86_400_000);
  writeFileSync(journal, "{broken");
  utimesSync(journal, longAgo, longAgo);
  expect((await command(["rm", "--older-than", "2 weeks", "--dry-run"])).stdout).toBe(`Would delete ${old}\n`);
  expect((await command(["rm", "--older-than", "30d"])).stderr).toContain("No run is that old");
  const { stdout } = await command(["rm", "--older-than", "12h", "--json"]);
  expect([JSON.parse(stdout).removed[0].session_id, runsIn(home)]).toEqual([old, [fresh]]);
});

test("a live run is refused, even by force", async () => {
  const reply = latch();
  const { command, run, server } = await scene(() => reply.opened.then(() => "done"));
  const job = run();
  await until(() => server.requests.length > 0);
  expect(await command(["rm", "last", "--force"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is live"),
  });
  reply.open();
  expect((await job.result).status).toBe("completed");
});

test("unmerged work is named and refused; force drops the run and its refs, and keeps the branch", async () => {
  fullOnly();
  const { command, cwd, home, id, branch } = await isolatedRun("test ! -e new.txt");
  expect(await command(["rm", id])).toMatchObject({ code: 2, stderr: expect.stringContaining(`branch ${branch}`) });
  expect(refsIn(cwd)).toContain(`refs/brood/${id}/`);
  expect((await command(["rm", id, "--force"])).code).toBe(0);
  expect(runsIn(home)).toEqual([]);
  expect(refsIn(cwd)).toContain(branch);
  expect(refsIn(cwd)).not.toContain("refs/brood/");
});

test("a kept branch that is gone, or a repository that is, stands in nobody's way", async () => {
  fullOnly();
  const [first, second] = await Promise.all([isolatedRun("test ! -e new.txt"), isolatedRun("test ! -e new.txt")]);
  execFileSync("git", ["branch", "-D", first.branch], { cwd: first.cwd });
  rmSync(join(second.cwd, ".git"), { recursive: true });
  for (const { command, id } of [first, second]) expect(await command(["rm", id])).toMatchObject({ code: 0 });
});

test("the copy of a child that was killed at work counts as unmerged", async () => {
  const stage = await scene((request) => (request.turn === 0 ? writer(request) : { fault: "hang" }), {
    files: { a: "a" },
  });
  commitAll(stage.cwd);
  const args = ["map", "go", "--glob", "a", "--isolation", "worktree", "--permission-mode", "acceptEdits"];
  const { child, done } = stage.start(args);
  await until(() => stage.server.requests.length > 1);
  child.kill("SIGKILL");
  await done;
  expect(await stage.command(["rm", "last"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("in the copy"),
  });
});

test("links are not followed, and read-only folders go too", async () => {
  const { command, home, run } = await scene(() => "done");
  const [plain, linked] = (await Promise.all([run().result, run().result])).map(({ session_id }) => session_id) as [
    string,
    string,
  ];
  const outside = tempFolder({ "keep.txt": "mine" });
  const cache = join(home, "runs", plain, "cache");
  mkdirSync(cache);
  symlinkSync(outside, join(cache, "link"));
  chmodSync(cache, 0o500);
  renameSync(join(home, "runs", linked), join(outside, "moved"));
  symlinkSync(join(outside, "moved"), join(home, "runs", linked));
  expect((await command(["rm", plain, linked])).code).toBe(0);
  expect([runsIn(home), readdirSync(outside)]).toEqual([[], ["keep.txt", "moved"]]);
  expect(readdirSync(join(outside, "moved"))).toContain("run.jsonl");
});
