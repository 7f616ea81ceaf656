import type { EnteredCopy, IsolationOptions, LandOptions, LandResult, LeaveResult } from "./options.js";

export type { EnteredCopy, IsolationOptions, LandOptions, LandResult, LeaveResult };

const unbuilt = (..._given: unknown[]): Promise<never> => Promise.reject(new Error("Isolation is not built yet."));

export function checkRepository(cwd: string, newBranch?: string): Promise<void> {
  return unbuilt(cwd, newBranch);
}

export function checkBaseline(
  options: IsolationOptions,
  command: string,
  signal: AbortSignal,
): Promise<{ ok: boolean; output: string }> {
  return unbuilt(options, command, signal);
}

export class Isolation {
  constructor(readonly options: IsolationOptions) {}
  enter(agent: string, parent: string | undefined): Promise<EnteredCopy> {
    return unbuilt(agent, parent);
  }
  land(agent: string, options: LandOptions): Promise<LandResult> {
    return unbuilt(agent, options);
  }
  leave(agent: string): Promise<LeaveResult> {
    return unbuilt(agent);
  }
  /** The agent's next `enter` starts afresh, without the work that was kept for it. */
  forget(agent: string): Promise<void> {
    return unbuilt(agent);
  }
  /** `checkBaseline` for a run that is under way. */
  checkBaseline(command: string, signal: AbortSignal): Promise<{ ok: boolean; output: string }> {
    return unbuilt(command, signal);
  }
  close(): Promise<void> {
    return Promise.resolve();
  }
}
