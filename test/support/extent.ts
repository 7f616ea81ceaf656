import { TestRunner } from "vitest";
import { IS_FULL, LEFT_OUT } from "./left-out.js";

/** Leaves the running test to the full form, if it is a further case of something that the quick form also tests. */
export function fullOnly(isFurtherCase = true): void {
  if (isFurtherCase && !IS_FULL) TestRunner.getCurrentTest()?.context.skip(LEFT_OUT);
}

/** How many kills, seeds or runs a test makes. */
export function rounds({ quick, full }: { quick: number; full: number }): number {
  return IS_FULL ? full : quick;
}
