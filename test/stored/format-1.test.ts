import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { diff, listRuns, openRun, openSuite, previewReuse, resume, resumeSuite, undo } from "brood";
import { call, type ScriptedReply, type ScriptedRequest } from "brood/testing";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.js";
import { everyByte, git, read } from "../support/repository.js";
import { scene, statuses } from "../support/scene.js";

const { runs, files } = JSON.parse(gunzipSync(readFileSync(new URL("format-1.json.gz", import.meta.url))).toString());

/** The project and the home that `record.js` left, in a new place. */
async function restored(script: (request: ScriptedRequest) => ScriptedReply = () => "right") {
  const root = tempFolder();
  for (const [path, content] of Object.entries<string | null>(files)) {
    if (content === null) mkdirSync(join(root, path));
    else writeFileSync(join(root, path), content.replaceAll("{{root}}", root), "latin1");
  }
  const { server, options } = await scene(script);
  const [cwd, home] = [join(root, "project"), join(root, "home")];
  return { server, cwd, home, options: { ...options, cwd, home } };
}

const contents = (cwd: string) => ["merged", "refused", "paused", "notes"].map((name) => read(cwd, `${name}.txt`));

test("its runs open whole and untouched, and every ending has its cause", async () => {
  const { options, home } = await restored();
  const before = everyByte(home);
  const causes: Record<string, unknown> = {};
  for (const [name, id] of Object.entries<string>(runs)) {
    const opened = await openRun(id, options);
    const { result, warnings } = opened;
    for (const agent of result.agents) {
      const end = [...opened.transcript(agent.id)].findLast((record) => record.type === "end");
      if (end) expect(end.cause).toBe(agent.cause);
    }
    expect(warnings).toEqual([]);
    causes[name] = [result.cause, ...result.agents.slice(1).map(({ cause }) => cause)];
  }
  expect(causes).toEqual({
    refactor: ["interrupted", null, "not_merged", "interrupted"],
    endings: [
      "items_failed",
      "stopped_by_user",
      "child_timeout",
      "max_turns",
      "refusal",
      "request_failed",
      "max_turns",
    ],
    dollars: ["budget_usd"],
    tokens: ["budget_tokens"],
    schema: ["schema_mismatch"],
    key: ["bad_key"],
    suite: [null, null, null, "request_failed", "stopped_by_hook", "workspace"],
  });
  const resultOf = async (name: string) => (await openRun(runs[name], options)).result;
  expect((await resultOf("dollars")).subtype).toBe("error_max_budget_usd");
  expect((await resultOf("schema")).subtype).toBe("error_max_structured_output_retries");
  expect((await resultOf("endings")).permission_denials).toMatchObject([{ tool_name: "Bash", by_user: true }]);
  expect(await listRuns({ home })).toHaveLength(7);
  expect(everyByte(home)).toEqual(before);
});

test("a refactor goes on from its paused copy and its kept branch, and is then undone", async () => {
  const { options, cwd, server } = await restored(({ item, turn, results, lastText }) => {
    if (item === undefined && turn === 1) {
      const agent_id = /id="(\w+)" item="refused"/.exec(results[0]?.text ?? "")?.[1];
      return { calls: [call("TaskMessage", { agent_id, message: "Mend it" })] };
    }
    if (item !== "refused") return "Done.";
    if (lastText.includes("Mend it")) return { calls: [call("Read", { file_path: "refused.txt" })] };
    const mend = call("Edit", { file_path: "refused.txt", old_string: "broken", new_string: "mended" });
    return results[0]?.name === "Read" ? { calls: [mend] } : "Mended.";
  });
  const result = await resume(runs.refactor, options).result;
  expect([result.status, ...statuses(result)]).toEqual(Array(4).fill("completed"));
  expect(contents(cwd)).toEqual(["new\n", "mended\n", "half\n", "not committed\n"]);
  expect(server.requests.filter(({ item }) => item === "merged")).toEqual([]);
  expect(
    String(await diff(runs.refactor, undefined, options))
      .match(/^\+\w+/gm)
      ?.sort(),
  ).toEqual(["+half", "+mended", "+new"]);

  await undo(runs.refactor, undefined, options);
  expect(contents(cwd)).toEqual(["old\n", "old\n", "old\n", "not committed\n"]);
});

test("a refactor is undone as it was stored, and keeps the work that never landed", async () => {
  const { options, cwd } = await restored();
  expect(await undo(runs.refactor, undefined, options)).toMatchObject({ files: ["merged.txt"] });
  expect(contents(cwd)).toEqual(["old\n", "old\n", "old\n", "not committed\n"]);
  const kept = (await openRun(runs.refactor, options)).agent("refused").isolation?.unmerged?.branch;
  expect(git(cwd, "show", `${kept}:refused.txt`)).toBe("broken");
});

test("a run that its budget paused resumes, and an older brood would then refuse it", async () => {
  const { options, home } = await restored();
  expect(await resume(runs.dollars, { ...options, maxBudgetUsd: 1 }).result).toMatchObject({
    result: "right",
    cause: null,
  });
  expect(read(home, `runs/${runs.dollars}/run.jsonl`)).toContain('"type":"resume","format":2');
});

test("a suite keeps its scores, and runs again only what was no fault of the model's", async () => {
  const { options, server } = await restored();
  const outcomes = ({ cases }: Awaited<ReturnType<typeof openSuite>>) => cases.map(({ outcome }) => outcome);
  expect(outcomes(await openSuite(runs.suite, options))).toEqual(["passed", "failed", "errored", "failed", "errored"]);
  const result = await resumeSuite(runs.suite, { ...options, hooks: { PreToolUse: [{ hooks: [() => ({})] }] } }).result;
  expect(outcomes(result)).toEqual(["passed", "failed", "passed", "failed", "errored"]);
  expect(server.requests.map(({ prompt }) => prompt)).toEqual(["rejected"]);
});

test("its children are not reused, since their effort is not known", async () => {
  const { options } = await restored();
  expect(await previewReuse({ ...options, reuse: runs.endings })).toMatchObject({
    run: null,
    warnings: [expect.stringContaining("no record of effort")],
  });
});
