import { BYTES_PER_TOKEN } from "../base/text.js";
import { sizeOfTools } from "../transcript/content.js";
import { sizeOf } from "../transcript/entry.js";
import type { Usage } from "../transcript/usage.js";
import type { ModelRequest } from "./client.js";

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
