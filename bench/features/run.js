// Times each feature through the command and through the library, beside the plain programs that do the same work.
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { judge } from "../verdict.js";
import { makeScratch, withStage } from "./stage.js";
import { SCENARIOS } from "./scenarios.js";
import { WAYS } from "./ways.js";

const USAGE = `Usage: npm run bench:features -- [NAME...] [--scale N] [--profile DIR]
N multiplies the sizes. DIR gets a CPU profile of each thread. Names: ${Object.keys(SCENARIOS).join(", ")}.`;
/** Coarse enough that the probe costs next to nothing, so it needs no run of its own. */
const PROBE_MS = 10;
const MAX_STALL_MS = 100;

function readOptions() {
  try {
    const options = { scale: { type: "string", default: "1" }, profile: { type: "string" } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const names = positionals.length > 0 ? positionals : Object.keys(SCENARIOS);
    const scale = Number(values.scale);
    if (scale > 0 && names.every((name) => Object.hasOwn(SCENARIOS, name))) return { ...values, names, scale };
  } catch {
    // The usage says it all.
  }
  console.error(USAGE);
  return process.exit(2);
}

function printRow(label, ...cells) {
  console.log(label.padEnd(12) + cells.map((cell) => cell.padStart(10)).join(""));
}

function printFigures(label, { wallSeconds, cpuSeconds, peakMiB }, ...more) {
  printRow(`  ${label}`, wallSeconds.toFixed(2), cpuSeconds.toFixed(2), peakMiB.toFixed(0), ...more);
}

async function timeBrood(stage, way, { job, check }, profile) {
  const probe = new URL("../stall-probe.js", import.meta.url);
  const stallFile = join(stage.home, "stall");
  probe.search = new URLSearchParams({ to: stallFile, every: PROBE_MS }).toString();
  const profiling = [
    "--cpu-prof",
    `--cpu-prof-dir=${profile}`,
    `--import=${import.meta.resolve("../profile-threads.js")}`,
  ];
  const flags = [`--import=${probe.href}`, ...(profile ? profiling : [])];
  const { figures, exitCode, stdout, stderr } = await stage.brood(way, job, flags);
  const problem =
    stage.server.invalid[0] ?? (exitCode === 0 ? undefined : stderr.slice(-1000) || stdout.slice(0, 1000));
  if (problem !== undefined) throw new Error(problem);
  check(JSON.parse(stdout));
  const stallMs = Math.max(0, Number(readFileSync(stallFile, "utf8")) - PROBE_MS);
  printFigures(way, figures, stallMs.toFixed(0), stallMs > MAX_STALL_MS ? `  over ${MAX_STALL_MS} ms` : "");
  return figures;
}

async function timeFloor(stage, line) {
  const { figures, exitCode, stderr } = await stage.measure(["bash", "-eo", "pipefail", "-c", line]);
  if (exitCode !== 0) throw new Error(`The floor failed: ${stderr.slice(-1000)}`);
  printFigures("floor", figures);
  return figures;
}

const { names, scale, profile } = readOptions();
const scratch = makeScratch();
printRow("", "wall s", "CPU s", "peak MiB", "stall ms");
for (const name of names) {
  const { usual, what, prepare, goal } = SCENARIOS[name];
  const size = Math.ceil(usual * scale);
  console.log(`${name}: ${what.replace("N", size.toLocaleString("en"))}`);
  const kept = mkdtempSync(join(scratch, "kept-"));
  const cpuSeconds = [];
  for (const way of WAYS) {
    await withStage(scratch, async (stage) => {
      const trial = await prepare(stage, size, { scratch, kept });
      cpuSeconds.push((await timeBrood(stage, way, trial, profile)).cpuSeconds);
      if (!trial.floor || way !== WAYS.at(-1)) return;
      const floor = await timeFloor(stage, trial.floor);
      if (goal) judge(`${name}: the command's CPU / plain programs'`, cpuSeconds[0] / floor.cpuSeconds, goal);
    }).catch((error) => {
      console.log(`  ${way} did not do the work: ${error.message}`);
      process.exitCode = 1;
    });
  }
}
