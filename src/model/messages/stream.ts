import type { RawContentBlockDelta } from "@anthropic-ai/sdk/resources/messages/messages";
import { createParser } from "eventsource-parser";
import * as z from "zod";
import { nestsTooDeeply } from "../../base/nesting.js";
import { isRecord } from "../../base/records.js";
import { INVALID_INPUT_KEY, type ReplyBlock, replyBlockSchema, type ToolUseBlock } from "../../transcript/content.js";
import { parseJson } from "../../transcript/jsonl.js";
import { emptyUsage, promptTokens, type Usage } from "../../transcript/usage.js";
import { parseEvent } from "./event.js";
import { searchOf } from "./search.js";
import { ApiError } from "../http/api-error.js";
import type { ReadState } from "../http/exchange.js";
import type { Reply, RequestWatcher } from "../client.js";
import type { Assembler } from "../http/endpoint.js";

const count = z.number().nonnegative().nullish();
const reportedUsageSchema = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    server_tool_use: z.object({ web_search_requests: count }).nullish(),
  })
  .nullish();

interface PartialBlock {
  start: Record<string, unknown>;
  /** Its text, thinking or JSON so far. */
  body: string;
  signature: string;
  closed?: true;
}

/** The input of a `tool_use` block, from the JSON that the model wrote. */
export function parseInput(json: string): unknown {
  try {
    const parsed: unknown = JSON.parse(json);
    // Some servers encode it twice.
    const input: unknown = typeof parsed === "string" ? JSON.parse(parsed) : parsed;
    if (isRecord(input) && !nestsTooDeeply(input)) return input;
  } catch {
    // The model is told, through the call's result.
  }
  return { [INVALID_INPUT_KEY]: json.slice(0, 500) };
}

/** The block as it can be sent back, or nothing if the API would refuse it. */
function finishBlock({ start, body, signature }: PartialBlock): unknown {
  switch (start.type) {
    case "text":
      return body.trim() === "" ? undefined : { type: "text", text: body };
    case "thinking":
      return signature === "" ? undefined : { type: "thinking", thinking: body, signature };
    case "redacted_thinking":
      return { type: "redacted_thinking", data: start.data };
    case "tool_use":
      return {
        type: "tool_use",
        id: start.id,
        name: start.name,
        input: body === "" ? (start.input ?? {}) : parseInput(body),
      };
    default:
      return undefined;
  }
}

/** A reply that searched is cut into text blocks at each citation, even in mid-sentence. */
function joinText(blocks: PartialBlock[]): PartialBlock {
  const runs = blocks.map(({ start, body }) => (start.type === "text" ? body : "\n\n")).join("");
  return { start: { type: "text" }, body: runs.replace(/\n{3,}/g, "\n\n").trim(), signature: "" };
}

/** Builds a reply from the text of its event stream. An error event is thrown as an `ApiError`. */
export class ReplyAssembler implements Assembler {
  readonly #watcher: Pick<RequestWatcher, "onDelta" | "onCall">;
  readonly #onStart: () => void;
  readonly #parser = createParser({ onEvent: ({ event, data }) => this.#onEvent(event, data) });
  readonly #blocks = new Map<number, PartialBlock>();
  /** The calls that the watcher has not been given. */
  readonly #untold: PartialBlock[] = [];
  readonly #usage = emptyUsage();
  #stopReason: string | null = null;
  #stopDetail: string | undefined;
  #billedSearches: number | undefined;
  #stopped = false;
  #progressed = false;

  constructor(watcher: Pick<RequestWatcher, "onDelta" | "onCall">, onStart: () => void) {
    this.#watcher = watcher;
    this.#onStart = onStart;
  }

  feed(text: string): boolean {
    return this.take(() => this.#parser.feed(text));
  }

  /** Takes the events that `read` gives, each as its JSON. Whether any was more than a ping. */
  take(read: (onEvent: (data: string) => void) => void): boolean {
    this.#progressed = false;
    read((data) => this.#onEvent(undefined, data));
    while (!this.#stopReason && this.#untold[0]?.closed)
      this.#watcher.onCall?.(finishBlock(this.#untold.shift() as PartialBlock) as ToolUseBlock);
    return this.#progressed;
  }

  get readState(): ReadState {
    return this.#stopped ? "ended" : "open";
  }

  finish(): Reply | undefined {
    if (!this.#stopped || !this.#stopReason) return undefined;
    const blocks = [...this.#blocks.values()];
    const search = searchOf(
      blocks.map(({ start }) => start),
      this.#billedSearches,
    );
    const content: ReplyBlock[] = [];
    for (const open of search
      ? [joinText(blocks), ...blocks.filter(({ start }) => start.type === "tool_use")]
      : blocks) {
      const block = finishBlock(open);
      if (block) content.push(replyBlockSchema.parse(block));
    }
    return {
      content,
      stopReason: this.#stopReason,
      stopDetail: this.#stopDetail,
      usage: this.#usage,
      ...(search && { search }),
    };
  }

  usageSoFar(): Usage | undefined {
    const bytes = [...this.#blocks.values()].reduce((sum, { body }) => sum + Buffer.byteLength(body), 0);
    // A gateway that streams without reporting its input leaves the cost unknown.
    return bytes > 0 && promptTokens(this.#usage) === 0 ? undefined : { ...this.#usage, output_tokens: bytes };
  }

  #onEvent(name: string | undefined, data: string): void {
    // Gateways keep a stream alive with data that is no event.
    if (name === "ping" || this.#stopped || data === "" || (!name && !data.startsWith("{"))) return;
    if (name === "error") throw new ApiError(parseJson(data) ?? data);
    const event = parseEvent(data);
    this.#progressed ||= event.type !== "ping";
    switch (event.type) {
      case "content_block_delta":
        return this.#onDelta(this.#blocks.get(event.index), event.delta);
      case "content_block_start": {
        const start: Record<string, unknown> = { ...event.content_block };
        const [body, signature] = [start.text ?? start.thinking ?? "", start.signature ?? ""] as [string, string];
        const block = { start, body, signature };
        this.#blocks.set(event.index, block);
        if (start.type === "tool_use" && this.#watcher.onCall) this.#untold.push(block);
        return;
      }
      case "content_block_stop": {
        const block = this.#blocks.get(event.index);
        if (block) block.closed = true;
        return;
      }
      case "message_start":
        // A gateway that retries in mid-stream would leave blocks of both replies.
        if (this.#blocks.size > 0) throw new Error("A second reply began before the first had ended.");
        this.#onUsage(event.message.usage);
        return this.#onStart();
      case "message_delta":
        this.#stopReason = event.delta.stop_reason ?? this.#stopReason;
        this.#stopDetail = event.delta.stop_details?.category ?? undefined;
        return this.#onUsage(event.usage);
      case "message_stop":
        this.#stopped = true;
        return;
      case "error":
        throw new ApiError(event);
      default:
        return;
    }
  }

  #onDelta(block: PartialBlock | undefined, delta: RawContentBlockDelta): void {
    if (!block) throw new Error("A delta came for a block that had not started.");
    if (delta.type === "text_delta") {
      block.body += delta.text;
      this.#watcher.onDelta?.("text", delta.text);
    } else if (delta.type === "thinking_delta") {
      block.body += delta.thinking;
      this.#watcher.onDelta?.("thinking", delta.thinking);
    } else if (delta.type === "input_json_delta") block.body += delta.partial_json;
    else if (delta.type === "signature_delta") block.signature = delta.signature;
  }

  /** Figures are running totals: a later one replaces an earlier one. */
  #onUsage(reported: unknown): void {
    const { server_tool_use, ...counts } = reportedUsageSchema.parse(reported) ?? {};
    this.#billedSearches = server_tool_use?.web_search_requests ?? this.#billedSearches;
    for (const [field, tokens] of Object.entries(counts)) {
      if (typeof tokens === "number") this.#usage[field as keyof Usage] = tokens;
    }
  }
}
