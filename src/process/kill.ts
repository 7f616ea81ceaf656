import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const GRACE_MS = 1000;
/** A process that is stuck in the kernel, or belongs to another user, cannot be killed. */
const GIVE_UP_MS = 10_000;
const POLL_MS = 20;

/** Sends a signal to a process, or to a group if `id` is negative. False if there was nothing to send it to. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

/**
 * Ends the process groups and, on Linux, every process with `marker` in its environment: TERM, a short grace, then KILL.
 * `groups` is asked afresh each round, since the id of a group that has emptied may be given to a stranger.
 */
export async function endProcesses(groups: () => readonly number[], marker: string): Promise<void> {
  const startedAt = performance.now();
  const warned = new Set<number>();
  // A process that is forking or replacing its program can slip past one look.
  for (let emptyLooks = 0; ; await sleep(POLL_MS)) {
    const survivors = findSurvivors(groups(), marker);
    const elapsed = performance.now() - startedAt;
    emptyLooks = survivors.length === 0 ? emptyLooks + 1 : 0;
    for (const id of survivors) {
      if (elapsed >= GRACE_MS) sendSignal(id, "SIGKILL");
      else if (!warned.has(id)) sendSignal(id, "SIGTERM");
      warned.add(id);
    }
    if (emptyLooks === 2 || elapsed >= GIVE_UP_MS) return;
  }
}

/** Ids in the form that `sendSignal` takes. */
function findSurvivors(groups: readonly number[], marker: string): number[] {
  const self = readStatus("self");
  if (!self) return groups.map((group) => -group).filter((id) => sendSignal(id, 0));

  const survivors = new Set<number>();
  for (const pid of readdirSync("/proc")) {
    const status = /^\d+$/.test(pid) ? readStatus(pid) : undefined;
    // A zombie is dead, but stays listed for good in a container whose first process reaps nothing.
    if (!status || status.zombie || status.startTime < self.startTime) continue;
    if (groups.includes(status.group)) survivors.add(-status.group);
    else if (readProcFile(pid, "environ")?.includes(marker)) survivors.add(Number(pid));
  }
  return [...survivors];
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
