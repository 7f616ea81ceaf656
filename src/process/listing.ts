import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const BETWEEN_LOOKS_MS = 20;
/** Far less than the system takes to come round to the same id again. */
const SAME_PROCESS_MS = 500;

export interface Listed {
  pid: number;
  group: number;
  environment: string;
}

let coming: Promise<Listed[] | undefined> | undefined;
let lastLookAt = Number.NEGATIVE_INFINITY;
/** The processes of the last look that are older than this one. They are most, and are of no interest. */
let older = new Set<string>();
const buffer = Buffer.allocUnsafeSlow(16 * 1024);

/**
 * The live processes that are no older than this one, as of some moment after the call. Undefined where there is no /proc.
 * A look may read a file for every process on the machine, so all who wait share one.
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
  const knownOlder = performance.now() - lastLookAt < SAME_PROCESS_MS ? older : undefined;
  older = new Set();
  return readdirSync("/proc").flatMap((pid) => {
    const isKnown = knownOlder?.has(pid);
    const status = !isKnown && /^\d+$/.test(pid) ? readStatus(pid) : undefined;
    if (isKnown || (status && status.startTime < self.startTime)) older.add(pid);
    // A zombie is dead, but stays listed for good in a container whose first process reaps nothing.
    if (!status || status.zombie || older.has(pid)) return [];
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

/** These files state no size, for which `readFileSync` would take a new 64 KiB each time. */
function readProcFile(pid: string, name: string): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(`/proc/${pid}/${name}`, "r");
    let text = "";
    for (let size; (size = readSync(descriptor, buffer)) > 0; ) text += buffer.toString("latin1", 0, size);
    return text;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
