import type { RuleKind, Scope } from "./access.js";
import { pathScopes } from "./path-rules.js";

/** The rule has no meaning. The message is a clause that says why. */
export class BadRule extends Error {}

/** Inputs that a rule gives directly, and never as `name:value`. */
const MAIN_INPUTS = new Set(["command", "file_path", "path", "url"]);

/** For tools whose own patterns may hold a colon, the inputs that `name:value` can mean. */
const OTHER_INPUTS = new Map(
  Object.entries({
    bash: "timeout description run_in_background dangerouslyDisableSandbox",
    read: "offset limit column pages",
    edit: "old_string new_string replace_all",
    write: "content",
    glob: "pattern",
    grep: "pattern glob type output_mode multiline head_limit offset context",
    task: "description prompt subagent_type model isolation run_in_background verify",
    skill: "skill args",
    webfetch: "prompt offset",
  }).map(([tool, names]) => [tool, names.split(" ")]),
);

/** The tool whose path rules stand for each tool that uses files. */
export const FILE_TOOLS = new Map([
  ["read", "read"],
  ["grep", "read"],
  ["glob", "read"],
  ["edit", "edit"],
  ["write", "edit"],
]);

/** Cuts at commas and spaces outside brackets. If the brackets do not pair up, the text is taken for one rule. */
export function splitRules(text: string): string[] {
  const rules = [""];
  let depth = 0;
  for (const token of text.match(/\\.|./gs) ?? []) {
    if (token === "(") depth++;
    if (token === ")" && --depth < 0) break;
    if (depth === 0 && /^[\s,]$/.test(token)) rules.push("");
    else rules[rules.length - 1] += token;
  }
  const pieces = rules.filter(Boolean);
  return depth === 0 && !pieces.some((piece) => piece.startsWith("(")) ? pieces : [text.trim()];
}

/** What the text in a rule's brackets means. `tool` is in lower case. */
export function scopesOf(tool: string, specifier: string, kind: RuleKind, anchor: string): Scope[] {
  if (specifier === "") throw new BadRule("its brackets are empty");
  if (specifier === "*") return [{ kind: "all" }];
  const [, name, value = ""] = /^([\w-]+)\s*:\s*(.*)$/s.exec(specifier) ?? [];
  if (name === undefined) return ownScopes(tool, specifier, kind, anchor);

  const inputs = OTHER_INPUTS.get(tool);
  const isCommandPrefix = tool === "bash" && value === "*";
  if (inputs && MAIN_INPUTS.has(name) && !isCommandPrefix) throw new BadRule(`its ${name} goes without "${name}:"`);
  if (inputs && !inputs.includes(name)) return ownScopes(tool, specifier, kind, anchor);
  // `Bash(timeout:*)` can be read both ways.
  const asCommand = isCommandPrefix ? commandScopes(specifier) : [];
  if (kind !== "allow") return [{ kind: "input", name, pattern: value }, ...asCommand];
  if (isCommandPrefix) return asCommand;
  throw new BadRule("only deny and ask rules can match an input by name");
}

function ownScopes(tool: string, specifier: string, kind: RuleKind, anchor: string): Scope[] {
  if (FILE_TOOLS.has(tool)) {
    if (kind === "allow" && FILE_TOOLS.get(tool) !== tool)
      throw new BadRule("paths are allowed by Read and Edit rules");
    return pathScopes(specifier, kind, anchor);
  }
  switch (tool) {
    case "bash":
      return commandScopes(specifier);
    case "webfetch":
      return [domainScope(specifier)];
    case "task":
      return [{ kind: "agent", type: specifier.toLowerCase() }];
    case "skill":
      return [{ kind: "input", name: "skill", pattern: specifier.replace(/^\/|[ :]\*$/g, "") }];
    default:
      throw new BadRule("this tool takes only name:value in brackets");
  }
}

function commandScopes(specifier: string): Scope[] {
  const pieces = [""];
  for (const token of specifier.replace(/:\*$/, " *").match(/\\[\\*()]|./gs) ?? []) {
    if (token === "*") pieces.push("");
    else pieces[pieces.length - 1] += token.slice(-1);
  }
  const stem = pieces.at(-2);
  if (pieces.at(-1) !== "" || !stem?.endsWith(" ")) return [{ kind: "command", pieces }];
  // `ls *` stands for `ls` alone too.
  const bare = [...pieces.slice(0, -2), stem.trimEnd()];
  return [pieces, bare].map((each) => ({ kind: "command", pieces: each }));
}

/** The rule that matches this command and no other. */
export function commandRuleText(command: string): string {
  return `Bash(${command.trim().replace(/[\\*()]/g, "\\$&")})`;
}

function domainScope(specifier: string): Scope {
  const [, name, port = ""] = /^domain:\s*(\[[\da-f:.]+\]|[^\s/:@?#]+)(?::(\d+))?$/i.exec(specifier) ?? [];
  if (!name || !URL.canParse(`http://${name}`)) throw new BadRule("it should look like WebFetch(domain:example.com)");
  return { kind: "domain", host: hostOf(new URL(`http://${name}`)).replaceAll("%2A", "*"), port };
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/\.+$/, "");
}
