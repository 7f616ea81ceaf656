import type { HookInput } from "./protocol.js";

const LIST_OF_NAMES = /^[\w\s,|-]+$/;
const OTHER_NAME = new Map([
  ["Task", "Agent"],
  ["Agent", "Task"],
]);

/** Throws a SyntaxError for a regular expression that is broken. */
export function compileMatcher(matcher = ""): (name: string) => boolean {
  if (["", "*"].includes(matcher.trim())) return () => true;
  if (LIST_OF_NAMES.test(matcher)) {
    const names = new Set(matcher.split(/[,|]/).map((name) => name.trim()));
    return (name) => names.has(name);
  }
  const pattern = new RegExp(matcher);
  return (name) => pattern.test(name);
}

export function namesOfTool(name: string): string[] {
  return [name, OTHER_NAME.get(name) ?? name];
}

/** The names that a matcher is tried on. Undefined for an event that takes no matcher. */
export function subjectsOf(input: HookInput): string[] | undefined {
  switch (input.hook_event_name) {
    case "PreToolUse":
    case "PostToolUse":
    case "PostToolUseFailure":
      return namesOfTool(input.tool_name);
    case "SubagentStart":
    case "SubagentStop":
      return [input.agent_type];
    case "PreCompact":
      return [input.trigger];
    case "SessionStart":
      return [input.source];
    case "SessionEnd":
      return [input.reason];
    case "UserPromptSubmit":
    case "Stop":
      return undefined;
  }
}
