import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { defineTool, fork, openRun, resume } from "brood";
import { call, type Script } from "brood/testing";
import { expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, statuses, task } from "../support/scene.js";

const write = (file_path = "") => call("Write", { file_path, content: "x" });
const accepting = { permissionMode: "acceptEdits" as const };

async function inRepository(script: Script) {
  const staged = await scene(script, { files: { "pkg/mine": "" } });
  execFileSync("git", ["init", "--quiet"], { cwd: staged.cwd });
  return staged;
}

test("a check or a branch that could not apply to a run's children is refused at a resume", async () => {
  const { map, options, server } = await inRepository(() => "fine");
  await map({ items: ["a", "b"], limit: 1 }).result;
  await expect(resume("last", { ...options, verify: "true" }).result).rejects.toThrow(/cannot be added/);
  await map({ items: ["a", "b"], limit: 1, isolation: "worktree" }).result;
  await expect(resume("last", { ...options, branch: "review" }).result).rejects.toThrow(/--branch cannot change/);
  expect(server.requests).toHaveLength(2);
  expect((await resume("last", { ...options, verify: "true" }).result).status).toBe("completed");
});

test("a parent whose own edits break the check does not complete", async () => {
  fullOnly();
  const { run } = await inRepository(delegating(write("broken")));
  expect(await run({ ...accepting, verify: "test ! -e broken" }).result).toMatchObject({
    status: "failed",
    cause: "not_merged",
    errors: [expect.stringContaining("`test ! -e broken` fails with it")],
  });
});

test("children that wait for an answer hold few copies, and the run still pauses", async () => {
  fullOnly();
  const { map, options } = await inRepository((request) =>
    delegating(request.item === "i0" ? write("bad") : call("Bash", { command: "make" }))(request),
  );
  const items = Array.from({ length: 30 }, (_, index) => `i${index}`);
  const result = await map({ ...accepting, items, concurrency: 2, onAsk: "pause", verify: "sleep 0.5; test ! -e bad" })
    .result;
  expect([result.status, result.questions.length]).toEqual(["paused", 4]);
  const copies = readdirSync(join((await openRun("last", options)).dir, "copies"));
  expect(copies.length).toBeLessThanOrEqual(6);
});

test("a tool on the main thread may change what git cannot see, and the report says so", async () => {
  const deploy = defineTool({ name: "deploy", description: "x", input: z.object({}), run: () => "ok" });
  const { map } = await inRepository(delegating(call("deploy", {}), call("Bash", { command: "sh -c true" })));
  const result = await map({ items: ["a"], isolation: "worktree", tools: [deploy], allow: ["Bash"] }).result;
  expect(result.agents[1]).toMatchObject({ files_changed: [], untracked_calls: 1 });
});

test("a fork does not claim its original's merges", async () => {
  const { run, options } = await inRepository((request) =>
    request.turn > 1 ? "forked" : delegating(request.prompt === "lead" ? task("child") : write("new"))(request),
  );
  expect((await run({ ...accepting, isolation: "worktree" }).result).agents[1]?.isolation).not.toBeNull();
  expect((await fork("last", { ...options, prompt: "more" }).result).agents[1]).toMatchObject({
    isolation: null,
    files_changed: ["new"],
  });
});

const hasSandbox = spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-all", "true"]).status === 0;
test.skipIf(!hasSandbox)(
  "in the sandbox, a check runs in the working folder, not at the repository's root",
  async () => {
    fullOnly();
    const { map, cwd } = await inRepository(delegating(write("new")));
    expect(
      statuses(
        await map({ ...accepting, items: ["a"], cwd: join(cwd, "pkg"), sandbox: true, verify: "test -e mine" }).result,
      ),
    ).toEqual(["completed"]);
  },
);
