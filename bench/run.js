// Runs brood and its peers against the scripted server, checks their work, and compares what it cost them.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, constants, cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { BROOD, PEERS } from "./contenders.js";
import { parseOptions, USAGE } from "./options.js";
import { writeProject } from "./project.js";
import { runRefactorTrial } from "./refactor/trial.js";
import { resultOf } from "./results.js";
import { formatResults } from "./table.js";
import { runTrial } from "./trial.js";

/** Gives what runs one trial. A refactor changes its project, so each trial makes its own. */
function prepare(workload, setting) {
  if (workload.kind === "refactor") return () => runRefactorTrial(workload, setting);
  const project = mkdtempSync(join(setting.scratch, "project-"));
  writeProject(project, workload);
  return (contender) => runTrial(contender, workload, { ...setting, project });
}

async function runWorkload(workload, { runs, alone, nodeFlags }, scratch) {
  const trialOf = prepare(workload, { scratch, nodeFlags });
  const contenders = alone || workload.broodAlone ? [BROOD] : [BROOD, ...PEERS];
  const trials = new Map(contenders.map(({ name }) => [name, []]));
  // In alternation, so that a change in the machine's load falls on all alike.
  for (let run = 1; run <= runs; run++) {
    for (const contender of contenders) {
      console.error(`${workload.name}, run ${run} of ${runs}: ${contender.name}`);
      trials.get(contender.name).push(await trialOf(contender));
    }
  }
  return resultOf(workload, trials);
}

function makeScratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "brood-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(128 + constants.signals[signal]));
  return folder;
}

function describeMachine() {
  return {
    cpu: cpus()[0]?.model.trim() ?? "Unknown CPU",
    cores: availableParallelism(),
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.versions.node,
  };
}

async function benchmark(options) {
  const scratch = makeScratchFolder();
  const results = [];
  for (const workload of options.workloads) results.push(await runWorkload(workload, options, scratch));
  const summary = { machine: describeMachine(), runs: options.runs, results };
  console.log(options.json ? JSON.stringify(summary, null, 2) : formatResults(summary));
  if (results.some(({ misses }) => misses.length > 0)) process.exitCode = 1;
}

function quit(exitCode, message) {
  console.error(message);
  process.exit(exitCode);
}

function readOptions() {
  try {
    return parseOptions(process.argv.slice(2));
  } catch (error) {
    return quit(2, `${error.message}\n\n${USAGE}`);
  }
}

const options = readOptions();
if (options.help) console.log(USAGE);
else if (process.platform !== "linux") quit(2, "The benchmark runs only on Linux, because it reads memory from /proc.");
else await benchmark(options).catch((error) => quit(1, error.message));
