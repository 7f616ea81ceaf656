// Runs brood and its peers against the scripted server, checks their work, and compares what it cost them.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, constants, cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { drawChart } from "./chart.js";
import { runContest } from "./contest.js";
import { judge } from "./goals.js";
import { parseOptions, USAGE } from "./options.js";
import { describePeer, installPeers } from "./peer-package.js";
import { formatResults } from "./table.js";
import { recordVerdicts } from "./verdict.js";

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
  if (process.platform !== "linux") quit(2, "The benchmark runs only on Linux, because it reads memory from /proc.");
  const wanted = options.workloads.every(({ broodAlone }) => broodAlone) ? [] : options.peers;
  const peers = wanted.map(describePeer);
  for (const { name, skipped } of peers) if (skipped) console.error(`Skipping ${name}: ${skipped}.`);
  const runnable = wanted.filter((_, index) => !peers[index].skipped);
  if (runnable.length > 0) installPeers();

  const scratch = makeScratchFolder();
  const results = [];
  for (const workload of options.workloads) results.push(await runContest(workload, runnable, options, scratch));
  return { machine: describeMachine(), peers, results };
}

function readSaved(file) {
  // npm prints its own lines first, unless it is given --silent.
  const json = readFileSync(file, "utf8").replace(/^(>.*\n|\n)*/, "");
  try {
    const { machine, peers, results } = JSON.parse(json);
    if (machine && peers && results) return { machine, peers, results };
  } catch {
    // The message below says it all.
  }
  throw new Error(`${file} does not hold what --json prints.`);
}

async function main(options) {
  const measured = options.from ? readSaved(options.from) : await benchmark(options);
  const summary = { ...measured, goals: judge(measured.results) };
  console.log(options.json ? JSON.stringify(summary, null, 2) : formatResults(summary));
  if (options.chart) writeFileSync(options.chart, drawChart(summary));
  const failed = summary.results.some(({ contenders }) => contenders.some(({ failure }) => failure));
  if (failed) process.exitCode = 1;
  recordVerdicts(summary.goals.filter(({ value }) => Number.isFinite(value)));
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
else await main(options).catch((error) => quit(1, error.message));
