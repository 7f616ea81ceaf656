import { firstNames } from "../base/text.js";
import type { Policy, Rule } from "./access.js";
import { isDenied, isGranted, rulesFor } from "./rules.js";

const MAX_RULES_NAMED = 6;

/** What a policy denies, a few words each, for the start of a run and for the system prompt. */
export function describeDenials(policy: Policy): string[] {
  const { mode, allow, ask, deny, readOnly, sandbox, scopes = [] } = policy;
  const frozen = readOnly || mode === "plan";
  const acceptsEdits = mode === "acceptEdits" && !frozen;
  const unlessAllowed = (tool: string, what: string, exceptions: string[] = []): string | false => {
    if (isDenied(tool, policy) || isGranted(tool, policy)) return false;
    const allowed = [...exceptions, ...textsOf(rulesFor(allow, tool))];
    return allowed.length > 0 ? `${what}, but for ${listOf(allowed)}` : what;
  };
  const hasShell = !isDenied("Bash", policy);
  const isOpen = hasShell && isGranted("Bash", policy);
  const isConfined = hasShell && sandbox && !policy.sandboxAsks;
  // What commands may do unasked is not denied, but only kept from the other tools.
  const byTools = (tools: string): string => (isOpen || isConfined ? ` by ${tools} (shell commands may)` : "");

  const edits = acceptsEdits
    ? `edits outside the working folder or in .git, .brood and .claude${isOpen ? byTools("Write and Edit") : ""}`
    : `edits${frozen ? "" : byTools("Write and Edit")}`;
  const shell = "shell commands that are not plainly read-only";
  const editsByShell = acceptsEdits || isGranted("Edit", policy) || rulesFor(allow, "Edit").length > 0;
  const exceptions = [
    ...(policy.checks?.length ? ["the check"] : []),
    ...(editsByShell ? ["plain edits such as sed -i, mv and rm"] : []),
  ];
  const openShell = isConfined
    ? unlessAllowed("Bash", "shell commands that are seen to destroy what undo could not restore")
    : unlessAllowed("Bash", shell, exceptions);
  const outside = `reading outside the working folder${byTools("Read and Grep")}`;
  const reading =
    isConfined && !isOpen
      ? ["reading files of secrets", outside]
      : [`reading outside the working folder, or files of secrets${isOpen ? `,${byTools("Read and Grep")}` : ""}`];
  const wholly = deny.filter(({ scope }) => scope.kind === "all");
  const partly = [...deny.filter(({ scope }) => scope.kind !== "all"), ...ask];

  const denials = [
    frozen ? edits : unlessAllowed("Edit", edits),
    hasShell && (frozen ? shell : openShell),
    hasShell && sandbox && !frozen && "the network and writes outside the working folder, for shell commands",
    ...reading.map((what) => unlessAllowed("Read", what)),
    unlessAllowed("WebFetch", `fetching web pages${isOpen && !sandbox && !frozen ? byTools("WebFetch") : ""}`),
    unlessAllowed("WebSearch", "web searches"),
    wholly.length > 0 && `every call of ${listOf(textsOf(wholly))}`,
    partly.length > 0 && `calls that match ${listOf(textsOf(partly))}`,
    ...scopes.map((rules) => `every call of these tools that does not match ${listOf(textsOf(rules))}`),
  ];
  return denials.filter((denial) => denial !== false);
}

function textsOf(rules: readonly Rule[]): string[] {
  return [...new Set(rules.map(({ text }) => text))];
}

function listOf(texts: readonly string[]): string {
  return firstNames(texts, MAX_RULES_NAMED);
}
