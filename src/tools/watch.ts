import type { Policy } from "../policy/access.js";
import { isInside } from "../policy/paths.js";
import { isScratch } from "../policy/scratch.js";
import type { LockHost, WatchRequest } from "./tool.js";

/**
 * Has the run save what a call is about to change, so that it can be undone. Undefined if nothing needs that: a copy is
 * read as a whole when its work is handed in, and a scratch folder is the agent's own.
 */
export async function watch(host: LockHost, policy: Policy, request: WatchRequest): Promise<number | undefined> {
  const { copy } = policy;
  const targets = request.targets.filter((path) => !isScratch(path, policy) && !(copy && isInside(copy.root, path)));
  const anywhere = request.anywhere === true && !copy;
  return targets.length > 0 || anywhere || request.saved?.length
    ? host.watch({ ...request, targets, anywhere })
    : undefined;
}
