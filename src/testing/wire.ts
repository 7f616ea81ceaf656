// The request format of the Messages API, spelled out here so that users need no SDK types.

export interface CacheControl {
  type: "ephemeral";
  ttl?: "5m" | "1h";
}

interface Cacheable {
  cache_control?: CacheControl | null;
}

export interface TextBlock extends Cacheable {
  type: "text";
  text: string;
  citations?: unknown[] | null;
}

export interface ImageBlock extends Cacheable {
  type: "image";
  source:
    | { type: "base64"; media_type: string; data: string }
    | { type: "url"; url: string }
    | { type: "file"; file_id: string };
}

export interface ToolUseBlock extends Cacheable {
  type: "tool_use";
  id: string;
  name: string;
  input: Record<string, unknown>;
}

export interface ToolResultBlock extends Cacheable {
  type: "tool_result";
  tool_use_id: string;
  content?: string | (TextBlock | ImageBlock | OpaqueBlock)[];
  is_error?: boolean;
  status?: "running" | "completed" | "failed";
}

export interface ThinkingBlock {
  type: "thinking";
  thinking: string;
  signature: string;
}

export interface RedactedThinkingBlock {
  type: "redacted_thinking";
  data: string;
}

/** A block that the server counts and hashes but does not look into. */
export interface OpaqueBlock extends Cacheable {
  type:
    | "document"
    | "search_result"
    | "tool_reference"
    | "browser_state"
    | "server_tool_use"
    | "web_search_tool_result"
    | "web_fetch_tool_result"
    | "code_execution_tool_result"
    | "bash_code_execution_tool_result"
    | "text_editor_code_execution_tool_result"
    | "tool_search_tool_result"
    | "container_upload";
}

export type RequestBlock =
  TextBlock | ImageBlock | ToolUseBlock | ToolResultBlock | ThinkingBlock | RedactedThinkingBlock | OpaqueBlock;

export interface RequestMessage {
  role: "user" | "assistant" | "system";
  content: string | RequestBlock[];
  /** Only on a system message. */
  output_config?: { effort?: string | null } | null;
}

export interface RequestTool extends Cacheable {
  name: string;
  type?: string | null;
  description?: string;
  input_schema?: Record<string, unknown>;
  [field: string]: unknown;
}

export interface RequestBody extends Cacheable {
  model: string;
  max_tokens: number;
  messages: RequestMessage[];
  system?: string | TextBlock[];
  tools?: RequestTool[];
  tool_choice?: { type: "auto" | "any" | "tool" | "none"; name?: string };
  thinking?: {
    type: "adaptive" | "enabled" | "disabled" | "between_tools";
    budget_tokens?: number;
    display?: string | null;
    block_binding?: { prefix_mismatch_behavior?: string | null } | null;
  };
  output_config?: { effort?: string | null; format?: unknown };
  stream?: boolean;
  [field: string]: unknown;
}
