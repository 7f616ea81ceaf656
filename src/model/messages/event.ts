import type { RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages/messages";

export type StreamEvent = RawMessageStreamEvent | { type: "error" | "ping" };

/** A text delta as the API writes it, padding and all. */
const TEXT_DELTA =
  /^\{"type":"content_block_delta","index":(0|[1-9]\d*),"delta":\{"type":"text_delta","text":("[^"\\]*(?:\\.[^"\\]*){0,99}")\} *\} *$/;

/** The same as `JSON.parse`. Most events are text deltas, and parsing only their text takes half the time. */
export function parseEvent(data: string): StreamEvent {
  const match = TEXT_DELTA.exec(data);
  if (!match) return JSON.parse(data) as StreamEvent;
  const text = JSON.parse(match[2] as string) as string;
  return { type: "content_block_delta", index: Number(match[1]), delta: { type: "text_delta", text } };
}
