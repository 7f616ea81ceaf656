// What one more of each thing costs the run's process: the difference between two jobs, over the number of things.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { WAYS } from "../features/ways.js";
import { pathOf } from "./job.js";
import { withRig } from "./rig.js";

const SLOTS = 16;
const SEATS = 500;
const LARGE_REPOSITORY = 10_000;

function costOfEach(count, more, less) {
  const each = (figure) => (more[figure] - less[figure]) / count;
  const cpu = `${each("ownCpuMs").toFixed(1)} ms of CPU, ${each("allCpuMs").toFixed(1)} with git`;
  return `${cpu}; ${each("messages").toFixed(1)} messages, ${(each("bytes") / 1024).toFixed(1)} KiB`;
}

const jobOf = (children, calls, more) => ({ children, calls, latencyMs: 50, ...more });

/** `children` are at work at once, and each of the `more` children makes one edit. */
async function writingCosts(run, { children, edits, more }) {
  const copy = { mayWrite: true };
  // A worker's first job also fetches the files.
  await run(jobOf(children, [], copy));
  const fewEdits = await run(jobOf(children, ["Edit"]));
  const manyEdits = await run(jobOf(children, Array(edits + 1).fill("Edit")));
  const fewIdle = await run(jobOf(children, [], copy));
  const manyIdle = await run(jobOf(children + more, [], copy));
  const manyMerged = await run(jobOf(children + more, ["Edit"]));
  return [
    ["A turn with an Edit, saved", costOfEach(children * edits, manyEdits, fewEdits)],
    ["A child with a copy", costOfEach(more, manyIdle, fewIdle)],
    ["The same with an Edit, merged", costOfEach(more, manyMerged, fewEdits)],
  ];
}

export function costs(queue) {
  return withRig({ queue, workers: 2, slots: SLOTS / 2, files: SEATS }, async (run) => {
    const base = await run(jobOf(SLOTS, []));
    const turns = await run(jobOf(SLOTS, Array(100).fill("Read")));
    const children = await run(jobOf(SEATS, []));
    return [
      ["A turn with a Read of 2 kB", costOfEach(SLOTS * 100, turns, base)],
      ["A child that only reads", costOfEach(SEATS - SLOTS, children, base)],
      ...(await writingCosts(run, { children: SLOTS, edits: 15, more: 64 })),
    ];
  });
}

/** Whole jobs through the command and through the library, at a usual size and at ten times that. */
export function ways(queue) {
  return withRig({ queue, workers: 2, slots: SLOTS / 2, files: SEATS }, async (run) => {
    await run(jobOf(SLOTS, [], { mayWrite: true }));
    const rows = [];
    for (const children of [SLOTS, SLOTS * 10]) {
      for (const way of WAYS) {
        const { wallSeconds, allCpuMs, peakKiB } = await run(jobOf(children, ["Read", "Edit"]), { way });
        const cpu = `${(allCpuMs / 1000).toFixed(1)} s of CPU with git`;
        rows.push([
          `${children} children, by the ${way}`,
          `${wallSeconds.toFixed(1)} s, ${cpu}, ${Math.round(peakKiB / 1024)} MiB`,
        ]);
      }
    }
    return rows;
  });
}

export function memory(queue) {
  return withRig({ queue, workers: 2, slots: SEATS / 2, files: SEATS }, async (run) => {
    const few = await run(jobOf(SLOTS, ["Read"], { allAtOnce: true }));
    const many = await run(jobOf(SEATS, ["Read"], { allAtOnce: true }));
    const each = (many.peakKiB - few.peakKiB) / (SEATS - SLOTS);
    return [["A seat", `${Math.round(each)} KiB; ${Math.round(many.peakKiB / 1024)} MiB in all with ${SEATS}`]];
  });
}

export function large(queue) {
  return withRig({ queue, workers: 1, slots: 2, files: LARGE_REPOSITORY }, async (run, project) => {
    const snapshot = async () => {
      const { secondsToFirstRequest, bytes } = await run(jobOf(1, []));
      return `${secondsToFirstRequest.toFixed(1)} s to the first request, ${Math.round(bytes / 1024)} KiB`;
    };
    const first = await snapshot();
    appendFileSync(join(project, pathOf(LARGE_REPOSITORY - 1)), "A change.\n");
    const rows = [
      ["First snapshot", first],
      ["Second, with one file changed", await snapshot()],
      ...(await writingCosts(run, { children: 2, edits: 30, more: 20 })),
    ];
    return rows.map(([what, figure]) => [`${what} (${LARGE_REPOSITORY} files)`, figure]);
  });
}
