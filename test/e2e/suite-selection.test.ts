import { existsSync } from "node:fs";
import { listRuns, remove } from "brood";
import { expect, test } from "vitest";
import { delegating, task, until } from "../support/scene.js";
import { asking, bash, outcomes, suiteScene } from "./suite-scene.js";

test("a narrower resume sets aside an attempt that was cut off, and a wider one goes on with it", async () => {
  const { suite, again, server, options, requestsOf } = await suiteScene((request) => {
    if (request.prompt === "lead") return delegating(task("help"))(request);
    if (request.prompt !== "help") return "right";
    return request.turn === 0 ? { calls: [bash("echo once >> log")] } : { fault: "hang" };
  });
  const cases = [{ id: "lead", prompt: "lead", checks: [{ file: "log", equals: "once" }] }, asking("b"), asking("c")];
  const job = suite({ cases }, { permissionMode: "bypassPermissions", concurrency: 1 });
  await until(() => requestsOf("help").length === 2);
  await job.stop();
  const { pending } = await job.result;
  expect(pending).toBeGreaterThan(0);
  expect(await listRuns(options)).toMatchObject([{ status: "cancelled", items_left: pending }]);

  server.script = () => "right";
  expect(await again({ suite: { cases }, filter: ["b"] })).toMatchObject({ status: "completed", passed: 1 });
  expect(await listRuns(options)).toMatchObject([{ status: "completed", items_left: 0 }]);
  expect(requestsOf("help")).toHaveLength(2);

  expect(outcomes(await again({ suite: { cases }, filter: ["*"] }))).toEqual(["passed", "passed", "passed"]);
  expect(requestsOf("lead").map(({ turn }) => turn)).toEqual([0, 1]);
  expect(requestsOf("help").map(({ turn }) => turn)).toEqual([0, 1, 1]);
});

test("a kept workspace outlasts a narrower resume, but not its attempt's rerun or its run", async () => {
  const { suite, again, prompts, workspaceOf, options } = await suiteScene(() => "right");
  const checked = (command: string, prompt = "a") => ({
    cases: [{ id: "a", prompt, checks: [{ command }] }, asking("b")],
  });
  const first = await suite(checked("false")).result;
  await again({ suite: checked("false"), filter: ["b"] });
  await again({ suite: checked("exit 2"), filter: ["*"] });
  expect(prompts()).toHaveLength(2);

  const last = await again({ suite: checked("false", "anew") });
  expect([first, last].map((result) => existsSync(workspaceOf(result, 0)))).toEqual([false, true]);
  await remove(last.session_id, options);
  expect(existsSync(workspaceOf(last, 0))).toBe(false);
});

test("a deny rule that a resume adds lifts none that the run had", async () => {
  const { suite, again, server } = await suiteScene(() => "right");
  const definition = { cases: [asking("a")] };
  await suite(definition, { deny: ["Bash"] }).result;
  await again({ suite: definition, deny: ["WebFetch"] });
  expect(server.requests.map(({ toolNames }) => toolNames.includes("Bash"))).toEqual([false, false]);
});

test("limits that were changed on the way run nothing again", async () => {
  const { suite, again, server, prompts } = await suiteScene(({ prompt }) =>
    prompt === "a" ? "right" : { fault: "hang" },
  );
  const definition = { cases: [asking("a"), asking("b")] };
  const job = suite(definition, { concurrency: 1 });
  await until(() => prompts().includes("b"));
  await job.setLimits({ maxAgents: 5, childBudgetUsd: 3 });
  await job.stop();
  await job.result;
  server.script = () => "right";
  expect((await again({ suite: definition })).passed).toBe(2);
  expect(prompts()).toEqual(["a", "b", "b"]);
});
