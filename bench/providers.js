// Times one workload through each provider's protocol, and fails if any takes over twice the CPU of Anthropic's.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { WAYS } from "../test/support/providers/index.js";
import { BROOD } from "./contenders.js";
import { makeScratch } from "./features/stage.js";
import { writeProject } from "./project.js";
import { runTrial } from "./trial.js";
import { workloadNamed } from "./workloads.js";

const MAX_RATIO = 2;

const options = { workload: { type: "string", default: "wide" }, runs: { type: "string", default: "3" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const names = [...new Set(["anthropic", ...(positionals.length > 0 ? positionals : Object.keys(WAYS))])];
if (!names.every((name) => Object.hasOwn(WAYS, name)) || !(Number(values.runs) >= 1)) {
  console.error(
    `Usage: npm run bench:providers -- [NAME...] [--workload NAME] [--runs N]\nNames: ${Object.keys(WAYS).join(", ")}.`,
  );
  process.exit(2);
}

const workload = workloadNamed(values.workload);
const scratch = makeScratch();
const project = mkdtempSync(join(scratch, "project-"));
writeProject(project, workload);

const trials = Object.fromEntries(names.map((name) => [name, []]));
// In alternation, so that a change in the machine's load falls on all alike.
for (let run = 0; run < Number(values.runs); run++) {
  for (const way of names) {
    const models = ["--model", "--child-model", "--small-model"].map((flag) => `${flag}=${WAYS[way].model}`);
    const contender = { ...BROOD, args: (given) => [...BROOD.args(given), ...models] };
    trials[way].push(await runTrial(contender, { ...workload, way }, { scratch, project, nodeFlags: [] }));
  }
}

const median = (name, figure) =>
  trials[name].map((trial) => trial[figure]).sort((a, b) => a - b)[trials[name].length >> 1];
const row = (label, ...cells) => console.log(label.padEnd(18) + cells.map((cell) => cell.padStart(10)).join(""));
row(workload.name, "CPU s", "ratio", "peak MiB");
for (const name of names) {
  const ratio = median(name, "cpuSeconds") / median("anthropic", "cpuSeconds");
  row(name, median(name, "cpuSeconds").toFixed(2), ratio.toFixed(2), median(name, "peakMiB").toFixed(0));
  if (ratio > MAX_RATIO) process.exitCode = 1;
}
