import type { AgentSetup } from "../loop/agent.js";
import type { Outcome } from "../transcript/outcome.js";
import { type AgentJob, AgentThread, ThreadLost } from "./agent-thread.js";

/** Agents mostly wait, and a thread costs tens of megabytes, so another starts only when each has this many. */
const AGENTS_BEFORE_ANOTHER_THREAD = { byDefault: 256, ifAskedFor: 8 };
/** The agents of a lost thread are spread over this many, and again at each loss, until the culprit is alone. */
const SPLIT = 4;

// Every run in the process shares the threads.
const shared = new Set<AgentThread>();
const quarantine = new Map<string, AgentThread>();

/** An agent's record of lost threads, which decides where it runs next. */
export interface CrashHistory {
  group: string | undefined;
  /** Threads lost with no other agent on them. */
  lostAlone: number;
}

export interface Threads {
  most: number;
  /** The user gave that number. */
  isAskedFor: boolean;
}

function startThread(group?: string): AgentThread {
  const thread: AgentThread = new AgentThread(() => (group ? quarantine.delete(group) : shared.delete(thread)));
  if (group) quarantine.set(group, thread);
  else shared.add(thread);
  return thread;
}

/** Starts the first thread ahead of need. If that fails, the first agent meets the fault again, and reports it. */
export function expectAgents(): void {
  Promise.resolve()
    .then(() => shared.size > 0 || startThread())
    .catch(() => undefined);
}

export async function runOnThread(job: AgentJob, threads: Threads, crashes: CrashHistory): Promise<Outcome> {
  const { group } = crashes;
  const thread = (group ? quarantine.get(group) : leastBusy(threads)) ?? startThread(group);
  try {
    return await thread.run(job);
  } catch (error) {
    if (error instanceof ThreadLost) {
      crashes.group = `${thread.id}/${error.place % SPLIT}`;
      if (error.casualties === 1) crashes.lostAlone++;
    }
    throw error;
  }
}

/** Nothing when another thread should start. */
function leastBusy({ most, isAskedFor }: Threads): AgentThread | undefined {
  const [least] = [...shared].slice(0, most).sort((a, b) => a.load - b.load);
  const full = AGENTS_BEFORE_ANOTHER_THREAD[isAskedFor ? "ifAskedFor" : "byDefault"];
  return least && (least.load < full || shared.size >= most) ? least : undefined;
}

/** Frees what threads hold for a run that has ended. */
export function forgetSetup(setup: AgentSetup): void {
  for (const thread of [...shared, ...quarantine.values()]) thread.forget(setup);
}
