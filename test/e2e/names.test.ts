import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fork, listRuns, openRun, remove, runSuite } from "brood";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { latch, scene, until } from "../support/scene.js";

test("the same command continues a killed run, and then prints its result, with no key and for nothing", async () => {
  fullOnly();
  const held = latch();
  const { start, command, server, requestsOf } = await scene(async ({ item }) => {
    if (item === "b") await held.opened;
    return `About ${item}.`;
  });
  const args = ["map", "do {item}", "--items", "-", "--name", "nightly", "--concurrency", "1"];
  const first = start(args, { input: "a\nb" });
  await until(() => requestsOf("b").length === 1);
  const twin = await command(args, { input: "a\nb" });
  expect([twin.code, twin.stderr]).toEqual([2, expect.stringContaining("Run nightly is live")]);
  first.child.kill("SIGKILL");
  await first.done;
  held.open();

  const second = await command([...args, "--max-budget-usd", "50"], { input: "a\nb" });
  expect([second.code, requestsOf("a").length]).toEqual([0, 1]);
  const bought = server.requests.length;
  const third = await command(args, { input: "a\nb", env: { ANTHROPIC_API_KEY: undefined } });
  expect([third.code, third.stdout, server.requests.length]).toEqual([0, second.stdout, bought]);
  expect(third.stderr).toContain("nothing more was spent");
  expect((await command(["runs"])).stdout.trim().split("\n")).toEqual([
    expect.stringContaining("NAME"),
    expect.stringContaining("nightly"),
  ]);
  expect((await command(["show", "nightly", "b"])).stdout).toContain("About b.");
});

test("another job under the name is refused, with what differs, until the run is removed", async () => {
  const { run, map, options } = await scene(() => "Done it.");
  await map({ name: "x", items: ["a"] }).result;
  await expect(map({ name: "x", items: ["b"] }).result).rejects.toThrow(/differs in the items\./);
  await expect(map({ name: "x", items: ["a"], model: "haiku" }).result).rejects.toThrow(/differs in --model\./);
  await expect(run({ name: "x" }).result).rejects.toThrow(/being a map/);
  for (const name of ["", "last", "12", "two words"])
    await expect(run({ name }).result).rejects.toThrow(/--name takes/);
  await remove("x", options);
  expect(await run({ name: "x" }).result).toMatchObject({ status: "completed", name: "x", kind: "run" });
});

test("a name belongs to its folder, and is found from elsewhere if only one run has it", async () => {
  const { run, options } = await scene(() => "Done it.");
  const [other, third] = [tempFolder(), tempFolder()];
  const own = await run({ name: "x" }).result;
  expect((await openRun("x", { ...options, cwd: third })).id).toBe(own.session_id);
  const foreign = await run({ name: "x", prompt: "else", cwd: other }).result;
  expect((await openRun("x", options)).id).toBe(own.session_id);
  expect((await openRun("x", { ...options, cwd: other })).id).toBe(foreign.session_id);
  await expect(openRun("x", { ...options, cwd: third })).rejects.toThrow(/could be any of/);
});

test("a map goes on past its limit, even when the job has renamed what its pattern matched", async () => {
  const { map, cwd, server } = await scene(() => "Done it.", { files: { "a.js": "", "b.js": "" } });
  const job = { name: "port", glob: "*.js", limit: 1 };
  await map(job).result;
  for (const stem of ["a", "b"]) renameSync(join(cwd, `${stem}.js`), join(cwd, `${stem}.ts`));
  await map(job).result;
  await map(job).result;
  expect(server.requests.map(({ item }) => item)).toEqual(["a.js", "b.js"]);
});

test("a fork and a suite take names too, and a fork does not inherit one", async () => {
  const { run, options, cwd, server } = await scene(() => "42");
  await run({ name: "first" }).result;
  expect((await fork("first", { ...options, prompt: "more" }).result).name).toBeNull();
  const suite = join(cwd, "cases.csv");
  writeFileSync(suite, "prompt,target\nq,42\n");
  for (let time = 0; time < 2; time++) {
    await fork("first", { ...options, prompt: "other", name: "second" }).result;
    await runSuite({ ...options, suite, model: "haiku", name: "bench" }).result;
  }
  expect((await listRuns(options)).map(({ name }) => name)).toEqual(["bench", "second", null, "first"]);
  expect(server.requests).toHaveLength(4);
});
