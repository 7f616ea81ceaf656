import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { ProcessTree } from "./process-tree.js";

const SAMPLE_MS = 25;
const TIME_LIMIT_MS = 600_000;

// `times` gives the kernel's own account of the command and of every process that the command waited for.
const TIMED = '"$@" 3>&-; status=$?; times >&3; exit $status';

/** @typedef {{ wallSeconds: number, cpuSeconds: number, peakMiB: number }} Figures */

/**
 * Runs a command to its end. The figures cover its whole process tree.
 * @param {string[]} command
 * @param {{ cwd: string, env: Record<string, string> }} place
 * @returns {Promise<{ figures: Figures, exitCode: number | null, stdout: string, stderr: string }>}
 */
export async function measure(command, place) {
  const startedAt = performance.now();
  const shell = spawn("/bin/sh", ["-c", TIMED, "sh", ...command], {
    ...place,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const outputs = Promise.all(shell.stdio.slice(1).map(text));

  const tree = new ProcessTree(shell.pid);
  const kill = () => tree.kill();
  let peakMiB = 0;
  const sampler = setInterval(() => (peakMiB = Math.max(peakMiB, tree.pssMiB())), SAMPLE_MS);
  const deadline = setTimeout(kill, TIME_LIMIT_MS);
  process.on("exit", kill);
  const [exitCode] = await once(shell, "exit").finally(() => {
    clearInterval(sampler);
    clearTimeout(deadline);
    process.off("exit", kill);
  });
  const wallSeconds = (performance.now() - startedAt) / 1000;

  const [stdout, stderr, times] = await outputs;
  return { figures: { wallSeconds, cpuSeconds: childSeconds(times), peakMiB }, exitCode, stdout, stderr };
}

/** `times` prints user and system time, such as `0m1.25s 0m0.10s`, for the shell and then for its children. */
function childSeconds(times) {
  const [, , user, system] = [...times.matchAll(/(\d+)m\s*([\d.]+)s/g)].map(
    ([, minutes, seconds]) => Number(minutes) * 60 + Number(seconds),
  );
  return user + system;
}
