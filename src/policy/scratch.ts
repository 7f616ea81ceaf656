import type { Policy } from "./access.js";
import { isInside, realPath } from "./paths.js";

/** Whether the path leads into the agent's scratch folder. */
export function isScratch(path: string, policy: Policy): boolean {
  return policy.scratchDir !== undefined && isRealScratch(realPath(path), policy);
}

/** The same, for a path whose links have been followed. */
export function isRealScratch(real: string, { scratchDir }: Policy): boolean {
  return scratchDir !== undefined && isInside(scratchDir, real);
}

/** On a worker, a call must pass the worker's own rules too. */
export function withScratch(policy: Policy, scratchDir: string): Policy {
  const { ceiling } = policy;
  return { ...policy, scratchDir, ceiling: ceiling && { ...ceiling, policy: { ...ceiling.policy, scratchDir } } };
}
