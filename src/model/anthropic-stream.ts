import { APIError } from "@anthropic-ai/sdk/core/error";
import type { RawContentBlockDelta, RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages/messages";
import { createParser } from "eventsource-parser";
import * as z from "zod";
import { INVALID_INPUT_KEY, type ReplyBlock, replyBlockSchema } from "../transcript/content.js";
import { emptyUsage, type Usage } from "../transcript/usage.js";
import type { Reply, RequestWatcher } from "./provider.js";

const count = z.number().nonnegative().nullish();
const reportedUsageSchema = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .nullish();

interface OpenBlock {
  start: Record<string, unknown>;
  /** Its text, thinking or JSON so far. */
  body: string;
  signature: string;
}

function parseInput(json: string): unknown {
  try {
    const input: unknown = JSON.parse(json);
    if (typeof input === "object" && input !== null && !Array.isArray(input)) return input;
  } catch {
    // The model is told, through the call's result.
  }
  return { [INVALID_INPUT_KEY]: json.slice(0, 500) };
}

/** The block as it can be sent back, or nothing if the API would refuse it. */
function finishBlock({ start, body, signature }: OpenBlock): unknown {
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

/** Builds a reply from the text of its event stream. An error event is thrown as the SDK's `APIError`. */
export class ReplyAssembler {
  readonly #watcher: Pick<RequestWatcher, "onDelta">;
  readonly #onStart: () => void;
  readonly #parser = createParser({ onEvent: ({ event, data }) => this.#onEvent(event, data) });
  readonly #blocks = new Map<number, OpenBlock>();
  readonly #usage = emptyUsage();
  #stopReason: string | null = null;
  #stopDetail: string | undefined;
  #stopped = false;
  #progressed = false;

  constructor(watcher: Pick<RequestWatcher, "onDelta">, onStart: () => void) {
    this.#watcher = watcher;
    this.#onStart = onStart;
  }

  /** Whether the text completed any event but a ping. */
  feed(text: string): boolean {
    this.#progressed = false;
    this.#parser.feed(text);
    return this.#progressed;
  }

  /** The reply, if the stream got to its end. */
  finish(): Reply | undefined {
    if (!this.#stopped || !this.#stopReason) return undefined;
    const content: ReplyBlock[] = [];
    for (const open of this.#blocks.values()) {
      const block = finishBlock(open);
      if (block) content.push(replyBlockSchema.parse(block));
    }
    return { content, stopReason: this.#stopReason, stopDetail: this.#stopDetail, usage: this.#usage };
  }

  #onEvent(name: string | undefined, data: string): void {
    if (name === "ping" || this.#stopped) return;
    const event = JSON.parse(data) as RawMessageStreamEvent | { type: "error" | "ping" };
    this.#progressed ||= event.type !== "ping";
    switch (event.type) {
      case "content_block_delta":
        return this.#onDelta(this.#blocks.get(event.index), event.delta);
      case "content_block_start": {
        const start: Record<string, unknown> = { ...event.content_block };
        const [body, signature] = [start.text ?? start.thinking ?? "", start.signature ?? ""] as [string, string];
        this.#blocks.set(event.index, { start, body, signature });
        return;
      }
      case "message_start":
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
        throw new APIError(undefined, event, undefined, undefined);
      default:
        return;
    }
  }

  #onDelta(block: OpenBlock | undefined, delta: RawContentBlockDelta): void {
    if (!block) throw new Error("A delta came for a block that had not started.");
    if (delta.type === "text_delta") {
      block.body += delta.text;
      this.#watcher.onDelta?.("text", delta.text);
    } else if (delta.type === "thinking_delta") {
      block.body += delta.thinking;
      this.#watcher.onDelta?.("thinking", delta.thinking);
    } else if (delta.type === "input_json_delta") block.body += delta.partial_json;
    else if (delta.type === "signature_delta") block.signature += delta.signature;
  }

  /** Figures are running totals: a later one replaces an earlier one. */
  #onUsage(reported: unknown): void {
    for (const [field, tokens] of Object.entries(reportedUsageSchema.parse(reported) ?? {})) {
      if (typeof tokens === "number") this.#usage[field as keyof Usage] = tokens;
    }
  }
}
