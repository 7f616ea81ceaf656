// The bill for an audit of 1,000 files with --reuse, after 20 of them have changed, against that of the first audit.
import assert from "node:assert/strict";
import { call } from "brood/testing";
import { write } from "../test/support/repository.js";
import { fileText, range, report } from "./content.js";
import { assertCompleted } from "./features/errands.js";
import { makeScratch, withStage } from "./features/stage.js";
import { judge } from "./verdict.js";

const [FILES, CHANGED, GOAL] = [1000, 20, 0.03];
const pathOf = (n) => `src/d${n % 40}/f${n}.js`;
const textOf = (n, version) => `// Version ${version}\n${fileText(pathOf(n), 8000)}`;

/** Each child reads its file, looks for it in its folder, and reports the version that it saw. */
function auditor({ item, turn, text }) {
  if (turn === 0) return { calls: [call("Read", { file_path: item })] };
  if (turn === 1) return { calls: [call("Grep", { pattern: item, path: item.replace(/\/[^/]+$/, "") })] };
  return `${/Version \d/.exec(text)[0]}. ${report(item)}`;
}

await withStage(makeScratch(), async (stage) => {
  stage.server.script = auditor;
  const audit = async (label, options) => {
    const before = stage.server.totals().costUsd;
    const job = { call: "map", prompt: "Audit {item}", glob: "src/**/*.js", concurrency: 64, ...options };
    const { figures, stdout, stderr, exitCode } = await stage.brood("command", job);
    assert.equal(exitCode, 0, stderr);
    const result = JSON.parse(stdout);
    assertCompleted(result, FILES);
    const usd = stage.server.totals().costUsd - before;
    const { wallSeconds, cpuSeconds, peakMiB } = figures;
    console.log(
      `${label}: $${usd.toFixed(2)}, ${wallSeconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${peakMiB.toFixed(0)} MiB`,
    );
    return { usd, fresh: result.agents.filter(({ summary }) => summary.startsWith("Version 2")).length };
  };

  write(stage.project, Object.fromEntries(range(FILES).map((n) => [pathOf(n), textOf(n, 1)])));
  const first = await audit("The first audit", {});
  const changed = range(CHANGED).map((n) => (n * FILES) / CHANGED);
  write(stage.project, Object.fromEntries(changed.map((n) => [pathOf(n), textOf(n, 2)])));
  const second = await audit(`With --reuse, after ${CHANGED} files changed`, { reuse: "last" });
  assert.equal(second.fresh, CHANGED);
  judge("bill with --reuse / the first audit's", second.usd / first.usd, GOAL);
});
