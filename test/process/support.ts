import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";

export const PATIENTLY = { timeout: 30_000, interval: 25 };

/** A zombie counts as gone: in a container, nothing may ever reap it. */
export function isAlive(pid: number): boolean {
  try {
    if (process.platform === "linux") return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
  } catch {
    return false;
  }
}

/** A command that ignores TERM and writes its process id to `file`. */
export function stubborn(file: string): string {
  return `sh -c 'trap "" TERM; echo $$ > ${file}; exec sleep 120'`;
}

export function pidIn(folder: string, file: string): Promise<number> {
  return vi.waitFor(() => {
    const text = readFileSync(join(folder, file), "utf8");
    expect(text).toMatch(/^\d+\n$/);
    return Number(text);
  }, PATIENTLY);
}
