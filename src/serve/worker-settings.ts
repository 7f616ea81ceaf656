import type { OptionName } from "../config/options.js";

/** The options that a worker takes. They are its ceiling: a job gets the stricter of these and its own. */
export const WORKER_SETTINGS = [
  "queue",
  "queueLease",
  "setup",
  "concurrency",
  "threads",
  "maxShells",
  "permissionMode",
  "allow",
  "deny",
  "sandbox",
  "addDir",
  "maxBudgetUsd",
  "maxBudgetTokens",
  "maxRpm",
  "maxTpm",
  "maxTurns",
  "maxOutputTokens",
  "contextWindow",
  "trust",
  "ignoreProject",
] as const satisfies OptionName[];

/** Within the 30 seconds that Kubernetes leaves between SIGTERM and SIGKILL. */
export const DRAIN_SECONDS = 20;
