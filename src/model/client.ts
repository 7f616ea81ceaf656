import type { CacheMarks } from "../transcript/batch-records.js";
import type { ReplyBlock, ToolDefinition, ToolUseBlock } from "../transcript/content.js";
import type { Entry } from "../transcript/entry.js";
import type { Source } from "../transcript/outcome.js";
import type { Usage } from "../transcript/usage.js";
import type { ModelInfo } from "./catalog.js";
import type { Fault, RateLimit } from "./faults.js";
import type { Patience } from "./http/stall-watch.js";

export interface WebSearch {
  maxUses: number;
  allowedDomains?: string[];
  blockedDomains?: string[];
}

export interface ModelRequest {
  model: ModelInfo;
  system: string;
  tools: readonly ToolDefinition[];
  entries: readonly Entry[];
  maxTokens: number;
  effort: string | undefined;
  /** Part of a conversation, whose thinking is worth showing and whose prefix is worth caching. */
  conversational: boolean;
  /** The entries hold every cache breakpoint that is wanted, so none is added. */
  ownBreakpoints?: boolean;
  /** Only what siblings share is marked for the cache. */
  leavesTurnsUnmarked?: boolean;
  /** Offers the API's own web search. Only for a request that is not conversational. */
  webSearch?: WebSearch;
}

export interface RequestWatcher {
  signal: AbortSignal;
  stallMs: number;
  patience?: Patience | undefined;
  /** The response has begun, so what the request wrote to the cache can be read. */
  onStart(limits: RateLimit[]): void;
  onDelta: ((kind: "text" | "thinking", text: string) => void) | undefined;
  /**
   * A call has streamed in whole, and the reply's end has not. Calls come in order, with none left out before the last
   * that comes. The reply has the last word: it may yet fail, or hold another call in that place.
   */
  onCall?: ((call: ToolUseBlock) => void) | undefined;
}

export interface Reply {
  content: ReplyBlock[];
  stopReason: string;
  stopDetail: string | undefined;
  usage: Usage;
  /** What the API's web search found, and how many searches it billed. */
  search?: { count: number; sources: Source[]; errors: string[] };
}

export interface ModelClient {
  /** At most one billed attempt. It never rejects: a failure, an abort too, is a `Fault`. */
  send(request: ModelRequest, watcher: RequestWatcher): Promise<Reply | Fault>;
  /** The request as its provider's batches take it. */
  batchParams?(request: ModelRequest, marks: CacheMarks): string;
  /** A free request that checks the key and the model. A server that has no such route gives what is assumed. */
  lookUp(model: string, signal: AbortSignal, assumed?: ModelInfo): Promise<ModelInfo | Fault>;
}
