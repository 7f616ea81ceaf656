import { UsageError } from "../base/errors.js";
import type { Call, Policy, Rule, RuleKind, Scope } from "./access.js";
import { BadRule, FILE_TOOLS, hostOf, scopesOf, splitRules } from "./rule-syntax.js";
import { matchesWildcard } from "./wildcard.js";

/** For each tool, the other tool whose rules apply to it too. */
const COVERED_BY = new Map([
  ["grep", "read"],
  ["glob", "read"],
  ["write", "edit"],
  ["edit", "write"],
]);

/** A rule for one of these is no typing mistake, even where brood has no such tool. */
const CLAUDE_CODE_TOOLS = new Set(
  `AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree ExitPlanMode
  ExitWorktree Glob Grep KillBash KillShell ListMcpResourcesTool LS LSP MCPSearch Monitor MultiEdit NotebookEdit
  NotebookRead PowerShell PushNotification Read ReadMcpResourceTool RemoteTrigger ScheduleWakeup SendMessage Skill
  SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite
  ToolSearch WebFetch WebSearch Write`
    .toLowerCase()
    .split(/\s+/),
);

/** The rule makes sense, but changes nothing here. */
class IdleRule extends BadRule {}

interface RuleText {
  /** One rule or several. */
  text: string;
  /** The folder that `/path` starts from. */
  anchor: string;
  /** The flag, or the file and line, that it came from. */
  origin: string;
}

/** Throws `UsageError` for a deny or ask rule that cannot be understood, since skipping it would drop a guard. */
export function parseRules(
  sources: readonly RuleText[],
  kind: RuleKind,
  knownTools: readonly string[],
): { rules: Rule[]; unsupported: string[] } {
  const rules: Rule[] = [];
  const unsupported: string[] = [];
  for (const { text: list, anchor, origin } of sources) {
    for (const text of splitRules(list)) {
      try {
        rules.push(...parseRule(text, kind, anchor, knownTools));
      } catch (error) {
        if (!(error instanceof BadRule)) throw error;
        const isIdle = error instanceof IdleRule;
        const problem = isIdle ? "has no effect" : "cannot be understood";
        const sentence = `${origin}: the ${kind} rule ${text} ${problem}, as ${error.message}.`;
        if (kind !== "allow" && !isIdle) throw new UsageError(sentence);
        unsupported.push(sentence);
      }
    }
  }
  return { rules, unsupported };
}

function parseRule(text: string, kind: RuleKind, anchor: string, knownTools: readonly string[]): Rule[] {
  const [, name, brackets] = /^([\w*.:-]+)(?:\((.*)\))?$/s.exec(text) ?? [];
  if (name === undefined) throw new BadRule("it should look like Tool or Tool(pattern)");
  const tool = toolPattern(name, kind, knownTools);
  const specifier = brackets?.trim() ?? "*";
  if (FILE_TOOLS.has(tool) && specifier.startsWith("!"))
    throw new IdleRule("one rule cannot make an exception to another");
  return scopesOf(tool, specifier, kind, anchor).map((scope) => ({
    text,
    tool: scope.kind === "path" ? (FILE_TOOLS.get(tool) ?? tool) : tool,
    scope,
  }));
}

function toolPattern(name: string, kind: RuleKind, knownTools: readonly string[]): string {
  const lowered = name.toLowerCase();
  if (knownTools.some((known) => known.toLowerCase() === lowered)) return lowered;
  if (lowered === "agent") return "task";
  const isGlob = lowered.includes("*");
  if (isGlob && kind === "allow" && !/^mcp__[^*]+__\*$/.test(lowered)) {
    throw new BadRule("only deny and ask rules can have * in a tool's name");
  }
  if (/^mcp__./.test(lowered)) {
    // A server's own name may hold characters that a tool's may not.
    const valid = lowered.replace(/[.:]/g, "_");
    return isGlob || valid.includes("__", "mcp__".length) ? valid : `${valid}__*`;
  }
  if (isGlob) return lowered;
  if (CLAUDE_CODE_TOOLS.has(lowered)) throw new IdleRule(`brood has no ${name} tool`);
  throw new BadRule(`no tool is named ${name} (there are ${knownTools.join(", ")})`);
}

export function rulesFor(rules: readonly Rule[], toolName: string): readonly Rule[] {
  if (rules.length === 0) return rules;
  const name = toolName.toLowerCase();
  const covering = COVERED_BY.get(name);
  return rules.filter(
    ({ tool, scope }) => matchesWildcard(name, tool) || (tool === covering && scope.kind !== "input"),
  );
}

/** Whether every call of the tool is denied, so that the model need not be shown it. */
export function isDenied(toolName: string, policy: Policy): boolean {
  return coversAll(policy.deny, toolName);
}

/** Whether no child of this type may be started, so that the model need not be told of it. */
export function isTypeDenied(type: string, policy: Policy): boolean {
  const call = { toolName: "Task", access: { kind: "agent", type }, input: { subagent_type: type } } as const;
  return findPlainRule(policy.deny, call) !== undefined;
}

/** Whether a rule or the mode waives every ordinary question about the tool. */
export function isGranted(toolName: string, policy: Policy): boolean {
  return policy.mode === "bypassPermissions" || coversAll(policy.allow, toolName);
}

function coversAll(rules: readonly Rule[], toolName: string): boolean {
  return rulesFor(rules, toolName).some(({ scope }) => scope.kind === "all");
}

/** The first rule that matches by the tool's name, an input, a host or an agent's type. Paths and commands take more. */
export function findPlainRule(rules: readonly Rule[], call: Call): Rule | undefined {
  return rulesFor(rules, call.toolName).find(({ scope }) => matchesPlainly(scope, call));
}

function matchesPlainly(scope: Scope, { access, input }: Call): boolean {
  switch (scope.kind) {
    case "all":
      return true;
    case "agent":
      return access.kind === "agent" && matchesWildcard(access.type.toLowerCase(), scope.type);
    case "domain": {
      const url = access.kind === "fetch" && URL.canParse(access.url) && new URL(access.url);
      if (!url || !matchesWildcard(hostOf(url), scope.host)) return false;
      return scope.port === "" || scope.port === (url.port || (url.protocol === "https:" ? "443" : "80"));
    }
    case "input": {
      const value = (input as Record<string, unknown> | null | undefined)?.[scope.name];
      const isScalar = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
      return isScalar && matchesWildcard(String(value), scope.pattern);
    }
    default:
      return false;
  }
}
