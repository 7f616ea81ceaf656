import { formatTokens, formatUsd } from "../../base/text.js";
import type { Limits } from "../../index.js";
import { limitWord, limitValue } from "../../runs/limits.js";
import type { RunStart } from "./board.js";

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
