import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { ProcessTree } from "./process-tree.js";

const SAMPLE_MS = 25;
/** A sample of a large process takes milliseconds of a core that the command may want, so those come less often. */
const MAX_SAMPLING_SHARE = 0.05;
const MAX_SAMPLE_MS = 200;

// `times` gives the kernel's own account of the command and of every process that the command waited for.
const TIMED = '"$@" 3>&-; status=$?; times >&3; exit $status';

/** @typedef {{ wallSeconds: number, cpuSeconds: number, peakMiB: number }} Figures */

/**
 * Runs a command to its end, or ends it at the time limit. The figures cover its whole process tree.
 * @param {string[]} command
 * @param {{ cwd: string, env: Record<string, string> }} place
 * @returns {Promise<{ figures: Figures, timedOut: boolean, exitCode: number | null, stdout: string, stderr: string }>}
 */
export async function measure(command, place, timeLimitSeconds = 600) {
  const startedAt = performance.now();
  const shell = spawn("/bin/sh", ["-c", TIMED, "sh", ...command], {
    ...place,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const outputs = Promise.all(shell.stdio.slice(1).map(text));

  const tree = new ProcessTree(shell.pid);
  const kill = () => tree.kill();
  let peakMiB = 0;
  let sampler = setTimeout(function sample() {
    const before = process.cpuUsage();
    peakMiB = Math.max(peakMiB, tree.pssMiB());
    const { user, system } = process.cpuUsage(before);
    const pauseMs = (user + system) / 1000 / MAX_SAMPLING_SHARE;
    sampler = setTimeout(sample, Math.min(MAX_SAMPLE_MS, Math.max(SAMPLE_MS, pauseMs)));
  }, SAMPLE_MS);
  let cpuAtLimit;
  const deadline = setTimeout(() => {
    // A killed process waits for none of its children, so `times` would leave them out.
    cpuAtLimit = tree.cpuSeconds();
    kill();
  }, timeLimitSeconds * 1000);
  process.on("exit", kill);
  const [exitCode] = await once(shell, "exit").finally(() => {
    clearTimeout(sampler);
    clearTimeout(deadline);
    process.off("exit", kill);
  });
  const wallSeconds = (performance.now() - startedAt) / 1000;

  const [stdout, stderr, times] = await outputs;
  const figures = { wallSeconds, cpuSeconds: cpuAtLimit ?? childSeconds(times), peakMiB };
  return { figures, timedOut: cpuAtLimit !== undefined, exitCode, stdout, stderr };
}

/** `times` prints user and system time, such as `0m1.25s 0m0.10s`, for the shell and then for its children. */
function childSeconds(times) {
  const [, , user, system] = [...times.matchAll(/(\d+)m\s*([\d.]+)s/g)].map(
    ([, minutes, seconds]) => Number(minutes) * 60 + Number(seconds),
  );
  return user + system;
}
