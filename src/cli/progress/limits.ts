import { formatUsd } from "../../base/text.js";
import { flagOf, UNPRICED_BUDGET_TOKENS } from "../../config/options.js";
import type { Limits } from "../../index.js";
import { formatTokens } from "../terminal/format.js";
import type { RunStart } from "./board.js";

/** As its flag, without the dashes before it. */
export function limitWord(name: string): string {
  return flagOf(name).slice(2);
}

/** What holds when a limit is not set. */
export function noLimit(name: string): string {
  return name === "maxBudgetTokens" ? `none; ${UNPRICED_BUDGET_TOKENS} for models with no known price` : "none";
}

export function limitValue(name: string, value: number | undefined): string {
  if (value === undefined) return noLimit(name);
  return name.endsWith("Usd") ? formatUsd(value) : String(value);
}

/** The caps that a run starts with, a few words each. */
export function capTexts({ maxBudgetUsd, maxBudgetTokens, maxBudgetTokensFor: models }: RunStart): string[] {
  const tokens = maxBudgetTokens !== null && `${formatTokens(maxBudgetTokens)} tokens`;
  const caps = [
    maxBudgetUsd !== null && formatUsd(maxBudgetUsd),
    models ? `${tokens} for ${models.join(" and ")}` : tokens,
  ];
  return caps.filter((cap) => cap !== false);
}

/** Those that are set, on one line. A run with no price keeps to no limit in dollars. */
export function limitsText(limits: Limits, hasPrice: boolean): string {
  return Object.entries(limits)
    .filter(([name]) => hasPrice || !name.endsWith("Usd"))
    .map(([name, value]) => `${limitWord(name)} ${limitValue(name, value)}`)
    .join(", ");
}
