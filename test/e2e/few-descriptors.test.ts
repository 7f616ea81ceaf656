import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { call } from "brood/testing";
import { expect, test } from "vitest";
import { fullOnly } from "../support/extent.js";
import { CLI, scene, task } from "../support/scene.js";

test("with few file descriptors, children, their tools and their transcripts wait and all complete", async () => {
  fullOnly();
  const calls = [
    ...["a", "b"].map((pattern) => call("Grep", { pattern })),
    ...[1, 2, 3, 4].map((offset) => call("Read", { file_path: "large", offset, limit: 1 })),
    call("Bash", { command: "ls" }),
    task("leaf"),
  ];
  const { server, cwd, home } = await scene(
    ({ turn, prompt }) => (turn === 0 && prompt !== "leaf" ? { calls } : "ok"),
    {
      files: { large: "a\n".repeat(200_000) },
    },
  );
  const script = 'ulimit -n 128; seq 50 | "$@" map do --items - --concurrency 50 --json';
  const env = { PATH: process.env.PATH, HOME: home, BROOD_HOME: home, ...server.env };
  const { stdout, stderr } = await promisify(execFile)("sh", ["-c", script, "sh", process.execPath, CLI], { cwd, env });
  expect(JSON.parse(stdout).agents.filter(({ status }: { status: string }) => status === "completed")).toHaveLength(
    101,
  );
  expect(server.requests.flatMap(({ results }) => results.filter(({ isError }) => isError))).toEqual([]);
  expect(stderr).toMatch(/At most \d+ children will run at once, since `ulimit -n` allows only 128 open files/);
});
