import type { LanguageModelV3Content, LanguageModelV3GenerateResult } from "@ai-sdk/provider";
import type { ReplyBlock, ToolUseBlock } from "../../transcript/content.js";
import type { ModelRequest, Reply } from "../client.js";
import { parseInput } from "../messages/stream.js";
import { usageOf } from "../usage.js";

export function callOf(id: string, name: string, json: string): ToolUseBlock {
  return { type: "tool_use", id, name, input: json.trim() === "" ? {} : parseInput(json) };
}

function blocksOf(parts: readonly LanguageModelV3Content[]): ReplyBlock[] {
  const taken = new Set([""]);
  return parts.flatMap((part, index): ReplyBlock | [] => {
    const { providerMetadata: sdk } = part;
    if (part.type === "reasoning")
      return { type: "thinking", thinking: part.text, signature: "", providerData: { sdk: sdk ?? {} } };
    const data = sdk && { providerData: { sdk } };
    if (part.type === "text") return part.text.trim() === "" ? [] : { type: "text", text: part.text, ...data };
    if (part.type !== "tool-call" || part.providerExecuted) return [];
    // Ids are the server's word, and each result must find its call.
    const id = taken.has(part.toolCallId) ? `${part.toolCallId}_${index}` : part.toolCallId;
    taken.add(id);
    return { ...callOf(id, part.toolName, part.input), ...data };
  });
}

export function replyOf(
  {
    content: parts,
    finishReason: { unified, raw },
    usage,
  }: Pick<LanguageModelV3GenerateResult, "content" | "finishReason" | "usage">,
  request: ModelRequest,
): Reply {
  const content = blocksOf(parts);
  const natural = content.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn";
  const reasons: Record<string, string> = {
    stop: natural,
    "tool-calls": natural,
    length: "max_tokens",
    "content-filter": "refusal",
  };
  const { total: input, cacheRead: cached, cacheWrite: written } = usage.inputTokens;
  const { total: output } = usage.outputTokens;
  const outputBytes = output || unified === "length" ? Number.POSITIVE_INFINITY : JSON.stringify(content).length;
  return {
    content,
    // A reason such as Gemini's MALFORMED_FUNCTION_CALL is paid for, and the loop asks again.
    stopReason: reasons[unified] ?? (raw ?? unified).toLowerCase(),
    stopDetail: unified === "content-filter" ? raw?.toLowerCase() : undefined,
    usage: usageOf({ input, cached, written, output }, request, outputBytes),
  };
}
