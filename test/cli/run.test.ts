import type { ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, task, until } from "../support/scene.js";
import { CONTROLS, jsonLines, resumeArguments } from "./reading.js";

const withChild = (request: ScriptedRequest) =>
  request.prompt === "lead" ? delegating(task("look"))(request) : "found it";

describe("formats", () => {
  test("text puts the answer on standard output, and the opening, progress and ending on standard error", async () => {
    const { command } = await scene((request) =>
      request.prompt === "lead" && request.turn === 1 ? "The answer." : withChild(request),
    );
    const { code, stdout, stderr } = await command(["run", "lead", "--max-budget-usd", "$5"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "The answer.\n" });
    expect(stderr).toMatch(/^Run \w{12}\n +Models +parent claude-opus.*\n.*\n +Cap +\$5\.00.*\n +Denies +edits/);
    expect(stderr).toMatch(/#1 look: completed/);
    expect(stderr).toMatch(/Run \w{12} completed: [\d.]+s, [\d.k]+ tokens, \$[\d.]+\n1 child: 1 completed/);
    expect(stderr).not.toContain("brood resume");
  });

  test("json prints the result alone, for a prompt from standard input", async () => {
    const { command } = await scene(withChild);
    const result = JSON.parse((await command(["run", "--json"], { input: "\ufefflead\n" })).stdout);
    expect(result).toMatchObject({ type: "result", status: "completed", agents: [{ id: "root" }, { number: 1 }] });
  });

  test("stream-json prints an event a line, and the result once, last", async () => {
    const { command } = await scene(withChild);
    const { stdout } = await command(["run", "lead", "--output-format", "stream-json"]);
    const types = jsonLines(stdout).map(({ type }) => type);
    expect(types[0]).toBe("run_start");
    expect(types).toEqual(expect.arrayContaining(["delta", "agent_added", "agent_end"]));
    expect(types.indexOf("result")).toBe(types.length - 1);
  });

  test("output far larger than a pipe arrives whole at a reader that is late", async () => {
    const report = "word ".repeat(1000).trim();
    const { start, server } = await scene(() => report, { deltaChars: 5000 });
    const input = Array.from({ length: 120 }, (_, index) => `item-${index}`).join("\n");
    const { child, done } = start(["map", "do {item}", "--items", "-"], { input });
    child.stdout.pause();
    await until(() => server.requests.filter(({ finished }) => finished).length === 120);
    child.stdout.resume();
    expect((await done).stdout.split(report)).toHaveLength(121);
  });

  test("a reader that goes away interrupts the run, with no error", async () => {
    const { start, command } = await scene(() => ({ calls: [{ name: "Glob", input: { pattern: "*" } }] }));
    const { child, done } = start(["run", "lead", "--output-format", "stream-json", "--max-turns", "100k"]);
    child.stdout.once("data", () => child.stdout.destroy());
    const { code, stderr } = await done;
    expect(code).toBe(141);
    expect(stderr).not.toMatch(/EPIPE|error/i);
    expect(JSON.parse((await command(["runs", "--json"])).stdout)).toMatchObject([{ status: "cancelled" }]);
  });

  test("control characters stay text on both streams, and JSON keeps them exactly but escaped", async () => {
    fullOnly();
    const hostile = "a\x1b]0;title\x07b\x9b2Jc\rd\u202ee";
    const { command } = await scene(({ prompt, turn }) =>
      prompt === "lead" && turn === 0 ? { calls: [task(hostile)] } : hostile,
    );
    const ran = await command(["run", "lead"]);
    const [json, ...texts] = await Promise.all([
      command(["show", "last", "--json"]),
      command(["show", "last"]),
      command(["show", "last", "1"]),
      command(["run", `--${hostile}`]),
    ]);
    expect(ran.stdout).toBe("a\\u001b]0;title\\u0007b\\u009b2Jc\\u000dd\\u202ee\n");
    for (const { stdout, stderr } of [ran, json, ...texts]) expect(stdout + stderr).not.toMatch(CONTROLS);
    expect(JSON.parse(json.stdout).result).toBe(hostile);
  });
});

describe("endings", () => {
  test("a parent that runs out of turns exits 1 with its partial findings", async () => {
    const { command } = await scene(() => ({
      text: "So far: one.",
      calls: [{ name: "Glob", input: { pattern: "*" } }],
    }));
    const { code, stdout, stderr } = await command(["run", "lead", "--max-turns", "2"]);
    expect(code).toBe(1);
    expect(stdout).toContain("So far: one.");
    expect(stderr).toMatch(/Run \w+ max_turns/);
  });

  test.for([
    ["--max-budget-usd", "0.001"],
    ["--max-budget-tokens", "100"],
  ])("a run that %s pauses exits 3, and the command that it prints finishes it", async (budget) => {
    const { command } = await scene(() => "done");
    const paused = await command(["run", "lead", ...budget]);
    expect(paused.code).toBe(3);
    expect(await command(resumeArguments(paused.stderr))).toMatchObject({ code: 0, stdout: "done\n" });
  });

  test.for([
    ["SIGINT", 130],
    ["SIGTERM", 143],
    ["SIGHUP", 143],
  ] as const)("%s exits %d, with the result and the command that continues", async ([signal, exitCode]) => {
    const { start, server } = await scene(() => ({ fault: "stall" }));
    const { child, done } = start(["run", "lead", "--json"]);
    await until(() => server.requests.length === 1);
    child.kill(signal);
    const { code, stdout, stderr } = await done;
    const { status, session_id } = JSON.parse(stdout);
    expect([code, status, resumeArguments(stderr)]).toEqual([exitCode, "cancelled", ["resume", session_id]]);
    expect(stderr).toMatch(/Up to \$[\d.]+ more is unconfirmed/);
  });

  test("denied calls are listed with the flag that would allow them", async () => {
    const { command } = await scene(delegating({ name: "Write", input: { file_path: "a.txt", content: "a" } }));
    expect((await command(["run", "lead"])).stderr).toMatch(
      /1 call was denied:.*Write.*--permission-mode acceptEdits/s,
    );
  });
});

describe("options", () => {
  test("a flag beats its variable, lists repeat, and a resume keeps what it is not given", async () => {
    fullOnly();
    const { command } = await scene(() => "done");
    const opening = async (args: string[], env = {}) =>
      jsonLines((await command([...args, "--output-format", "stream-json"], { env })).stdout)[0];
    const given = ["--concurrency", "3", "--deny", "Glob", "--deny", "Grep"];
    const denies = expect.arrayContaining(["every call of Glob, Grep"]);
    expect(
      await opening(["run", "lead", ...given], { BROOD_CONCURRENCY: "junk", BROOD_MAX_BUDGET_TOKENS: "200k" }),
    ).toMatchObject({ concurrency: 3, maxBudgetTokens: 200_000, denies });
    expect(await opening(["resume", "last", "more", "--max-budget-usd", "7"])).toMatchObject({
      resumed: true,
      concurrency: 3,
      maxBudgetTokens: 200_000,
      maxBudgetUsd: 7,
      denies,
    });
  });

  test("a resume drops a saved switch that is given in its --no- form", async () => {
    fullOnly();
    const { command } = await scene(({ prompt, results }) =>
      prompt === "lead" && results.length === 0 ? { calls: [task("look")] } : "done",
    );
    const streamsChildren = async (...args: string[]) =>
      jsonLines((await command([...args, "--output-format", "stream-json"])).stdout).some(
        ({ type, agentId }) => type === "delta" && agentId !== "root",
      );
    expect(await streamsChildren("run", "lead", "--child-deltas")).toBe(true);
    expect(await streamsChildren("resume", "last", "more")).toBe(true);
    expect(await streamsChildren("resume", "last", "more", "--no-child-deltas")).toBe(false);
  });

  test("--json-schema makes the answer data", async () => {
    const files = { "schema.json": '{ "type": "object", "required": ["count"] }' };
    const { command } = await scene(({ turn }) => (turn === 0 ? "{}" : '{ "count": 2 }'), { files });
    const { stdout } = await command(["run", "lead", "--json-schema", "schema.json", "--json"]);
    expect(JSON.parse(stdout).structured_output).toEqual({ count: 2 });
    expect((await command(["show", "last", "root"])).stdout).toMatch(/Sent back +to fit the schema/);
  });

  test("fork takes a record number that show prints, and drops what came after it", async () => {
    fullOnly();
    const { command } = await scene(({ text }) => (text.includes("second") ? "saw second" : "saw first"));
    await command(["run", "first"]);
    await command(["resume", "last", "second"]);
    const record = /(\d+) +Turn 1/.exec((await command(["show", "last", "root"])).stdout)?.[1] ?? "";
    expect(await command(["fork", "last", "--at", record, "third"])).toMatchObject({ code: 0, stdout: "saw first\n" });
  });
});
