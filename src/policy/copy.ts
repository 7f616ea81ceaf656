import { basename, dirname, join, relative, resolve } from "node:path";
import type { Policy, Refusal } from "./access.js";
import { isInside, realPath } from "./paths.js";
import { isRealScratch } from "./scratch.js";
import { refuse } from "./verdict.js";

/** The place in the user's repository that a path in the agent's copy stands for. Other paths stay as they are. */
export function inMainCheckout(path: string, { copy }: Pick<Policy, "copy">): string {
  return copy && isInside(copy.root, path) ? copy.mainRoot + path.slice(copy.root.length) : path;
}

/** The numbered folder that holds a copy. Below it, the copy's path is the end of the checkout's. */
function slotOf(root: string, mainRoot: string): string {
  return root !== "/" && basename(root) === basename(mainRoot) ? slotOf(dirname(root), dirname(mainRoot)) : root;
}

/** Refuses a path in the user's repository or in another agent's copy, and points to the agent's own. */
export function refuseOutsideCopy(path: string, use: "read" | "write", policy: Policy): Refusal | undefined {
  if (!policy.copy) return undefined;
  const { root, mainRoot } = policy.copy;
  const real = realPath(path);
  if (isInside(root, real) || isRealScratch(real, policy)) return undefined;
  // For a link out of the copy, the advice would be to read the very same path.
  if (use === "read" && (isInside(root, resolve(path)) || policy.savedDirs.some((saved) => isInside(saved, real)))) {
    return undefined;
  }
  // The user is shown a worker's folder as the one that it mirrors, and would read the same path twice.
  const own = (inner: string): string =>
    policy.ceiling ? relative(policy.cwd, join(root, inner)) || "." : join(root, inner);
  const pointTo = (place: string, inner: string): Refusal =>
    refuse(`${path} is in ${place}, and you work in a copy of your own: use ${own(inner)} instead.`, null);

  const slot = slotOf(root, mainRoot);
  const copies = dirname(slot);
  if (isInside(mainRoot, real) && !(isInside(mainRoot, copies) && isInside(copies, real))) {
    return pointTo("the user's checkout", relative(mainRoot, real));
  }
  if (use === "read" || !isInside(copies, real)) return undefined;
  const inner = relative(root, join(slot, relative(copies, real).replace(/^[^/]*\/?/, "")));
  return pointTo("another agent's copy", inner.startsWith("..") ? "" : inner);
}
