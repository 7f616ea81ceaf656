import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { utimes } from "node:fs/promises";
import type { Socket } from "node:net";
import { dirname } from "node:path";

const BEAT_MS = 1000;

/** When the process that kept `file` was last alive. Files that changed after that were not changed by its agents. */
export function lastAlive(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0;
}

/**
 * Keeps the time of `file` up to date, until the function returned is called. A small shell sets it once more when this
 * process is killed. The beat is for when the whole machine stops.
 */
export function keepAlive(file: string): () => void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, "\n");
  const beat = setInterval(() => void utimes(file, new Date(), new Date()).catch(() => undefined), BEAT_MS).unref();
  const shell: ChildProcess = spawn("/bin/sh", ["-c", 'read -r line; exec touch -c "$0"', file], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  shell.on("error", () => undefined).unref();
  (shell.stdin as Socket | undefined)?.unref();
  return () => {
    clearInterval(beat);
    shell.kill("SIGKILL");
  };
}
