// Runs the contenders of one workload in turn.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BROOD, BROOD_WITH_ITEMS } from "./contenders.js";
import { writeProject } from "./project.js";
import { runRefactorTrial } from "./refactor/trial.js";
import { standingOf } from "./results.js";
import { measureWorstStall } from "./stall.js";
import { NotDone, runTrial } from "./trial.js";
import { idealSeconds } from "./workloads.js";

/** A peer whose first run takes longer is not run again. */
export const SLOW_SECONDS = 20;

/** @returns {Promise<import("./results.js").Result>} */
export async function runContest(workload, peers, { runs = workload.runs, timeLimitSeconds, nodeFlags }, scratch) {
  const project = mkdtempSync(join(scratch, "project-"));
  // A refactor changes its project, so each trial makes its own.
  if (workload.kind !== "refactor") writeProject(project, workload);
  const setting = { scratch, project, nodeFlags };

  const entries = [
    ...[BROOD, ...(workload.briefChars ? [BROOD_WITH_ITEMS] : [])].map((contender) => ({ contender, isPeer: false })),
    ...peers.filter((peer) => takesPart(peer, workload)).map((contender) => ({ contender, isPeer: true })),
  ].map((entry) => ({ ...entry, trials: [] }));

  // In alternation, so that a change in the machine's load falls on all alike.
  for (let run = 1; run <= runs; run++) {
    for (const entry of entries.filter(goesOn)) {
      console.error(`${workload.name}, run ${run} of ${runs}: ${entry.contender.name}`);
      await addTrial(entry, workload, entry.isPeer ? { ...setting, timeLimitSeconds } : setting);
    }
  }

  const [brood] = entries;
  let worstStallMs;
  if (workload.watchesStalls && !brood.error) {
    console.error(`${workload.name}, one more run of brood, for its stalls`);
    worstStallMs = await measureWorstStall(workload, setting).catch((error) => void (brood.error = error));
  }
  rmSync(project, { recursive: true });
  const contenders = entries.map(({ contender: { name }, isPeer, trials, error }) => ({
    name,
    isPeer,
    ...(error ? outcomeOf(error) : standingOf(trials)),
  }));
  return { workload, runs, idealSeconds: idealSeconds(workload, BROOD.dialect), worstStallMs, contenders };
}

function takesPart({ hasOwnPrompt = false }, { broodAlone, comparesBills = false }) {
  return !broodAlone && hasOwnPrompt === comparesBills;
}

function goesOn({ isPeer, trials, error }) {
  return !error && !(isPeer && trials[0]?.wallSeconds > SLOW_SECONDS);
}

/** A failure ends only that contender's part, since the others' figures took minutes to get. */
async function addTrial(entry, workload, setting) {
  try {
    const { contender, trials } = entry;
    trials.push(
      await (workload.kind === "refactor"
        ? runRefactorTrial(workload, setting)
        : runTrial(contender, workload, setting)),
    );
  } catch (error) {
    console.error(error.message);
    entry.error = error;
  }
}

function outcomeOf(error) {
  return error instanceof NotDone ? { notDone: error.message, atLimit: error.figures } : { failure: error.message };
}
