export const HOOK_EVENTS = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "UserPromptSubmit",
  "Stop",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "SessionStart",
  "SessionEnd",
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface HookCommonInput {
  session_id: string;
  transcript_path: string;
  cwd: string;
  permission_mode?: string;
  agent_id?: string;
  agent_type?: string;
}

interface ToolFields {
  tool_name: string;
  tool_input: unknown;
  tool_use_id: string;
}

interface StopFields {
  /** A stop hook has already made this agent go on. */
  stop_hook_active: boolean;
  last_assistant_message: string;
}

interface SubagentFields {
  agent_id: string;
  agent_type: string;
}

export type HookEventInput =
  | ({ hook_event_name: "PreToolUse" } & ToolFields)
  | ({ hook_event_name: "PostToolUse"; tool_response: unknown; duration_ms?: number } & ToolFields)
  | ({
      hook_event_name: "PostToolUseFailure";
      error: string;
      is_interrupt?: boolean;
      duration_ms?: number;
    } & ToolFields)
  | { hook_event_name: "UserPromptSubmit"; prompt: string }
  | ({ hook_event_name: "Stop" } & StopFields)
  | ({ hook_event_name: "SubagentStart" } & SubagentFields)
  | ({ hook_event_name: "SubagentStop"; agent_transcript_path: string } & SubagentFields & StopFields)
  | { hook_event_name: "PreCompact"; trigger: "manual" | "auto"; custom_instructions: string }
  | { hook_event_name: "SessionStart"; source: "startup" | "resume" | "clear" | "compact" | "fork" }
  | { hook_event_name: "SessionEnd"; reason: string };

/** What a hook is told, in Claude Code's field names. */
export type HookInput = HookCommonInput & HookEventInput;

/** What a hook may answer, in Claude Code's field names. */
export interface HookOutput {
  /** `false` ends the agent. */
  continue?: boolean;
  stopReason?: string;
  /** Shown to the user, and not to the model. */
  systemMessage?: string;
  suppressOutput?: boolean;
  decision?: "block" | "approve";
  reason?: string;
  hookSpecificOutput?: {
    hookEventName?: HookEvent;
    additionalContext?: string;
    permissionDecision?: "allow" | "ask" | "defer" | "deny";
    permissionDecisionReason?: string;
    updatedInput?: Record<string, unknown>;
    updatedToolOutput?: unknown;
    updatedMCPToolOutput?: unknown;
  };
}

export type HookFunction<Event extends HookEvent = HookEvent> = (
  input: HookInput & { hook_event_name: Event },
  context: { signal: AbortSignal },
) => HookOutput | void | Promise<HookOutput | void>;

/** Guards stand before an action, and block it when they fail. */
export function isGuard(event: HookEvent): boolean {
  return event === "PreToolUse" || event === "UserPromptSubmit";
}

export function isToolEvent(event: HookEvent): boolean {
  return event === "PreToolUse" || event === "PostToolUse" || event === "PostToolUseFailure";
}

/** The events that a model may be asked about. */
export function takesVerdict(event: HookEvent): boolean {
  return isToolEvent(event) || event === "UserPromptSubmit" || event === "Stop" || event === "SubagentStop";
}
