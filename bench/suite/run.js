// Checks that a suite's memory is bounded and its CPU time linear. Build first.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { measureNode } from "../trial.js";

const CONCURRENCY = 256;
const MAX_MIB = 400;
const MAX_CPU_RATIO = 12;

async function trial(attempts) {
  const home = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const server = fork(new URL("server.js", import.meta.url), { env: {}, execArgv: [] });
  try {
    const [env] = await once(server, "message");
    const rows = Array.from({ length: attempts }, (_, n) =>
      JSON.stringify({ id: `case-${n}`, prompt: `Say ${n}`, target: n }),
    );
    writeFileSync(join(home, "cases.jsonl"), rows.join("\n"));
    const args = [fileURLToPath(new URL("attempts.js", import.meta.url)), "cases.jsonl", String(CONCURRENCY)];
    const { figures, stdout, stderr } = await measureNode(args, { project: home, home, nodeFlags: [], env });
    if (stdout.trim() !== JSON.stringify({ ended: attempts, passed: attempts }))
      throw new Error(`Not all of ${attempts} attempts passed: ${stdout} ${stderr.slice(-1000)}`);
    const { wallSeconds, cpuSeconds, peakMiB } = figures;
    console.log(
      `${attempts} attempts: ${wallSeconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(peakMiB)} MiB`,
    );
    return figures;
  } finally {
    server.kill();
    rmSync(home, { recursive: true, force: true });
  }
}

const small = await trial(1000);
const large = await trial(10_000);
const ratio = large.cpuSeconds / small.cpuSeconds;
console.log(`Ten times the attempts took ${ratio.toFixed(1)} times the CPU.`);
if (large.peakMiB > MAX_MIB || ratio > MAX_CPU_RATIO) {
  console.error(`The limits are ${MAX_MIB} MiB and ${MAX_CPU_RATIO} times the CPU.`);
  process.exitCode = 1;
}
