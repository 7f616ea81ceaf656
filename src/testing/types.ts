import type { RequestBody } from "./wire.js";

export type Script = (request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>;

export interface RateLimit {
  requestsPerMinute?: number;
  /** Cache writes count; cache reads do not. */
  inputTokensPerMinute?: number;
  outputTokensPerMinute?: number;
}

export type BatchRoute = "create" | "list" | "retrieve" | "cancel" | "results";

export interface ScriptedBatch {
  readonly id: string;
  readonly customIds: string[];
  status: "in_progress" | "canceling" | "ended";
  /** When it came, and each time that it was asked for, in epoch milliseconds. */
  readonly startedAt: number;
  readonly polledAt: number[];
}

type Trouble = { error: ScriptedError } | "reset" | undefined;

export interface BatchOptions {
  /** The share of a batch's requests that may read the cache. Defaults to 1. */
  cacheHitRate?: number;
  /** A batch's requests are answered once this resolves. If it is cancelled first, none is. */
  hold?: (batch: ScriptedBatch) => unknown;
  /** The batch exists, and its sender is told so once this resolves. */
  onCreate?: (batch: ScriptedBatch) => unknown;
  /** Ends a request unanswered and unbilled. For an `errored` one, have the script return an error. */
  drops?: (batch: ScriptedBatch, index: number) => "expired" | "canceled" | undefined;
  /** Asked for each call of this API. An error refuses it. With `reset` it is done, and then the connection breaks. */
  before?: (route: BatchRoute) => Trouble | Promise<Trouble>;
}

export interface ScriptedServerOptions {
  script: Script;
  /** The only key accepted. Defaults to a dummy. */
  apiKey?: string;
  /** Defaults to a free port. */
  port?: number;
  /** Replaces every model's context window. */
  contextWindow?: number;
  /** The window that `GET /v1/models` reports, if it should differ from the one enforced. */
  advertisedWindow?: number;
  /** Served beside the Claude models, with no price. */
  extraModels?: string[];
  /** With `false`, `GET /v1/models*` answers a plain-text 404, as many gateways do. */
  modelsRoute?: boolean;
  /** With `false`, the Message Batches API answers a plain-text 404. */
  batches?: BatchOptions | false;
  firstByteMs?: number;
  streamMs?: number;
  /** Characters in each streamed delta. Defaults to 16. */
  deltaChars?: number;
  /** A request beyond this many at once gets a 429. */
  maxInFlight?: number;
  /** Applies to each model separately. */
  rateLimit?: RateLimit;
  /** With `false`, `requests` stays empty and a request's messages go once the script has answered. */
  keepRequests?: boolean;
  /** The clock for cache lifetimes and rate limits, in epoch milliseconds. Lets a test skip ahead. */
  now?: () => number;
}

export interface ScriptedServer {
  readonly url: string;
  readonly apiKey: string;
  readonly env: { ANTHROPIC_API_KEY: string; ANTHROPIC_BASE_URL: string };
  /** Every `POST /v1/messages` and request of a batch, in order of arrival, refused ones included. */
  readonly requests: RecordedRequest[];
  readonly batches: ScriptedBatch[];
  /** The message of every 400 that validation or a throwing script caused. */
  readonly invalid: string[];
  /** The message of every refusal of a prompt over the context window. */
  readonly tooLong: string[];
  /** Requests that were admitted and have not ended. */
  readonly inFlight: number;
  readonly peakInFlight: number;
  script: Script;
  totals(): Totals;
  /** Also ends open sockets and timers. Safe to call twice. */
  close(): Promise<void>;
}

export interface ScriptedToolResult {
  id: string;
  name: string;
  input: Record<string, unknown>;
  text: string;
  isError: boolean;
}

export interface ScriptedRequest {
  /** Position in order of arrival, from 0. */
  readonly index: number;
  /** Undefined for a request that came directly. */
  readonly batchId: string | undefined;
  readonly body: RequestBody;
  readonly headers: Record<string, string | string[] | undefined>;
  readonly model: string;
  readonly system: string;
  readonly toolNames: string[];
  /** The first text block of the first message, after any `<instructions>` block. */
  readonly prompt: string;
  /** What `<item>…</item>` holds in a later text block of the first message. */
  readonly item: string | undefined;
  /** How many assistant messages there are, so 0 at first. */
  readonly turn: number;
  /** The tool results in the last user turn. */
  readonly results: ScriptedToolResult[];
  /** The text blocks of the last user turn. */
  readonly lastText: string;
  /** Every text block and tool result in the messages. */
  readonly text: string;
  /** The size of the whole prompt, cached or not. */
  readonly inputTokens: number;
  readonly maxTokens: number;
}

export interface RecordedRequest extends ScriptedRequest {
  /** Undefined while no header has been sent. */
  status: number | undefined;
  /** What has been billed so far. */
  usage: Usage;
  costUsd: number;
  /** Whether a model reply was written to its end. False for errors and faults. */
  finished: boolean;
  /** Epoch milliseconds. */
  startedAt: number;
  endedAt: number | undefined;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

export interface ModelTotals {
  /** Every `POST /v1/messages` and request of a batch, billed or not. */
  requests: number;
  usage: Usage;
  costUsd: number;
}

export interface Totals extends ModelTotals {
  byModel: Record<string, ModelTotals>;
}

export interface ScriptedCall {
  name: string;
  input?: unknown;
  id?: string;
  /** Streamed in place of the JSON of `input`, so it may be broken. */
  rawInput?: string;
}

export type ScriptedBlock =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string }
  /** `data` is only billed: what the client gets is the server's signature. */
  | { type: "redacted_thinking"; data?: string }
  | ({ type: "tool_use" } & ScriptedCall);

export interface ScriptedSearch {
  query: string;
  results?: { url: string; title: string }[];
  /** An error code such as `unavailable`, in place of results. A search that fails is not billed. */
  error?: string;
}

export type Fault = "reset" | "hang" | "stall" | "pings" | "drop" | "close" | "overloaded";

export interface ScriptedMessage {
  text?: string;
  thinking?: string;
  calls?: ScriptedCall[];
  /** The exact blocks in order, in place of `thinking`, `text` and `calls`. */
  blocks?: ScriptedBlock[];
  /** Web searches that come before the blocks. The request must offer the web search tool. */
  searches?: ScriptedSearch[];
  /** Defaults to `tool_use` if there is a call, else `end_turn`. */
  stopReason?: string;
  stopDetails?: unknown;
  /** Bill this many, capped at `max_tokens`. */
  outputTokens?: number;
  firstByteMs?: number;
  streamMs?: number;
  headers?: Record<string, string>;
  fault?: Fault;
}

export interface ScriptedError {
  status: number;
  /** Defaults to the type that the API gives this status. */
  type?: string;
  message?: string;
  /** Sent as `error.details.error_code`. */
  code?: string;
  headers?: Record<string, string>;
}

export type ScriptedReply = string | ScriptedMessage | { error: ScriptedError };
