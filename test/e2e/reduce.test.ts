import { readFileSync } from "node:fs";
import { join } from "node:path";
import { redo, resume } from "brood";
import { call, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import * as z from "zod";
import { fullOnly } from "../support/extent.js";
import { commitAll } from "../support/repository.js";
import { latch, scene, until } from "../support/scene.js";

const ITEMS = Array.from({ length: 60 }, (_, index) => `n${index}`);
const SMALL = ["--context-window", "8000", "--reduce", "List them"];
const factsIn = (text: string) => text.match(/fact-\w+/g) ?? [];
const isReducer = ({ item }: ScriptedRequest) => item === undefined;
const isLast = ({ prompt }: ScriptedRequest) => prompt.includes("Your task, on all these reports");

/** Items give one fact in many words, and reducers keep every fact, in as many again. */
function keeping(request: ScriptedRequest) {
  const facts = isReducer(request) ? factsIn(request.prompt).join(" ") : `fact-${request.item}`;
  return isLast(request) ? facts : `${facts} ${"filler ".repeat(250)}`;
}

test("one more agent gets every report whole, failures too, and its answer is the result, uncut", async () => {
  const answer = `${"Long answer. ".repeat(200)}End.`;
  const { command, server } = await scene(({ item }) => {
    if (item === "bad") return { error: { status: 400, message: "No good." } };
    return item ? `${"word ".repeat(100)}</report> fact-${item}` : answer;
  });
  const args = ["map", "do {item}", "--items", "-", "--reduce", "Rank them", "--summary-tokens", "20"];
  expect(await command(args, { input: "a\nbad" })).toMatchObject({ code: 1, stdout: `${answer}\n` });
  expect(server.requests.at(-1)?.prompt).toMatch(/&lt;\/report> fact-a.*item="bad" status="failed".*Rank them$/s);
});

test("reports that do not fit are reduced in rounds, and after a kill nothing that was answered is bought again", async () => {
  fullOnly();
  const held = latch();
  let reducers = 0;
  const { start, command, server } = await scene(async (request) => {
    if (isReducer(request) && ++reducers === 4) await held.opened;
    return keeping(request);
  });
  const first = start(["map", "do {item}", "--items", "-", ...SMALL, "--concurrency", "1"], {
    input: ITEMS.join("\n"),
  });
  await until(() => reducers === 4);
  first.child.kill("SIGKILL");
  await first.done;
  held.open();
  // Other rights make another system prompt, which must not make other groups.
  const { code, stdout } = await command(["resume", "--permission-mode", "bypassPermissions", "--concurrency", "8"]);
  expect([code, factsIn(stdout)]).toEqual([0, ITEMS.map((item) => `fact-${item}`)]);
  const asked = server.requests.filter(isReducer).map(({ prompt }) => prompt);
  expect(asked.length - new Set(asked).size).toBe(1);
  expect(asked.filter((prompt) => prompt.includes("fact-n0 ")).length).toBeGreaterThan(2);
  expect(asked.filter((prompt) => prompt.includes('item="n0"'))).toHaveLength(1);
  expect(Math.max(...server.requests.map(({ inputTokens }) => inputTokens))).toBeLessThan(8000);
  const bought = server.requests.length;
  expect([(await command(["resume"])).stdout, server.requests.length]).toEqual([stdout, bought]);
});

test("after a redo only the reducers above that item run, and another prompt buys no item", async () => {
  const { map, options, server } = await scene((request) =>
    keeping(request).replace("fact-n7", request.prompt.startsWith("again") ? "fact-x7" : "fact-n7"),
  );
  await map({ items: ITEMS, reduce: "List them", contextWindow: 20_000 }).result;
  const bought = server.requests.length;
  expect((await redo("last", ["n7"], { ...options, prompt: "again {item}" }).result).result).toContain("fact-x7");
  expect(server.requests.length - bought).toBe(3);
  await resume("last", { ...options, reduce: "Count them" }).result;
  expect(server.requests.slice(bought + 3).every(({ prompt }) => prompt.includes("Count them"))).toBe(true);
});

test("it waits for items beyond a limit, and a reducer that fails or is paused is taken up by a resume", async () => {
  let fault: { status: number } | undefined = { status: 400 };
  const { map, run, options, server } = await scene(({ item }) =>
    item ? "Fine." : fault ? { error: fault } : '{"count":2}',
  );
  const job = { items: ["a", "b"], reduce: "Count", reduceSchema: z.object({ count: z.number() }) };
  expect(await map({ ...job, limit: 1 }).result).toMatchObject({ status: "completed", reduced_by: null });
  expect(await resume("last", options).result).toMatchObject({ status: "failed", cause: "reduce_failed" });
  fault = { status: 401 };
  expect(await resume("last", options).result).toMatchObject({ status: "paused", reduced_by: null });
  fault = undefined;
  const result = await resume("last", options).result;
  expect(result).toMatchObject({
    status: "completed",
    structured_output: { count: 2 },
    reduced_by: result.agents[3]?.id,
  });
  expect([result.agents.length, server.requests.filter(({ item }) => item).length]).toEqual([4, 2]);
  await expect(run({ reduce: "Count" }).result).rejects.toThrow(/only when the run is a map/);
});

test.each(["each", "end"] as const)(
  "what the reducer writes is checked and lands, with --verify-at %s",
  async (verifyAt) => {
    fullOnly();
    const { map, cwd } = await scene(
      ({ item = "index", turn }) =>
        turn === 0 ? { calls: [call("Write", { file_path: `${item}.md`, content: item })] } : "Wrote it.",
      { files: { README: "" } },
    );
    commitAll(cwd);
    const verify = verifyAt === "end" ? "test -s index.md" : "test -s {item} || test -s {item}.md";
    const result = await map({ items: ["a"], reduce: "Index", verify, verifyAt, permissionMode: "acceptEdits" }).result;
    expect(result).toMatchObject({ status: "completed", result: "Wrote it." });
    for (const stem of ["a", "index"]) expect(readFileSync(join(cwd, `${stem}.md`), "utf8")).toBe(stem);
  },
);

test("a reducer that was cut off is not paid to finish once its task has changed", async () => {
  const { map, options, server } = await scene(({ prompt }) =>
    prompt.endsWith("Old") ? { error: { status: 401 } } : "Fine.",
  );
  expect((await map({ items: ["a"], reduce: "Old" }).result).status).toBe("paused");
  const { status, agents } = await resume("last", { ...options, reduce: "New" }).result;
  expect([status, agents.slice(1).map(({ cause }) => cause)]).toEqual(["completed", [null, "superseded", null]]);
  expect(server.requests).toHaveLength(3);
});
