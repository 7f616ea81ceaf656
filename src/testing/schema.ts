import * as z from "zod";
import { invalid } from "./refusal.js";
import type { RequestBody } from "./wire.js";

const unchecked = z.unknown().optional();
const uncheckedFields = (...names: string[]): Record<string, typeof unchecked> =>
  Object.fromEntries(names.map((name) => [name, unchecked]));

const dictionary = z.custom<Record<string, unknown>>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "Input should be a valid dictionary",
);
const cache_control = z.strictObject({ type: z.literal("ephemeral"), ttl: z.enum(["5m", "1h"]).optional() }).nullish();
const toolName = z.string().regex(/^[a-zA-Z0-9_-]{1,128}$/);
const callId = z.string().regex(/^[a-zA-Z0-9_-]+$/);

const text = z.strictObject({
  type: z.literal("text"),
  text: z.string().regex(/\S/, "text content blocks must be non-empty and contain non-whitespace text"),
  citations: z.array(z.unknown()).nullish(),
  cache_control,
});
const image = z.strictObject({
  type: z.literal("image"),
  source: z.discriminatedUnion("type", [
    z.strictObject({
      type: z.literal("base64"),
      media_type: z.enum(["image/jpeg", "image/png", "image/gif", "image/webp"]),
      data: z.string().min(1),
    }),
    z.strictObject({ type: z.literal("url"), url: z.string() }),
    z.strictObject({ type: z.literal("file"), file_id: z.string() }),
  ]),
  transformations: unchecked,
  cache_control,
});
const document = z.strictObject({
  type: z.literal("document"),
  source: dictionary,
  ...uncheckedFields("citations", "context", "title"),
  cache_control,
});
const toolUse = z.strictObject({
  type: z.literal("tool_use"),
  id: callId,
  name: z.string().min(1),
  input: dictionary,
  ...uncheckedFields("caller", "toolset_name"),
  cache_control,
});
const otherResultContent = z.looseObject({
  type: z.enum(["search_result", "tool_reference", "browser_state"]),
  cache_control,
});
const toolResult = z.strictObject({
  type: z.literal("tool_result"),
  tool_use_id: callId,
  content: z
    .union([z.string(), z.array(z.discriminatedUnion("type", [text, image, document, otherResultContent]))])
    .optional(),
  is_error: z.boolean().optional(),
  status: z.enum(["running", "completed", "failed"]).optional(),
  toolset_name: unchecked,
  cache_control,
});
const thinking = z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() });
const redactedThinking = z.strictObject({ type: z.literal("redacted_thinking"), data: z.string() });
const otherContent = z.looseObject({
  type: z.enum([
    "search_result",
    "server_tool_use",
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
    "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "tool_search_tool_result",
    "container_upload",
  ]),
  cache_control,
});
const block = z.discriminatedUnion("type", [
  text,
  image,
  document,
  toolUse,
  toolResult,
  thinking,
  redactedThinking,
  otherContent,
]);
const effort = z.enum(["low", "medium", "high", "xhigh", "max"]).nullish();
const content = z.union([z.array(block), z.string()]);
const message = z.discriminatedUnion("role", [
  z.strictObject({ role: z.enum(["user", "assistant"]), content }),
  z.strictObject({ role: z.literal("system"), content, output_config: z.strictObject({ effort }).nullish() }),
]);

const customTool = z.strictObject({
  type: z.literal("custom").nullish(),
  name: toolName,
  description: z.string().optional(),
  input_schema: z.looseObject({ type: z.literal("object") }),
  ...uncheckedFields("allowed_callers", "defer_loading", "eager_input_streaming", "input_examples", "strict"),
  cache_control,
});
const builtInTool = z.looseObject({
  type: z.string().regex(/_\d{8}$/, { abort: true }),
  name: toolName,
  cache_control,
});

const display = z.enum(["summarized", "omitted", "updates", "titles"]).nullish();
const block_binding = z.strictObject({ prefix_mismatch_behavior: z.string().nullish() }).nullish();
const disable_parallel_tool_use = z.boolean().optional();

const countTokensBody = z.strictObject({
  model: z.string().min(1),
  messages: z.array(message).min(1, "at least one message is required").max(100_000),
  system: z.union([z.array(text), z.string().regex(/^$|\S/, "must contain non-whitespace text")]).optional(),
  tools: z.array(z.union([customTool, builtInTool])).optional(),
  tool_choice: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.enum(["auto", "any"]), disable_parallel_tool_use }),
      z.strictObject({ type: z.literal("tool"), name: z.string(), disable_parallel_tool_use }),
      z.strictObject({ type: z.literal("none") }),
    ])
    .optional(),
  thinking: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("adaptive"), display, block_binding }),
      z.strictObject({ type: z.literal("enabled"), budget_tokens: z.int().min(1024), display, block_binding }),
      z.strictObject({ type: z.enum(["disabled", "between_tools"]) }),
    ])
    .optional(),
  output_config: z.strictObject({ effort, ...uncheckedFields("format", "task_budget") }).optional(),
  speed: z.enum(["standard", "fast"]).nullish(),
  cache_control,
  ...uncheckedFields("betas", "billing_policy", "compaction", "context_management", "mcp_servers"),
  ...uncheckedFields("output_format", "resumption", "user_profile_id", "workspace_id"),
});

const messagesBody = countTokensBody.extend({
  max_tokens: z.int().min(0),
  stream: z.boolean().optional(),
  stop_sequences: z.array(z.string()).optional(),
  metadata: z.strictObject({ user_id: z.string().nullish() }).optional(),
  service_tier: z.enum(["auto", "standard_only"]).optional(),
  ...uncheckedFields("container", "diagnostics", "inference_geo", "fallback_credit_token", "fallbacks"),
  ...uncheckedFields("server_timeout_minutes", "thread"),
});

/** Returns the value itself, not zod's copy, so that tests see the body exactly as it was sent. */
export function checkMessagesShape(json: unknown): RequestBody {
  checkShape(messagesBody, json);
  return json as RequestBody;
}

export function checkCountTokensShape(json: unknown): RequestBody {
  checkShape(countTokensBody, json);
  return { ...(json as RequestBody), max_tokens: 0 };
}

function checkShape(schema: z.ZodType, json: unknown): void {
  const issue = schema.safeParse(json).error?.issues[0];
  if (issue) throw invalid(describeIssue(issue, []));
}

function describeIssue(issue: z.core.$ZodIssue, parentPath: PropertyKey[]): string {
  const path = [...parentPath, ...issue.path].map(String);
  if (issue.code === "unrecognized_keys") {
    return `${[...path, issue.keys[0]].join(".")}: Extra inputs are not permitted`;
  }
  if (issue.code === "invalid_union") {
    // The branch that the sender meant is the first whose basic type fits.
    const meant = issue.errors.flat().find((inner) => inner.code !== "invalid_type" || inner.path.length > 0);
    if (meant) return describeIssue(meant, path);
  }
  return `${path.join(".") || "body"}: ${issue.message}`;
}
