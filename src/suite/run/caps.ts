import { parseOptions } from "../../config/options.js";
import { LIMIT_NAMES, type Limits, limitsSchema } from "../../runs/limits.js";
import type { CommonOptions } from "../../orchestrator/setup/run-options.js";

export type Caps = Partial<Limits>;

/** `options`, with each cap in place of a limit that is higher or missing. What was `given` for this very run stands. */
export function withinCaps(options: CommonOptions, caps: Caps = {}, given: CommonOptions): CommonOptions {
  const checked = parseOptions(limitsSchema, caps);
  const held = LIMIT_NAMES.flatMap((name) => {
    const cap = given[name] === undefined ? checked[name] : undefined;
    return cap === undefined ? [] : [[name, Math.min(cap, options[name] ?? cap)]];
  });
  return { ...options, ...Object.fromEntries(held) };
}
