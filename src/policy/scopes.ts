import type { Call, Policy, Refusal, Rule } from "./access.js";
import { allowsPath } from "./path-rules.js";
import { findPlainRule, rulesFor } from "./rules.js";
import { isScratch } from "./scratch.js";
import { allowsLine, allowsPart } from "./shell/command-rules.js";
import type { ShellEffects } from "./shell/effects.js";
import { refuse } from "./verdict.js";

const FILTERS = new Set("awk cat cd cut echo grep head jq sed sort tail tr true uniq wc".split(" "));

/** Refuses a call that an agent's type, or an ancestor's, does not list, as `tools: Bash(git log *)` does not list `ls`. */
export function refuseOutOfScope(call: Call, effects: ShellEffects | undefined, policy: Policy): Refusal | undefined {
  for (const scope of policy.scopes ?? []) {
    const rules = rulesFor(scope, call.toolName);
    if (rules.length === 0 || isWithin(rules, call, effects, policy)) continue;
    const texts = [...new Set(rules.map(({ text }) => text))];
    return refuse(`This agent may use ${call.toolName} only as ${texts.join(" or ")}.`, null);
  }
  return undefined;
}

function isWithin(rules: readonly Rule[], call: Call, effects: ShellEffects | undefined, policy: Policy): boolean {
  const { access } = call;
  if (findPlainRule(rules, call)) return true;
  if (access.kind === "read" || access.kind === "write")
    return isScratch(access.path, policy) || allowsPath(rules, access.path, policy);
  if (!effects) return false;
  if (allowsLine(rules, effects.line)) return true;
  // Such as `cd`, or `head` at the end of a pipe.
  const touchesNothing = ({ reads, writes, doubts }: ShellEffects["frame"], moves = false): boolean =>
    doubts.length === 0 && (moves || reads.length === 0) && writes.every((path) => isScratch(path, policy));
  return (
    touchesNothing(effects.frame) &&
    effects.parts.every((part) => {
      const { name } = part.invocation;
      return allowsPart(rules, part) || (FILTERS.has(name) && touchesNothing(part, name === "cd"));
    })
  );
}
