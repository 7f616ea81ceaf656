import { BYTES_PER_TOKEN } from "../base/text.js";
import { sizeOfTools } from "../transcript/content.js";
import { sizeOf } from "../transcript/entry.js";
import { promptTokens, type Usage } from "../transcript/usage.js";
import type { ModelRequest, Reply } from "./client.js";

/** A high estimate of a request's input. */
export function estimatedInputTokens({ system, tools, entries }: ModelRequest): number {
  return Math.ceil((Buffer.byteLength(system) + sizeOfTools(tools) + sizeOf(entries)) / BYTES_PER_TOKEN);
}

/** `input` includes what was read from the cache and written to it. */
type Counts = Record<"input" | "cached" | "written" | "output", number | null | undefined>;

/** A count that is missing, or zero, is estimated high, so that budgets and compaction still work. */
export function usageOf(counts: Counts, request: ModelRequest, outputBytes: number): Usage {
  const input = counts.input || estimatedInputTokens(request);
  const cached = Math.min(input, counts.cached ?? 0);
  const written = Math.min(input - cached, counts.written ?? 0);
  return {
    input_tokens: input - cached - written,
    output_tokens: counts.output || Math.min(request.maxTokens, Math.ceil(outputBytes / BYTES_PER_TOKEN)),
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: written,
  };
}

/** For a reply whose server, such as a gateway, may have left a count out. One with no content may truly have cost nothing. */
export function withEstimates(reply: Reply, request: ModelRequest): Reply {
  const { usage, content, stopReason } = reply;
  const [input, output] = [promptTokens(usage), usage.output_tokens];
  if ((input > 0 && output > 0) || content.length === 0) return reply;
  const counts = { input, output, cached: usage.cache_read_input_tokens, written: usage.cache_creation_input_tokens };
  const bytes = stopReason === "max_tokens" ? Number.POSITIVE_INFINITY : Buffer.byteLength(JSON.stringify(content));
  return { ...reply, usage: usageOf(counts, request, bytes) };
}
