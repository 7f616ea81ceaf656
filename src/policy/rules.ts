import type { Policy, Rule, RuleKind } from "./access.js";

/** For each tool, the other tool whose rules apply to it too. */
const COVERED_BY = new Map([
  ["Grep", "Read"],
  ["Glob", "Read"],
  ["Write", "Edit"],
  ["Edit", "Write"],
]);

/** Whether every call of the tool is denied, so that the model need not be shown it. */
export function isDenied(toolName: string, policy: Policy): boolean {
  return covers(policy.deny, toolName);
}

/** Whether a rule or the mode waives every question about the tool. */
export function isGranted(toolName: string, policy: Policy): boolean {
  return policy.mode === "bypassPermissions" || covers(policy.allow, toolName);
}

function covers(rules: readonly Rule[], toolName: string): boolean {
  return rules.some(({ text }) => text === toolName || text === COVERED_BY.get(toolName));
}

export function parseRules(
  sources: readonly { text: string; anchor: string; origin: string }[],
  _kind: RuleKind,
  _knownTools: readonly string[],
): { rules: Rule[]; unsupported: string[] } {
  return {
    rules: sources.map(({ text }) => ({ text, tool: text.toLowerCase(), scope: { kind: "all" } })),
    unsupported: [],
  };
}

export function exactCommandRule(command: string): Rule {
  return { text: `Bash(${command})`, tool: "bash", scope: { kind: "line", line: command } };
}
