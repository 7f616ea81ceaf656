// Agents, slots and money wait for each other on two machines. None of these waits may be for ever.
import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "brood/testing";
import { expect, it } from "vitest";
import { PROTOCOL } from "../../src/worker/queue/messages.js";
import { fullOnly } from "../support/extent.js";
import { tempFolder } from "../support/folders.js";
import { repositoryScene, shell } from "../support/repository-scene.js";
import { scene, statuses, task, until } from "../support/scene.js";
import { describeQueue, joinQueue, workerOf } from "./fleet.js";

const BASH = { allow: ["Bash"] };
const awaitFile = (path: string) => `until [ -e ${path} ]; do sleep 0.2; done`;

describeQueue("redis", "waits", (server) => {
  it("keeps none of a worker's budget for an agent that waits for a slot", async () => {
    fullOnly();
    const flag = join(tempFolder(), "flag");
    let begun = 0;
    const helper = task("helper", { run_in_background: true });
    // The first helper wakes its parent, while the second has the only slot.
    const stage = await repositoryScene({
      a: [{ calls: [helper, helper] }],
      helper: [() => (++begun === 1 ? "done" : shell(awaitFile(flag)))],
    });
    // Room for the worst case of one request, and not of two.
    await workerOf(stage, server().url, { ...BASH, concurrency: 1, maxBudgetTokens: 125_000 });
    const job = stage.mapParts({ items: ["a"], queue: server().url, maxOutputTokens: 60_000 });
    for await (const event of job)
      if (event.type === "agent_status" && event.status === "running") writeFileSync(flag, "");
    expect(statuses(await job.result)).toEqual(["completed", "completed", "completed"]);
  });

  it("pauses when every worker declines a child whose parent waits on one", async () => {
    fullOnly();
    // Unlike a command, a write is not cut short if the short lease runs out.
    const write = call("Write", { file_path: "requirements.txt", content: "broken" });
    const stage = await repositoryScene({ a: [{ calls: [write] }, { calls: [task("leaf")] }] });
    await workerOf(stage, server().url, { setup: "! grep -s broken requirements.txt" });
    const result = await stage.mapParts({ queue: server().url, queueLease: 3 }).result;
    expect(result).toMatchObject({ status: "paused", errors: [expect.stringContaining("No worker takes the job")] });
  });

  it("keeps a seat for a run that is slow to read its files, and not for one that is gone", async () => {
    fullOnly();
    const stage = await scene(() => "done", { files: { note: "x" } });
    const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
    const flag = join(stage.home, "flag");
    const bin = tempFolder({
      git: `#!/bin/sh\ncase "$*" in *write-tree*) ${awaitFile(flag)};; esac\nexec ${git} "$@"\n`,
    });
    chmodSync(join(bin, "git"), 0o755);
    const worker = await workerOf(stage, server().url);
    const env = { PATH: `${bin}:${process.env.PATH}` };
    const run = stage.start(["map", "do {item}", "--items", "-", "--queue", server().url], { env, input: "a\n" });
    await until(() => worker.status().busy === 1);
    const { runs } = worker.status();
    const { queue } = await joinQueue(server().url);
    await queue.add("seat", { protocol: PROTOCOL, runId: "gone", node: "nobody" }, { removeOnComplete: true });
    await until(() => worker.status().runs.includes("gone"));
    await until(() => !worker.status().runs.includes("gone"));
    expect(worker.status().runs).toEqual(runs);
    writeFileSync(flag, "");
    expect((await run.done).code).toBe(0);
  });
});
