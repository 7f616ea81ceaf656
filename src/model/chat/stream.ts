import { createParser } from "eventsource-parser";
import * as z from "zod";
import { text } from "../../transcript/content.js";
import { parseJson } from "../../transcript/jsonl.js";
import type { Usage } from "../../transcript/usage.js";
import { ApiError } from "../http/api-error.js";
import type { ReadState } from "../http/exchange.js";
import { CallCollector, callDeltaSchema } from "./calls.js";
import { usageOf } from "../usage.js";
import { ReasoningCollector, textIn, wordsShape } from "./reasoning.js";
import type { ModelRequest, Reply, RequestWatcher } from "../client.js";
import type { Assembler } from "../http/endpoint.js";

const count = z.number().nonnegative().nullish();
const words = z.string().nullish();
const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  total_tokens: count,
  prompt_cache_hit_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
});
const deltaSchema = z.object({
  ...wordsShape,
  refusal: words,
  tool_calls: z.array(callDeltaSchema).nullish(),
});
const chunkSchema = z.object({
  choices: z
    .array(z.object({ delta: deltaSchema.nullish(), finish_reason: words, error: z.unknown().optional() }))
    .nullish(),
  usage: usageSchema.nullish(),
  error: z.unknown().optional(),
  object: z.unknown().optional(),
});

const STOP_REASONS = new Map([
  ["length", "max_tokens"],
  ["max_tokens", "max_tokens"],
  ["model_length", "model_context_window_exceeded"],
  ["model_context_window_exceeded", "model_context_window_exceeded"],
  ...["content_filter", "safety", "sensitive", "recitation"].map((reason) => [reason, "refusal"] as const),
]);
/** The server gave up on the reply. */
const FAILED_REASON = /error|abort|cancel|fail|timeout|malformed|insufficient/i;

/** What earlier replies have shown of a server. */
export interface Habits {
  givesFinishReasons: boolean;
}

/** Builds a reply from the text of a chat completion's stream. An error in it is thrown as an `ApiError`. */
export class ChatAssembler implements Assembler {
  readonly #request: ModelRequest;
  readonly #watcher: Pick<RequestWatcher, "onDelta" | "onCall">;
  readonly #parser = createParser({
    onEvent: ({ event, data }) => this.#onEvent(event, data),
    // llama.cpp has sent errors in a field of their own.
    onError: ({ field, value = "" }) => field === "error" && this.#onEvent("error", value),
  });
  readonly #habits: Habits;
  readonly #reasoning = new ReasoningCollector();
  readonly #calls = new CallCollector();
  #onStart: (() => void) | undefined;
  #text = "";
  #outputBytes = 0;
  #reported: z.infer<typeof usageSchema> = {};
  #finishReason: string | undefined;
  #refused = false;
  #done = false;
  /** Usage came by itself after the finish reason, which is the last that a server has to tell. */
  #isCounted = false;
  #progressed = false;

  constructor(
    request: ModelRequest,
    watcher: Pick<RequestWatcher, "onDelta" | "onCall">,
    onStart: () => void,
    habits: Habits = { givesFinishReasons: false },
  ) {
    this.#habits = habits;
    this.#request = request;
    this.#watcher = watcher;
    this.#onStart = onStart;
  }

  feed(chunk: string): boolean {
    this.#progressed = false;
    this.#parser.feed(chunk);
    const { onCall } = this.#watcher;
    if (onCall && this.#progressed && !this.#finishReason && !this.#done) this.#calls.tellWhole(onCall);
    return this.#progressed;
  }

  get readState(): ReadState {
    return this.#done || this.#isCounted ? "ended" : this.#finishReason ? "ending" : "open";
  }

  finish(): Reply | undefined {
    // Some servers give no reason, and only mark the end. From any other, that is a gateway closing a broken stream.
    const endsByMark = this.#done && this.#outputBytes > 0 && !this.#habits.givesFinishReasons;
    if (!this.#finishReason && !endsByMark) return undefined;
    this.#habits.givesFinishReasons ||= this.#finishReason !== undefined;
    const calls = this.#calls.blocks();
    // Some say `stop` after calls, so the calls decide.
    const natural = calls.length > 0 ? "tool_use" : "end_turn";
    return {
      content: [...this.#reasoning.blocks(), ...(this.#text.trim() === "" ? [] : [text(this.#text)]), ...calls],
      stopReason: this.#refused ? "refusal" : (STOP_REASONS.get(this.#finishReason ?? "") ?? natural),
      stopDetail: STOP_REASONS.get(this.#finishReason ?? "") === "refusal" ? this.#finishReason : undefined,
      usage: this.#usage(),
    };
  }

  #onEvent(name: string | undefined, data: string): void {
    this.#done ||= data.trim() === "[DONE]";
    if (this.#done || data.trim() === "") return;
    if (name === "error") throw new ApiError(parseJson(data) ?? data);
    const { choices, usage, error, object } = chunkSchema.parse(JSON.parse(data));
    if (error || object === "error") throw new ApiError(parseJson(data) ?? data);
    const { delta, finish_reason, error: ofChoice } = choices?.[0] ?? {};
    if (ofChoice || (finish_reason && FAILED_REASON.test(finish_reason)))
      throw new ApiError(ofChoice || `The reply ended with ${finish_reason}.`);
    this.#onStart?.();
    this.#onStart = undefined;
    const bytesBefore = this.#outputBytes;
    if (delta) this.#onDelta(delta);
    // A chunk that holds nothing is a ping.
    this.#progressed ||= this.#outputBytes > bytesBefore || Boolean(finish_reason);
    this.#isCounted ||= this.#finishReason !== undefined && !choices?.length && Boolean(usage?.prompt_tokens);
    this.#finishReason = finish_reason?.toLowerCase() || this.#finishReason;
    this.#reported = usage ?? this.#reported;
  }

  #onDelta(delta: z.infer<typeof deltaSchema>): void {
    const { refusal, tool_calls } = delta;
    const thought = this.#reasoning.add(delta);
    const said = textIn(delta) + (refusal ?? "");
    if (thought) this.#watcher.onDelta?.("thinking", thought);
    if (said) this.#watcher.onDelta?.("text", said);
    this.#text += said;
    this.#refused ||= Boolean(refusal);
    const called = tool_calls?.map((call) => this.#calls.add(call)).join("") ?? "";
    this.#outputBytes += Buffer.byteLength(thought + said + called);
  }

  #usage(): Usage {
    const { prompt_tokens, completion_tokens, total_tokens, prompt_tokens_details, prompt_cache_hit_tokens } =
      this.#reported;
    const counts = {
      input: prompt_tokens,
      cached: prompt_tokens_details?.cached_tokens ?? prompt_cache_hit_tokens,
      written: prompt_tokens_details?.cache_write_tokens,
      // Some servers count reasoning in the total alone.
      output: Math.max(completion_tokens ?? 0, prompt_tokens ? (total_tokens ?? 0) - prompt_tokens : 0),
    };
    const wasCut = STOP_REASONS.get(this.#finishReason ?? "") === "max_tokens";
    return usageOf(counts, this.#request, wasCut ? Number.POSITIVE_INFINITY : this.#outputBytes);
  }
}
