// In a file of its own, since all runs of a process share their threads.
import { once } from "node:events";
import { expect, test } from "vitest";
import { scene, task } from "../support/scene.js";

test("a thread starts once a Task call has streamed in, and no child before the reply has ended", async () => {
  const calls = Array.from({ length: 40 }, (_, index) => task(`part ${index}`));
  const stage = await scene(() => ({ calls, streamMs: 600_000 }));
  const controller = new AbortController();
  const job = stage.run({ signal: controller.signal });
  await once(process, "worker");
  controller.abort();
  expect((await job.result).agents.map(({ id }) => id)).toEqual(["root"]);
});
