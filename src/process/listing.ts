import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const BETWEEN_LOOKS_MS = 20;

export interface Listed {
  pid: number;
  group: number;
  environment: string;
}

let coming: Promise<Listed[] | undefined> | undefined;
let lastLookAt = Number.NEGATIVE_INFINITY;

/**
 * The live processes that are no older than this one, as of some moment after the call. Undefined where there is no /proc.
 * A look reads a file for every process on the machine, so all who wait share one.
 */
export function nextLook(): Promise<Listed[] | undefined> {
  coming ??= sleep(Math.max(0, lastLookAt + BETWEEN_LOOKS_MS - performance.now())).then(() => {
    coming = undefined;
    const processes = listProcesses();
    lastLookAt = performance.now();
    return processes;
  });
  return coming;
}

function listProcesses(): Listed[] | undefined {
  const self = readStatus("self");
  if (!self) return undefined;
  return readdirSync("/proc").flatMap((pid) => {
    const status = /^\d+$/.test(pid) ? readStatus(pid) : undefined;
    // A zombie is dead, but stays listed for good in a container whose first process reaps nothing.
    if (!status || status.zombie || status.startTime < self.startTime) return [];
    return { pid: Number(pid), group: status.group, environment: readProcFile(pid, "environ") ?? "" };
  });
}

function readStatus(pid: string): { zombie: boolean; group: number; startTime: number } | undefined {
  const stat = readProcFile(pid, "stat");
  if (!stat) return undefined;
  // The fields follow the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { zombie: fields[0] === "Z", group: Number(fields[2]), startTime: Number(fields[19]) };
}

function readProcFile(pid: string, name: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return undefined;
  }
}
