import { attempt } from "../base/errors.js";
import { awakeNow } from "../base/time-limit.js";
import { type Listed, nextLook } from "./listing.js";

const GRACE_MS = 1000;
/** A process that is stuck in the kernel, or belongs to another user, cannot be killed. */
const GIVE_UP_MS = 10_000;

/** Sends a signal to a process, or to a group if `id` is negative. False if there was nothing to send it to. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  return attempt(() => process.kill(id, signal)) ?? false;
}

/**
 * Ends the process groups and, on Linux, every process with `marker` in its environment: TERM, a short grace, then KILL.
 * `groups` is asked afresh each round, since the id of a group that has emptied may be given to a stranger.
 */
export async function endProcesses(groups: () => readonly number[], marker: string): Promise<void> {
  let startedAt: number | undefined;
  const warned = new Set<number>();
  // A process that is forking or replacing its program can slip past one look.
  for (let emptyLooks = 0; ; ) {
    const processes = await nextLook();
    const survivors = findSurvivors(processes, groups(), marker);
    // From the first look, so that a busy thread does not use up the grace before anything was warned.
    const now = awakeNow();
    startedAt ??= now;
    const elapsed = now - startedAt;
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
function findSurvivors(processes: Listed[] | undefined, groups: readonly number[], marker: string): number[] {
  if (!processes) return groups.map((group) => -group).filter((id) => sendSignal(id, 0));
  const survivors = new Set<number>();
  for (const { pid, group, environment } of processes) {
    if (groups.includes(group)) survivors.add(-group);
    else if (environment.includes(marker)) survivors.add(pid);
  }
  return [...survivors];
}
