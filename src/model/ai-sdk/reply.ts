import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import type { ReplyBlock, ToolUseBlock } from "../../transcript/content.js";
import type { ModelRequest, Reply, RequestWatcher } from "../client.js";
import { ApiError } from "../http/api-error.js";
import { parseInput } from "../messages/stream.js";
import { usageOf } from "../usage.js";
import { callOptionsOf } from "./prompt.js";

type Part<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

interface Passage {
  type: "text" | "thinking";
  text: string;
  metadata: SharedV3ProviderMetadata | undefined;
}

/** An error that came within a stream. The libraries work out the status that it stands for. */
export function streamError(error: unknown): ApiError {
  const { statusCode, code, type, data } = isRecord(error) ? error : ({} as Record<string, unknown>);
  const message = isRecord(error) && typeof error.message === "string" ? error.message : messageOf(error);
  const nested = isRecord(data) && isRecord(data.error) ? data.error.code : undefined;
  return new ApiError({ message, type: code ?? nested ?? type, code: statusCode });
}

function blockOf(item: Passage | ToolUseBlock): ReplyBlock[] {
  if (item.type === "tool_use") return [item];
  const { type, text, metadata } = item;
  if (type === "thinking")
    return [{ type: "thinking", thinking: text, signature: "", providerData: { sdk: metadata ?? {} } }];
  return text.trim() === "" ? [] : [{ type: "text", text, ...(metadata && { providerData: { sdk: metadata } }) }];
}

function callOf({ toolCallId, toolName, input, providerMetadata }: Part<"tool-call">): ToolUseBlock {
  const call = {
    type: "tool_use",
    id: toolCallId,
    name: toolName,
    input: input.trim() === "" ? {} : parseInput(input),
  } as const;
  return providerMetadata ? { ...call, providerData: { sdk: providerMetadata } } : call;
}

function replyOf(
  { finishReason, usage }: Part<"finish">,
  content: ReplyBlock[],
  request: ModelRequest,
): Reply | undefined {
  const { unified, raw } = finishReason;
  // The libraries finish a stream that merely closed, with no reason.
  if (unified === "other" && !raw) return undefined;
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
    stopReason: reasons[raw === "FUNCTION_CALL" ? "tool-calls" : unified] ?? (raw ?? unified).toLowerCase(),
    stopDetail: unified === "content-filter" ? raw?.toLowerCase() : undefined,
    usage: usageOf({ input, cached, written, output }, request, outputBytes),
  };
}

/** Streams one reply from a model of the AI SDK. Nothing if the stream ended before the reply was whole. */
export async function streamReply(
  model: LanguageModelV3,
  request: ModelRequest,
  options: Partial<LanguageModelV3CallOptions>,
  watcher: Pick<RequestWatcher, "onDelta" | "onCall"> & { onPart?(): void },
): Promise<Reply | undefined> {
  const { stream } = await model.doStream({ ...callOptionsOf(request, model.specificationVersion), ...options });
  const items = new Map<string, Passage | ToolUseBlock>();
  for await (const part of stream) {
    watcher.onPart?.();
    if (part.type === "error") throw streamError(part.error);
    if (part.type === "finish") return replyOf(part, [...items.values()].flatMap(blockOf), request);
    if (part.type === "tool-call" && !part.providerExecuted) {
      const call = callOf(part);
      // Ids are the server's word, and each result must find its call.
      if (!call.id || items.has(`call ${call.id}`)) call.id = `${call.id}_${items.size}`;
      items.set(`call ${call.id}`, call);
      watcher.onCall?.(call);
    }
    const kind = part.type.startsWith("text-") ? "text" : part.type.startsWith("reasoning-") && "thinking";
    if (!kind || !("id" in part)) continue;
    const { id, delta = "", providerMetadata } = part as Partial<Part<"text-delta">>;
    const passage = (items.get(`${kind} ${id}`) as Passage | undefined) ?? {
      type: kind,
      text: "",
      metadata: undefined,
    };
    items.set(`${kind} ${id}`, passage);
    passage.text += delta;
    passage.metadata = providerMetadata ?? passage.metadata;
    if (delta) watcher.onDelta?.(kind, delta);
  }
  return undefined;
}
