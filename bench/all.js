// Runs every benchmark that has a goal, one after another, and ends with a table of all the goals.
import { fork } from "node:child_process";
import { once } from "node:events";
import { formatGoals } from "./table.js";

const BENCHMARKS = [
  ["run.js", "bill-2", "bill-8", "wide", "deep", "swarm", "--peers=sdk-tool-runner,pi-agent-core,claude-code"],
  ["batch.js"],
  ["reuse.js"],
  ["setup/run.js"],
  ["features/run.js", "coding", "codingCopies", "bash", "hooks", "merges"],
  ["features/run.js", "crowd", "--scale=5"],
  ["workflow/run.js", "peer"],
  ["suite/peers.js"],
];

const verdicts = [];
for (const [script, ...args] of BENCHMARKS) {
  console.log(`\n# ${[script, ...args].join(" ")}`);
  const before = verdicts.length;
  const child = fork(new URL(script, import.meta.url), args);
  child.on("message", (verdict) => verdicts.push({ workload: script, ...verdict }));
  const [exitCode] = await once(child, "close");
  if (exitCode === 0) continue;
  process.exitCode = 1;
  if (!verdicts.slice(before).some(({ verdict }) => verdict === "missed"))
    verdicts.push({ workload: script, measure: "It failed.", most: "", verdict: "not judged" });
}
console.log(`\n${formatGoals(verdicts).join("\n")}`);
