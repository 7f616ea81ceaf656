import type { InputSplit } from "./cache.js";
import { inputUsage } from "./ledger.js";
import type { Reply, ReplyBlock } from "./reply.js";

/** What a response says before the model has generated anything. */
export interface Envelope {
  id: string;
  model: string;
  split: InputSplit;
  tier?: string;
}

const DELTA_FIELDS = {
  text: '"type":"text_delta","text"',
  thinking: '"type":"thinking_delta","thinking"',
  tool_use: '"type":"input_json_delta","partial_json"',
  server_tool_use: '"type":"input_json_delta","partial_json"',
};

function event(type: string, fields?: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

export const PING_EVENT = event("ping");
export const OVERLOADED_EVENT = event("error", { error: { type: "overloaded_error", message: "Overloaded" } });

function serverToolUse(reply: Reply | undefined): object | null {
  return reply?.billedSearches ? { web_search_requests: reply.billedSearches, web_fetch_requests: 0 } : null;
}

/** The whole message, or without a reply, the message as it stands at the start of a stream. */
export function messageObject({ id, model, split, tier = "standard" }: Envelope, reply?: Reply): object {
  return {
    id,
    type: "message",
    role: "assistant",
    model,
    content: reply?.blocks.map(({ block }) => block) ?? [],
    stop_reason: reply?.stopReason ?? null,
    stop_details: reply?.stopDetails ?? null,
    stop_sequence: null,
    container: null,
    diagnostics: null,
    usage: {
      ...inputUsage(split),
      output_tokens: reply?.outputTokens ?? 1,
      cache_creation: { ephemeral_5m_input_tokens: split.written5m, ephemeral_1h_input_tokens: split.written1h },
      output_tokens_details: null,
      server_tool_use: serverToolUse(reply),
      service_tier: tier,
      inference_geo: null,
      speed: null,
    },
  };
}

export function openingEvent(envelope: Envelope): string {
  return event("message_start", { message: messageObject(envelope) });
}

export function closingEvents({ split }: Envelope, reply: Reply): string {
  const delta = {
    stop_reason: reply.stopReason,
    stop_details: reply.stopDetails,
    stop_sequence: null,
    container: null,
  };
  const usage = {
    ...inputUsage(split),
    output_tokens: reply.outputTokens,
    output_tokens_details: null,
    server_tool_use: serverToolUse(reply),
  };
  return event("message_delta", { delta, usage }) + event("message_stop");
}

export function contentEvents(reply: Reply, deltaChars: number): string[] {
  const events: string[] = [];
  for (const [index, { block, streamed }] of reply.blocks.entries()) {
    events.push(event("content_block_start", { index, content_block: emptied(block) }));
    if (block.type !== "redacted_thinking" && block.type !== "web_search_tool_result") {
      // Deltas are most of what the server writes, so they skip the general serialiser.
      const head = `event: content_block_delta\ndata: {"type":"content_block_delta","index":${index},"delta":{${DELTA_FIELDS[block.type]}:`;
      // The API streams a call without arguments as one empty delta, not as "{}".
      const pieces = block.type === "tool_use" && streamed === "{}" ? [""] : splitText(streamed, deltaChars);
      for (const piece of pieces) events.push(`${head}${JSON.stringify(piece)}}}\n\n`);
    }
    if (block.type === "thinking") {
      events.push(
        event("content_block_delta", { index, delta: { type: "signature_delta", signature: block.signature } }),
      );
    }
    events.push(event("content_block_stop", { index }));
  }
  return events;
}

function emptied(block: ReplyBlock["block"]): ReplyBlock["block"] {
  switch (block.type) {
    case "text":
      return { ...block, text: "" };
    case "thinking":
      return { ...block, thinking: "", signature: "" };
    case "tool_use":
    case "server_tool_use":
      return { ...block, input: {} };
    case "redacted_thinking":
    case "web_search_tool_result":
      return block;
  }
}

function splitText(text: string, size: number): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const splitsPair = (text.codePointAt(start + size - 1) ?? 0) > 0xffff;
    const end = start + size + (splitsPair ? 1 : 0);
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}
