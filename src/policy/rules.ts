import type { Policy } from "./access.js";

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

function covers(rules: readonly string[], toolName: string): boolean {
  return rules.includes(toolName) || rules.includes(COVERED_BY.get(toolName) ?? toolName);
}
