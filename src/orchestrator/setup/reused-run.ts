import { basename } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import { findRun, type StoreOptions } from "../../runs/stored-runs.js";
import type { Warn } from "../../transcript/jsonl.js";

export function refuseReuseInSuite({ reuse }: { reuse?: string | undefined }): void {
  if (reuse !== undefined)
    throw new UsageError(
      "A suite takes no --reuse, since each attempt must be a new sample. To go on with one that was cut short, use `brood resume`.",
    );
}

/** The id of the run that `--reuse` names. It is settled before the new run exists, which would be `last` itself. */
export function reusedRunId(reference: string | undefined, store: StoreOptions, warn: Warn): string | undefined {
  try {
    return reference && basename(findRun(reference, store));
  } catch (error) {
    warn(`--reuse: ${messageOf(error)} Every child runs.`);
    return undefined;
  }
}
