import { UsageError } from "../base/errors.js";
import type { Credentials } from "../model/provider.js";
import { type Steered, stop as stopLive } from "../runs/control.js";
import { findRun, type StoreOptions } from "../runs/stored-runs.js";
import { replayRun } from "../transcript/run-journal.js";

/**
 * Cancels a child of a live run, or with no agent interrupts the run, which can be resumed. The run's batches are
 * cancelled too, even if it is not live. Only that needs a key.
 */
export async function stop(
  run: string,
  agent?: string | number,
  options: StoreOptions & Credentials = {},
): Promise<Steered> {
  const dir = findRun(run, options);
  try {
    return await stopLive(run, agent, options);
  } catch (error) {
    const hasBatches = (): boolean => replayRun(dir, () => undefined).providerBatches.open.size > 0;
    if (!(error instanceof UsageError) || agent !== undefined || !hasBatches()) throw error;
    return (await import("./batches/stop.js")).cancelBatches(dir, options);
  }
}
