import { firstNames } from "../base/text.js";
import type { Policy, Rule } from "./access.js";
import { isDenied, isGranted, rulesFor } from "./rules.js";

const MAX_RULES_NAMED = 6;

/** What a policy denies, a few words each, for the start of a run and for the system prompt. */
export function describeDenials(policy: Policy): string[] {
  const { mode, allow, ask, deny, readOnly, sandbox } = policy;
  const frozen = readOnly || mode === "plan";
  const acceptsEdits = mode === "acceptEdits" && !frozen;
  const unlessAllowed = (tool: string, what: string, exceptions: string[] = []): string | false => {
    if (isDenied(tool, policy) || isGranted(tool, policy)) return false;
    const allowed = [...exceptions, ...textsOf(rulesFor(allow, tool))];
    return allowed.length > 0 ? `${what}, but for ${listOf(allowed)}` : what;
  };
  const edits = acceptsEdits ? "edits outside the working folder or in .git, .brood and .claude" : "edits";
  const shell = "shell commands that are not plainly read-only";
  const openShell = sandbox
    ? "the network and writes outside the working folder, for shell commands"
    : unlessAllowed("Bash", shell, [
        ...(acceptsEdits ? ["plain edits such as sed -i, mv and rm"] : []),
        ...(policy.checks?.length ? ["the check"] : []),
      ]);
  const wholly = deny.filter(({ scope }) => scope.kind === "all");
  const partly = [...deny.filter(({ scope }) => scope.kind !== "all"), ...ask];

  const denials = [
    frozen ? edits : unlessAllowed("Edit", edits),
    !isDenied("Bash", policy) && (frozen ? shell : openShell),
    unlessAllowed("Read", "reading outside the working folder, or files of secrets"),
    unlessAllowed("WebFetch", "fetching web pages"),
    unlessAllowed("WebSearch", "web searches"),
    wholly.length > 0 && `every call of ${listOf(textsOf(wholly))}`,
    partly.length > 0 && `calls that match ${listOf(textsOf(partly))}`,
  ];
  return denials.filter((denial) => denial !== false);
}

function textsOf(rules: readonly Rule[]): string[] {
  return [...new Set(rules.map(({ text }) => text))];
}

function listOf(texts: readonly string[]): string {
  return firstNames(texts, MAX_RULES_NAMED);
}
