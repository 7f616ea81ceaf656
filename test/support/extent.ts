import { TestRunner } from "vitest";
import { IS_FULL, LEFT_OUT } from "./left-out.js";

/** Leaves the running test to the full form, as it is slow, or a further case of what the quick form also tests. */
export function fullOnly(condition = true): void {
  if (condition && !IS_FULL) TestRunner.getCurrentTest()?.context.skip(LEFT_OUT);
}

/** How many kills, seeds or runs a test makes. */
export function rounds({ quick, full }: { quick: number; full: number }): number {
  return IS_FULL ? full : quick;
}
