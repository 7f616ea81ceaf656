// The bill for a one-turn map of 1,000 files with {content} and --batch, against that of the same job without them.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { call } from "brood/testing";
import { write } from "../test/support/repository.js";
import { fileText, range, report } from "./content.js";
import { assertCompleted } from "./features/errands.js";
import { makeScratch, withStage } from "./features/stage.js";
import { judge } from "./verdict.js";

const GOAL = 0.5;
const HIT_RATES = [0.95, 0.5, 0];
const { values } = parseArgs({ options: { files: { type: "string", default: "1000" } } });
const files = Number(values.files);
const pathOf = (n) => `src/d${n % 40}/f${n}.js`;
const scratch = makeScratch();

/** A child reads its file only if it was not given the text. */
function auditor({ item, text }) {
  return text.includes(`// End of ${item}`) ? report(item) : { calls: [call("Read", { file_path: item })] };
}

async function audit(label, options, cacheHitRate) {
  let usd;
  const use = async (stage) => {
    stage.server.script = auditor;
    write(stage.project, Object.fromEntries(range(files).map((n) => [pathOf(n), fileText(pathOf(n), 8000)])));
    const job = { call: "map", glob: "src/**/*.js", concurrency: 64, ...options };
    const { figures, stdout, stderr, exitCode } = await stage.brood("command", job);
    assert.equal(exitCode, 0, stderr);
    const result = JSON.parse(stdout);
    assertCompleted(result, files);
    usd = stage.server.totals().costUsd;
    const { wallSeconds, cpuSeconds, peakMiB } = figures;
    const machine = `${wallSeconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${peakMiB.toFixed(0)} MiB`;
    const batches = `${result.batched_requests} requests in ${stage.server.batches.length} batches`;
    console.log(`${label}: $${usd.toFixed(2)}, ${batches}, ${machine}`);
  };
  await withStage(scratch, use, { batches: { cacheHitRate } });
  return usd;
}

const without = await audit("Without either", { prompt: "Audit {item}" });
const prompt = "Audit {item}: {content}";
console.log(`  ratio ${((await audit("With {content}", { prompt })) / without).toFixed(2)}`);
for (const hitRate of HIT_RATES) {
  const label = `With both, and ${hitRate * 100}% of a batch hitting the cache`;
  const ratio = (await audit(label, { prompt, batch: true }, hitRate)) / without;
  judge(`bill with {content} and --batch at ${hitRate * 100}% hits / without`, ratio, GOAL);
}
