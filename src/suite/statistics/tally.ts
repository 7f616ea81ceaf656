import { totalUsd } from "../../transcript/usage.js";
import type { AttemptResult } from "../suite.js";
import { jStat } from "./jstat.js";

/** The scored attempts at one case. */
export interface Tally {
  passed: number;
  scored: number;
}

type Outcome = Pick<AttemptResult, "outcome">;

export function isScored({ outcome }: Outcome): boolean {
  return outcome === "passed" || outcome === "failed";
}

/** Whether it has yet to pass or fail, which a resume would see to. */
export function isOpen({ outcome }: Outcome): boolean {
  return outcome === "pending" || outcome === "errored" || outcome === "steered";
}

export function tally(attempts: readonly Outcome[]): Tally {
  return {
    passed: attempts.filter(({ outcome }) => outcome === "passed").length,
    scored: attempts.filter(isScored).length,
  };
}

export function rateOf({ passed, scored }: Tally): number {
  return passed / scored;
}

/** In order of first appearance. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

export function totalCost(attempts: readonly Pick<AttemptResult, "cost_usd">[]): number | null {
  return totalUsd(attempts.map(({ cost_usd }) => cost_usd));
}

/** Null for no values, or if one is unknown. */
export function meanOf(values: readonly (number | null)[]): number | null {
  return values.length > 0 && values.every((value) => value !== null) ? jStat().mean(values) : null;
}
