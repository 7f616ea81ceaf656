import { firstNames } from "../../base/text.js";
import type { Policy } from "../access.js";
import { isGranted, rulesFor } from "../rules.js";

const MAX_RULES_NAMED = 6;

/** What an agent may use in place of a command that was denied. */
export function allowedInstead(policy: Policy): string {
  const checks = [...new Set(policy.checks)].filter((check) => !check.includes("{item}"));
  const rules = [...new Set(rulesFor(policy.allow, "Bash").map(({ text }) => text))];
  const edits = policy.mode === "acceptEdits" || isGranted("Edit", policy);
  const ways = [
    "to look at files, Read, Grep, Glob and plain commands such as grep, find, awk and git log",
    edits && "to change files in your folder, Edit, Write, sed -i, mv, rm and git mv",
    checks.length > 0 &&
      `to run code, only ${checks.map((check) => `\`${check}\``).join(" and ")}, also for single tests and piped to tail or grep`,
    rules.length > 0 && `what matches ${firstNames(rules, MAX_RULES_NAMED)}`,
  ];
  return `You may use: ${ways.filter(Boolean).join("; ")}.`;
}
