import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { call, type ScriptedRequest } from "brood/testing";
import { describe, expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { delegating, scene, statuses, task } from "../support/scene.js";

const preload = `--require ${JSON.stringify(fileURLToPath(new URL("../support/sabotage.cjs", import.meta.url)))}`;
const env = { NODE_OPTIONS: preload };
const mapOverInput = ["map", "p", "--items", "-", "--allow", "Bash", "--json"];

/** Each item tallies itself, reads the file that it names, and reports. */
function tallying({ item, turn }: ScriptedRequest) {
  const steps = [
    { calls: [call("Bash", { command: `echo ${item} >> tally` })] },
    { calls: [call("Read", { file_path: item })], firstByteMs: 200 },
  ];
  return steps[turn] ?? { text: `${item} report`, firstByteMs: 400 };
}

describe("a thread that is lost", () => {
  test.each(["EXIT-once", "HANG-once"])(
    "by %s costs its children nothing but the request in flight",
    async (culprit) => {
      fullOnly();
      const { command, cwd, server } = await scene(tallying, { files: { armed: "" } });
      const { code, stdout, stderr } = await command(mapOverInput, { env, input: `a\nb\n${culprit}` });
      expect(statuses(JSON.parse(stdout))).toEqual(["completed", "completed", "completed"]);
      expect([code, stderr.includes("worker thread was lost")]).toEqual([0, true]);
      const tally = readFileSync(join(cwd, "tally"), "utf8").trim().split("\n");
      expect(new Set(tally).size).toBe(tally.length);
      expect(server.requests.filter(({ item }) => item === culprit).map(({ turn }) => turn)).toEqual([0, 1, 2]);
    },
  );

  test("a child that kills its thread again and again fails alone", async () => {
    fullOnly();
    const { command } = await scene(tallying);
    const items = ["a", "b", "c", "d", "EXIT", "e", "f", "g", "h"];
    const result = JSON.parse((await command(mapOverInput, { env, input: items.join("\n") })).stdout);
    expect(statuses(result)).toEqual(items.map((item) => (item === "EXIT" ? "failed" : "completed")));
    expect(result.agents[5].error).toContain("brought down its worker thread");
  });

  test("a child that runs out of memory fails alone, with that reason", async () => {
    fullOnly();
    const { command } = await scene(tallying);
    const { stdout } = await command(mapOverInput, {
      env: { NODE_OPTIONS: `${preload} --max-old-space-size=64` },
      input: "a\nHOARD\nb",
    });
    expect(JSON.parse(stdout).agents.slice(1)).toMatchObject([
      { status: "completed" },
      { status: "failed", error: expect.stringContaining("memory") },
      { status: "completed" },
    ]);
  });

  test("a child that waited for its own children finds them again", async () => {
    fullOnly();
    const { command, requestsOf } = await scene(
      (request) =>
        request.prompt === "p" ? delegating(task("leaf", { items: ["EXIT-once"] }))(request) : tallying(request),
      { files: { armed: "" } },
    );
    const result = JSON.parse((await command(mapOverInput, { env, input: "middle" })).stdout);
    expect(statuses(result)).toEqual(["completed", "completed"]);
    expect(requestsOf("middle")).toHaveLength(2);
  });
});

test("memory follows the children at work: a small heap takes 24 children that each read twenty large files", async () => {
  fullOnly();
  const files = Object.fromEntries(
    Array.from({ length: 20 }, (_, index) => [
      `f${index}`,
      "a line of a large file, long enough to count\n".repeat(24_000),
    ]),
  );
  const log = "an ordinary line of a log, with a needle in it\n".repeat(2_000_000);
  const reads = new Map<string | undefined, number>();
  const { command } = await scene(
    ({ item }) => {
      const done = reads.get(item) ?? 0;
      reads.set(item, done + 1);
      if (item === "0" && done === 20)
        return {
          calls: [call("Grep", { pattern: "needle", path: "log", output_mode: "content", "-C": 5, head_limit: 0 })],
        };
      return done < 20 ? { calls: [call("Read", { file_path: `f${done}` })] } : "read";
    },
    { files: { ...files, log }, keepRequests: false },
  );
  const input = Array.from({ length: 24 }, (_, index) => index).join("\n");
  const { code } = await command([...mapOverInput, "--concurrency", "4", "--max-budget-usd", "1000"], {
    env: { NODE_OPTIONS: "--max-old-space-size=64" },
    input,
  });
  expect([code, reads.size]).toEqual([0, 24]);
});

test.each(["tool_result", "reply", "permit", "settle", "spawn", "agent_end"])(
  "a disk that is full at a %s record pauses the run, and it resumes whole",
  async (type) => {
    fullOnly(!["tool_result", "permit"].includes(type));
    const { command, cwd } = await scene(
      (request) => (request.item ? tallying(request) : delegating(task("p", { items: ["a", "b"] }))(request)),
      { files: { "disk-full": `"type":"${type}"` } },
    );
    const paused = await command(["run", "lead", "--allow", "Bash", "--json"], { env });
    expect(paused.code).toBe(3);
    expect(JSON.parse(paused.stdout).errors[0]).toContain("no space left");
    expect(statuses(JSON.parse(paused.stdout))).not.toContain("failed");

    rmSync(join(cwd, "disk-full"));
    const resumed = await command(["resume"]);
    expect([resumed.code, resumed.stdout.match(/\w report/g)]).toEqual([0, ["a report", "b report"]]);
    expect(readFileSync(join(cwd, "tally"), "utf8").trim().split("\n").sort()).toEqual(["a", "b"]);
  },
);
