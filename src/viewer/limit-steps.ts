import { LIMIT_NAMES, type Limits, limitValue, limitWord } from "../runs/limits.js";
import type { LimitStep } from "./protocol.js";

/** Adds a step if `limits` differ from those of the last. */
export function noteLimits(steps: LimitStep[], time: number, limits: Limits): void {
  const before = steps.at(-1)?.limits;
  const changes = LIMIT_NAMES.filter((name) => before && before[name] !== limits[name]).map(
    (name) => `${limitWord(name)} ${limitValue(name, before?.[name])} → ${limitValue(name, limits[name])}`,
  );
  if (!before || changes.length > 0) steps.push({ time, limits, change: changes.join(", ") });
}
