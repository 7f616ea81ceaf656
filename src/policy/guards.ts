import { join } from "node:path";
import type { Call, Guard, Policy, Rule } from "./access.js";
import { findPathGuard, matchesPath } from "./path-rules.js";
import { realPath } from "./paths.js";
import { findPlainRule, rulesFor } from "./rules.js";
import { findCommandGuard } from "./shell/command-rules.js";
import type { ShellEffects } from "./shell/effects.js";
import { filesNamedBy } from "./shell/named-files.js";
import { findInTree, INSTALLED, TOO_LARGE } from "./shell/tree.js";
import type { Read } from "./shell/usage.js";

/** `effects` are those of a shell call. */
export function findGuard(
  rules: readonly Rule[],
  call: Call,
  policy: Policy,
  effects: ShellEffects | undefined,
): Guard | undefined {
  const { toolName, access } = call;
  const plain = findPlainRule(rules, call);
  if (plain) return { rule: plain, subject: plain.scope.kind === "all" ? toolName : `This call of ${toolName}` };
  if (effects) return findCommandGuard(rulesFor(rules, toolName), effects) ?? findFileGuard(rules, effects, policy);
  if (access.kind !== "read" && access.kind !== "write") return undefined;
  const rule = findPathGuard(fileRules(rules, access.kind, policy), access.path, policy);
  return rule && { rule, subject: access.path };
}

/** A file that may not be read may not be written either. */
function fileRules(rules: readonly Rule[], use: "read" | "write", policy: Policy): Rule[] {
  const reading = rulesFor(rules, "Read");
  const unreadable = rules === policy.deny ? reading.filter(({ scope }) => scope.kind === "path") : [];
  const applying = use === "read" ? reading : [...rulesFor(rules, "Edit"), ...unreadable];
  return applying.filter(({ scope }) => scope.kind === "path" || scope.kind === "all");
}

function findFileGuard(rules: readonly Rule[], effects: ShellEffects, policy: Policy): Guard | undefined {
  const reading = fileRules(rules, "read", policy);
  const writing = fileRules(rules, "write", policy);
  const first = reading[0] ?? writing[0];
  if (!first) return undefined;
  if (effects.scan.blindSpot) return { rule: first, subject: "This command", doubt: effects.scan.blindSpot };

  const { reads, writes } = filesNamedBy(effects, policy.cwd);
  for (const read of reads) {
    const guard = findGuardUnder(reading, read, policy);
    if (guard) return guard;
  }
  for (const path of writes) {
    const guard = findGuardUnder(writing, { path, reach: "tree", skipped: INSTALLED }, policy);
    if (guard) return guard;
  }
  return undefined;
}

function findGuardUnder(rules: readonly Rule[], read: Read, policy: Policy): Guard | undefined {
  const [first] = rules;
  if (!first) return undefined;
  const guardOf = (path: string, mayBeLink: boolean): Guard | undefined => {
    const rule = mayBeLink ? findPathGuard(rules, path, policy) : rules.find((each) => matchesPath(each, path, policy));
    return rule && { rule, subject: path };
  };
  const found = guardOf(read.path, true) ?? findInTree(read, guardOf);
  if (found !== TOO_LARGE) return found;
  return { rule: first, subject: read.path, doubt: "it holds too many files to check" };
}

/** Tells which files under `folder`, given by their paths within it, the rules keep from a search. */
export function hiddenUnder(folder: string, rules: readonly Rule[], policy: Policy): (inner: string) => boolean {
  // A rule that matches the folder itself has been judged with the call.
  const guards = fileRules(rules, "read", policy).filter((rule) => !findPathGuard([rule], folder, policy));
  if (guards.length === 0) return () => false;
  const bases = [...new Set([folder, realPath(folder)])];
  return (inner) => bases.some((base) => guards.some((rule) => matchesPath(rule, join(base, inner), policy)));
}
