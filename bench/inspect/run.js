// Times the commands that look into stored runs: on a run of 1,000 children and 200 MB, and on a home of 1,000 runs.
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { measure } from "../measure.js";
import { findChromium, firstPaint } from "./first-paint.js";
import { itemOf, RARE_WORD, writeLargeRun, writeManyRuns } from "./homes.js";

const USAGE = "Usage: node bench/inspect/run.js [--scale N]\nN multiplies the sizes, and the time allowed.";
const BROOD = [process.execPath, fileURLToPath(new URL("../../dist/cli.js", import.meta.url))];
const TRIALS = 3;

function readScale() {
  try {
    const scale = Number(parseArgs({ options: { scale: { type: "string", default: "1" } } }).values.scale);
    if (scale >= 0.001) return scale;
  } catch {
    // The usage says it all.
  }
  console.error(USAGE);
  return process.exit(2);
}

/** A trial of a command, which must print `expected` for its time to count. */
function commandTrial(args, place, expected) {
  return async () => {
    const { figures, exitCode, stdout, stderr } = await measure([...BROOD, ...args], place);
    if (exitCode !== 0 || !stdout.includes(expected)) throw new Error(`brood ${args.join(" ")} went wrong. ${stderr}`);
    return figures;
  };
}

async function report(name, allowedSeconds, trial) {
  const trials = [];
  while (trials.length < TRIALS) trials.push(await trial());
  const seconds = trials.map(({ wallSeconds }) => wallSeconds).sort((a, b) => a - b)[Math.floor(TRIALS / 2)];
  const peak = Math.max(...trials.map(({ peakMiB }) => peakMiB));
  const verdict = seconds > allowedSeconds ? `  over ${allowedSeconds} s` : "";
  console.log(`${name.padEnd(26)}${seconds.toFixed(2).padStart(6)} s${peak.toFixed(0).padStart(6)} MiB${verdict}`);
  if (verdict) process.exitCode = 1;
}

const scale = readScale();
const count = Math.round(1000 * scale);
const scratch = mkdtempSync(join(tmpdir(), "brood-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(128 + constants.signals[signal]));
// The sample runs are made in this process, and must reach only the scripted server.
for (const name of Object.keys(process.env))
  if (/^(ANTHROPIC_|OPENAI_|CLAUDE|OTEL_)/.test(name)) delete process.env[name];

const placeOf = (name) => ({
  cwd: scratch,
  env: { PATH: process.env.PATH, HOME: scratch, BROOD_HOME: join(scratch, name) },
});
const [large, many] = [placeOf("large"), placeOf("many")];
const { id, bytes } = await writeLargeRun(large.env.BROOD_HOME, join(scratch, "project"), count);
await writeManyRuns(many.env.BROOD_HOME, join(scratch, "project"), count);
console.log(
  `${count} children and ${Math.round(bytes / 1e6)} MB; ${count} runs. Median time and peak memory of ${TRIALS} trials.`,
);

const allowed = 2 * Math.max(1, scale);
const lastItem = itemOf(count - 1);
await report("show", allowed, commandTrial(["show", id], large, lastItem));
await report("show RUN AGENT", allowed, commandTrial(["show", id, lastItem], large, RARE_WORD));
await report("search, a rare word", allowed, commandTrial(["search", RARE_WORD], large, lastItem));
await report("search, a common word", allowed, commandTrial(["search", "const"], large, itemOf(0)));
await report("runs", allowed / 4, commandTrial(["runs"], many, "completed"));
const view = [...BROOD, "view", id, "--port", "0"];
if (findChromium()) await report("the viewer's first paint", allowed, () => firstPaint(view, large, itemOf(0)));
else console.log("The viewer's first paint is skipped: there is no chromium on the PATH.");
