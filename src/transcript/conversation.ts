import { BYTES_PER_TOKEN, leastTokensIn } from "../base/text.js";
import type { AgentRecordOf } from "./agent-records.js";
import {
  type Block,
  isThinking,
  noteOf,
  providerDataOf,
  type ToolResultBlock,
  type ToolUseBlock,
  text,
  toolResult,
  withoutProviderData,
} from "./content.js";
import { blocksOf, type Entry, makeEntry, sizeOf } from "./entry.js";
import { CACHE_MS, type CacheTtl, cachedTokens, promptTokens } from "./usage.js";

export const CLEARED_RESULT = "[Result removed to save context. Call the tool again if you still need it.]";
const REFUSED_IMAGE =
  "[This result held an image, which your model's server refused, so it was removed. Do not ask for it again. Go on without it, and say in your answer that you could not see it.]";
/** What the API adds to a request of its own accord, such as its instructions for tool use. */
const HIDDEN_TOKENS = 1000;

/** What a model's cache holds of a conversation. */
export interface CachedPrefix {
  readonly model: string;
  readonly tokens: number;
  readonly ttl: CacheTtl;
  readonly until: number;
  /** What renewals have cost since the last reply. */
  readonly upkeepUsd: number;
}

export interface OpenCall {
  readonly use: ToolUseBlock;
  /** Whether it has begun, and if so whether it is safe to run again. */
  started: false | "once" | "repeatable";
  result: Entry | undefined;
}

/** What an agent sends to its model. Whatever records it is given, `entries` stays a valid history. */
export class Conversation {
  entries: Entry[] = [];
  /** The calls of the last reply, until all are answered. Results join `entries` together, in the order of the calls. */
  calls: OpenCall[] = [];
  /** The size in bytes of the system prompt and the tools. */
  fixedSize = 0;
  cache: CachedPrefix | undefined;
  /** The last count of tokens, and the size of the entries added since. */
  #counted: { tokens: number; by?: string } | undefined;
  #uncountedSize = 0;

  /** An estimate of the next request's input. */
  get tokens(): number {
    return (this.#counted?.tokens ?? 0) + this.#newTokens;
  }

  /** An estimate of the part of the next request that the last one did not hold. */
  get #newTokens(): number {
    return Math.ceil((this.#uncountedSize + (this.#counted ? 0 : this.fixedSize)) / BYTES_PER_TOKEN);
  }

  /** A low estimate. Only what is over the window even by this is refused unsent. */
  get leastTokens(): number {
    return (this.#counted?.tokens ?? 0) + leastTokensIn(this.#newTokens * BYTES_PER_TOKEN);
  }

  /** What the next request's input cannot exceed: models count differently, but no token is shorter than a byte. */
  mostTokens(model: string): number {
    const known = this.#counted?.by === model ? this.#counted.tokens + this.#uncountedSize : this.size;
    return known + HIDDEN_TOKENS;
  }

  /** An estimate of the input that will not be read from the cache, which is what rate limits count. */
  uncachedTokens(model: string, now: number): number {
    return this.cache?.model === model && now < this.cache.until ? this.#newTokens : this.tokens;
  }

  get size(): number {
    return this.fixedSize + sizeOf(this.entries);
  }

  add(entry: Entry): void {
    // The task comes first, even when it is recorded again because its line was damaged.
    if (entry.kind === "prompt" && !this.entries.some(({ kind }) => kind === "prompt")) this.entries.unshift(entry);
    else this.entries.push(entry);
    this.#uncountedSize += entry.size;
  }

  addReply(entry: Entry, uses: readonly ToolUseBlock[], record: AgentRecordOf<"reply">): void {
    const { usage, model: by } = record;
    this.add(record.content.some(providerDataOf) ? { ...entry, boundTo: by } : entry);
    this.calls = uses.map((use) => ({ use, started: false, result: undefined }));
    // Some gateways report no usage, or none for the output.
    if (promptTokens(usage) === 0) return;
    this.cache = cacheAfter(record, "5m", 0);
    this.#counted = { tokens: promptTokens(usage) + Math.max(usage.output_tokens, leastTokensIn(entry.size)), by };
    this.#uncountedSize = 0;
  }

  renewCache(record: AgentRecordOf<"cache_renewal">): void {
    this.cache = cacheAfter(record, record.ttl, (this.cache?.upkeepUsd ?? 0) + (record.costUsd ?? 0));
  }

  /** Whether that was the last result that the reply waited for. */
  answer(call: OpenCall, result: Entry): boolean {
    call.result = result;
    if (this.calls.some((other) => !other.result)) return false;
    this.closeCalls(result.n, "");
    return true;
  }

  /** Ends the round, giving `answer` to each call that has no result. */
  closeCalls(n: number, answer: string): void {
    for (const { use, result } of this.calls) {
      this.add(result ?? makeEntry(n, "result", [toolResult(use.id, answer)], undefined, use.name));
    }
    this.calls = [];
  }

  compact(record: AgentRecordOf<"compaction">): void {
    this.entries = compacted(this.entries, record);
    this.cache = undefined;
    this.#counted = { tokens: record.tokensAfter };
    this.#uncountedSize = 0;
  }
}

function cacheAfter(
  { usage, model, at, durationMs }: AgentRecordOf<"reply" | "cache_renewal">,
  ttl: CacheTtl,
  upkeepUsd: number,
): CachedPrefix | undefined {
  const tokens = cachedTokens(usage);
  return tokens > 0 ? { model, tokens, ttl, until: at - durationMs + CACHE_MS[ttl], upkeepUsd } : undefined;
}

type Rewrite = Pick<
  AgentRecordOf<"compaction">,
  "n" | "removed" | "cleared" | "content" | "keepsNotes" | "imagesRefused"
>;

function asText(thinking: Block): Block[] {
  // Other models give all their reasoning, and not notes or a summary.
  const note = !providerDataOf(thinking) && noteOf(thinking);
  return note ? [text(`My notes: ${note}\n`)] : [];
}

/** The history after a compaction. Thinking turns into text, because its signatures cover the history as it was. */
export function compacted(entries: readonly Entry[], rewrite: Rewrite): Entry[] {
  const removed = new Set(rewrite.removed);
  const cleared = new Set(rewrite.cleared);
  const lastRemoved = entries.findLast(({ n, kind }) => removed.has(n) && kind !== "result");
  let replyRemoved = false;
  return entries.flatMap((entry) => {
    // A result shares the fate of its call.
    if (entry.kind === "result") {
      if (replyRemoved) return [];
      if (!cleared.has(entry.n)) return [entry];
      const [{ tool_use_id }] = blocksOf(entry) as [ToolResultBlock];
      return [
        makeEntry(
          entry.n,
          "result",
          [toolResult(tool_use_id, rewrite.imagesRefused ? REFUSED_IMAGE : CLEARED_RESULT)],
          undefined,
          entry.tool,
        ),
      ];
    }
    replyRemoved = removed.has(entry.n);
    if (entry === lastRemoved && rewrite.content.length > 0) return [makeEntry(rewrite.n, "summary", rewrite.content)];
    if (replyRemoved) return [];
    if (entry.kind !== "reply") return [entry];
    const blocks = blocksOf(entry);
    if (blocks.length > 0 && !entry.boundTo && !blocks.some(isThinking)) return [entry];
    const spoken = blocks.flatMap((block) =>
      !isThinking(block) ? [withoutProviderData(block)] : rewrite.keepsNotes ? asText(block) : [],
    );
    return spoken.length > 0 ? [makeEntry(entry.n, "reply", spoken)] : [];
  });
}
