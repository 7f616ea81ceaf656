import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openSuite, type SuiteDefinition } from "brood";
import type { ScriptedRequest } from "brood/testing";
import { expect, onTestFinished, test } from "vitest";
import { latch, until } from "../support/scene.js";
import { asking, bash, outcomes, suiteScene } from "./suite-scene.js";

const LIBRARY = new URL("../../dist/index.js", import.meta.url).href;

const tenCases = (checker: string) => [
  asking("outage"),
  { id: "checker", prompt: "checker", checks: [{ command: checker }] },
  ...["wrong1", "wrong2", "ok1", "ok2", "ok3", "ok4", "ok5", "ok6"].map((id) => asking(id)),
];
const healthy = ({ prompt }: ScriptedRequest) => (prompt.startsWith("wrong") ? "no" : "right");
const ailing = (request: ScriptedRequest) =>
  request.prompt === "outage" ? { error: { status: 529 } } : healthy(request);

/** Runs `suite.json` in a process of its own, and kills that once `condition` holds. */
async function killWhen(
  { cwd, home, server }: Awaited<ReturnType<typeof suiteScene>>,
  more: object,
  condition: () => unknown,
) {
  const code = `import { runSuite } from "${LIBRARY}"; runSuite(${JSON.stringify({ suite: "suite.json", ...more })});`;
  writeFileSync(join(cwd, "start.mjs"), code);
  const env = { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env };
  const child = spawn(process.execPath, ["start.mjs"], { cwd, env, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  await until(condition);
  child.kill("SIGKILL");
  await once(child, "exit");
}

test("an outage and a checker that cannot start are errors, not wrong answers", async () => {
  const { suite } = await suiteScene(ailing);
  const result = await suite({ cases: tenCases("no-such-checker") }, { maxRetries: 1, waitOutage: 0 }).result;
  expect(result).toMatchObject({ status: "paused", passed: 6, failed: 2, errored: 1, pending: 1 });
  expect(result.cases.slice(0, 2)).toMatchObject([
    { outcome: "pending", agent_status: "paused" },
    { outcome: "errored", reason: expect.stringContaining("cannot start") },
  ]);
});

test("after a kill only errored and missing attempts run, and what was spent stays on record", async () => {
  const set = await suiteScene((request) => (request.prompt === "ok4" ? { fault: "hang" } : ailing(request)));
  const { server, cwd, again, options, prompts, journal } = set;
  const checker = join(cwd, "checker");
  writeFileSync(join(cwd, "suite.json"), JSON.stringify({ cases: tenCases(checker) }));
  await killWhen(set, { concurrency: 1, maxRetries: 0 }, () => prompts().includes("ok4"));
  const killed = await openSuite("last", options);
  expect(killed).toMatchObject({ status: "paused", passed: 3, failed: 2, errored: 1, pending: 4 });

  const before = prompts().length;
  server.script = healthy;
  writeFileSync(checker, "#!/bin/sh\n", { mode: 0o755 });
  const result = await again({ concurrency: 5 });
  expect(prompts().slice(before).sort()).toEqual(["ok4", "ok5", "ok6", "outage"]);
  expect(result).toMatchObject({ status: "completed", passed: 8, failed: 2, errored: 0 });
  expect(result.cases.map(({ id }) => id)).toEqual(tenCases("").map(({ id }) => id));
  expect(result.total_cost_usd).toBeCloseTo(
    server.requests.reduce((sum, each) => sum + (each.finished ? each.costUsd : 0), 0),
    9,
  );
  expect(journal().filter(({ type, outcome }) => type === "score" && outcome === "errored")).toHaveLength(1);
});

test("an agent that was killed goes on in its workspace", async () => {
  const set = await suiteScene(({ turn }) => (turn === 0 ? { calls: [bash("echo agent >> log")] } : { fault: "hang" }));
  const cases = [
    { id: "a", prompt: "a", setup: "echo setup >> log", checks: [{ file: "log", equals: "setup\nagent" }] },
  ];
  writeFileSync(join(set.cwd, "suite.json"), JSON.stringify({ cases }));
  await killWhen(set, { permissionMode: "bypassPermissions" }, () => set.prompts().length === 2);
  set.server.script = () => "right";
  expect(outcomes(await set.again())).toEqual(["passed"]);
  expect(set.server.requests.map(({ turn }) => turn)).toEqual([0, 1, 1]);
});

test("an interrupt during the checks leaves them to the resume, which asks no model", async () => {
  const { suite, again, prompts } = await suiteScene(() => "right");
  const checking = latch();
  let verdict: boolean | Promise<boolean> = new Promise(() => undefined);
  const definition = { cases: [{ id: "a", prompt: "a", checks: [() => (checking.open(), verdict)] }] };
  const job = suite(definition);
  await checking.opened;
  await job.stop();
  expect(await job.result).toMatchObject({ status: "cancelled", pending: 1 });
  verdict = true;
  expect(outcomes(await again({ suite: definition }))).toEqual(["passed"]);
  expect(prompts()).toEqual(["a"]);
});

test("a changed case, fixture or variant is run afresh, and a removed one drops out", async () => {
  const { suite, again, prompts, cwd, server } = await suiteScene(() => "right", { files: { "fixture/a.txt": "1" } });
  const kept = [asking("same"), asking("fixture", { workspace: join(cwd, "fixture") })];
  await suite({ cases: [...kept, asking("reworded"), asking("removed")] }, { concurrency: 1 }).result;
  writeFileSync(join(cwd, "fixture/a.txt"), "2");
  const cases = [...kept, asking("reworded", { prompt: "anew" }), asking("added")];
  const result = await again({ suite: { cases } });
  expect(prompts().slice(4)).toEqual(["fixture", "anew", "added"]);
  expect(result.cases.map(({ id }) => id)).toEqual(["same", "fixture", "reworded", "added"]);
  expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);

  await again({ suite: { cases }, limit: 1 });
  expect((await again({ suite: { cases }, limit: 4, maxBudgetUsd: 9 })).passed).toBe(4);
  expect(prompts()).toHaveLength(7);
  await again({ suite: { cases, variants: { default: { model: "haiku" } } } });
  expect(server.requests.slice(7).map(({ model }) => model.includes("haiku"))).toEqual([true, true, true, true]);
});

test("a changed check is scored again with no model call, unless it needs a workspace that is gone", async () => {
  const { suite, again, prompts } = await suiteScene(() => "right");
  const checked = (checks: Record<string, object[]>) =>
    ({
      cases: Object.entries(checks).map(([id, list]) => ({ id, prompt: id, files: { here: "" }, checks: list })),
    }) as SuiteDefinition;
  const here = { file: "here" };
  const first = {
    text: [{ contains: "right" }],
    kept: [{ file: "absent" }],
    mixed: [{ contains: "r" }, here],
    gone: [here],
  };
  expect(outcomes(await suite(checked(first)).result)).toEqual(["passed", "failed", "passed", "passed"]);
  const second = {
    text: [{ contains: "left" }],
    kept: [here],
    mixed: [{ contains: "i" }, here],
    gone: [{ command: "test -e here" }],
  };
  expect(outcomes(await again({ suite: checked(second) }))).toEqual(["failed", "passed", "passed", "passed"]);
  const third = await again({ suite: checked({ ...second, mixed: [{ contains: "g" }, here] }) });
  expect(third.cases[2]?.checks.map(({ check }) => check)).toEqual(["file here exists", 'contains "g"']);
  expect(prompts().slice(4)).toEqual(["gone"]);
});
