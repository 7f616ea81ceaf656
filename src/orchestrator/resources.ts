import { Lock } from "../base/lock.js";
import type { Resource } from "../tools/tool.js";

// Runs in one process may work on the same files.
const files = new Map<Resource, Lock>();

/** Takes a turn at a file or at the run's `shells`, for an agent of any thread. Otherwise as `Lock.acquire`. */
export function acquireResource(resource: Resource, shells: Lock, grant: () => void): () => void {
  if (resource === "shell") return shells.acquire(grant);
  const lock = files.get(resource) ?? new Lock();
  files.set(resource, lock);
  const release = lock.acquire(grant);
  return () => {
    release();
    if (lock.isIdle) files.delete(resource);
  };
}
