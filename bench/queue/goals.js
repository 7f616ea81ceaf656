// The two promises. Each measurement gives rows of `[what, figure, whether it meets its goal]`.
import { range } from "../content.js";
import { spreadOf } from "../results.js";
import { withRig } from "./rig.js";

const MIN_SPEED_UP = 3.5;
const MAX_ADDED_MS = 10;
const ROUNDS = 3;

/** The model is slow, so that slots are the limit even where all the workers share two cores. */
export async function scaling(queue) {
  const job = { children: 24, calls: ["Read", "Edit"], latencyMs: 2500 };
  const secondsWith = async (workers) =>
    (await withRig({ queue, workers, slots: 2, files: 100 }, (run) => run(job))).wallSeconds;
  const [one, four] = [await secondsWith(1), await secondsWith(4)];
  const figure = `${(one / four).toFixed(2)} times as fast: ${one.toFixed(1)} s and ${four.toFixed(1)} s`;
  return [["Four workers against one", figure, one / four >= MIN_SPEED_UP]];
}

/** The time from a reply to the next request, for one child on a worker and for one on a thread. */
export function turn(queue) {
  return withRig({ queue, workers: 1, slots: 1, files: 100 }, async (run) => {
    const rows = [];
    for (const name of ["Read", "Edit", "Bash"]) {
      const job = { children: 1, calls: Array(25).fill(name), latencyMs: 100 };
      const gaps = [[], []];
      // By turns, so that other work on the machine falls on both alike.
      for (const _ of range(ROUNDS)) {
        gaps[0].push(...(await run(job)).gapsMs);
        gaps[1].push(...(await run(job, { queue: "none" })).gapsMs);
      }
      const [there, here] = gaps.map((all) => spreadOf(all).median);
      const figure = `${(there - here).toFixed(1)} ms: ${there.toFixed(1)} against ${here.toFixed(1)}`;
      rows.push([`Added to a turn with ${name}`, figure, there - here < MAX_ADDED_MS]);
    }
    return rows;
  });
}
