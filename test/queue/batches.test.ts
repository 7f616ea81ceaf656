import { call, type ScriptedRequest } from "brood/testing";
import { expect, it } from "vitest";
import { fullOnly } from "../support/extent.js";
import { commitAll, read } from "../support/repository.js";
import { folderOf } from "../support/repository-scene.js";
import { latch, scene, statuses, until } from "../support/scene.js";
import { describeQueue, passTime, workerOf, workerProcess } from "./fleet.js";

describeQueue("redis", "--batch", (queue) => {
  it("is sent by the run, holds no worker's slot or money, and outlasts a worker", async () => {
    fullOnly();
    const { open, opened } = latch();
    const script = (request: ScriptedRequest) => {
      const write = call("Write", { file_path: `${folderOf(request)}/${request.item}.txt`, content: "made" });
      return { thinking: "Hm.", outputTokens: 3000, ...(request.turn === 0 ? { calls: [write] } : { text: "done" }) };
    };
    const stage = await scene(script, { files: { "README.md": "" }, batches: { hold: () => opened } });
    const { server } = stage;
    commitAll(stage.cwd);
    const first = await workerProcess(stage, queue().url, ["--concurrency", "1", "--max-budget-usd", "0.3"]);
    const items = ["a", "b", "c", "d", "e"];
    const job = stage.map({ items, batch: true, queue: queue().url, permissionMode: "acceptEdits" });
    await until(() => server.batches.flatMap(({ customIds }) => customIds).length === 4);
    first.child.kill("SIGKILL");
    await first.done;
    passTime(60);
    await workerOf(stage, queue().url);
    open();
    const result = await job.result;
    expect(statuses(result)).toEqual(items.map(() => "completed"));
    expect(items.map((item) => read(stage.cwd, `${item}.txt`))).toEqual(items.map(() => "made"));
    expect(server.requests.filter(({ finished }) => finished)).toHaveLength(10);
    expect(result.total_cost_usd).toBeCloseTo(server.totals().costUsd, 9);
  });
});
