import { availableParallelism } from "node:os";
import { expect, test, vi } from "vitest";
import { Copy } from "../../src/workspace/copy.js";
import { latch } from "../support/scene.js";
import { repository, runIn } from "./project.js";

test("few copies are made at once, and one that comes back goes to an agent that waits for its turn", async () => {
  const { isolation, edit } = runIn(repository({ a: "1" })).start();
  const used = await edit("first");
  // Every new copy takes as long as the test likes.
  const made = latch();
  const reset = Reflect.get(Copy.prototype, "reset");
  const resetting = vi.spyOn(Copy.prototype, "reset").mockImplementation(async function (this: Copy, ...args) {
    if (this.root !== used) await made.opened;
    return reset.apply(this, args);
  });
  const atOnce = Math.ceil(availableParallelism() / 2);
  const roots = Array.from({ length: atOnce + 2 }, (_, index) => edit(`agent-${index}`));
  await vi.waitFor(() => expect(resetting).toHaveBeenCalledTimes(atOnce), 30_000);

  await isolation.leave("first");
  expect(await Promise.race(roots)).toBe(used);
  expect(resetting).toHaveBeenCalledTimes(atOnce + 1);
  made.open();
  expect(new Set(await Promise.all(roots)).size).toBe(roots.length);
});
