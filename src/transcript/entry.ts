import { BYTES_PER_TOKEN } from "../base/text.js";
import type { Bytes } from "./bytes.js";
import { type Block, serializeBlocks } from "./content.js";

/** The most that current models count for one image, however large. */
const IMAGE_TOKENS = 4800;

/** One record's share of the conversation. It is the bytes that are sent, mostly left on disk, and is seldom parsed. */
export interface Entry {
  readonly n: number;
  readonly kind: "prompt" | "message" | "reports" | "notice" | "summary" | "reply" | "result";
  readonly bytes: Bytes;
  /** The size in bytes of text. An image counts for its tokens, not its encoding. */
  readonly size: number;
  /** For a result, the tool that gave it. */
  readonly tool: string | undefined;
  readonly hasImage: boolean;
  /** For a reply, its calls. */
  readonly calls: readonly { id: string; name: string }[] | undefined;
  /** For a reply that holds provider data, the model that wrote it. */
  readonly boundTo?: string;
}

export function makeEntry(
  n: number,
  kind: Entry["kind"],
  blocks: readonly Block[],
  bytes: Bytes = Buffer.from(serializeBlocks(blocks)),
  tool?: string,
): Entry {
  let size = bytes.length;
  let hasImage = false;
  let calls: { id: string; name: string }[] | undefined;
  for (const block of blocks) {
    if (block.type === "tool_use") (calls ??= []).push({ id: block.id, name: block.name });
    if (block.type !== "tool_result" || typeof block.content === "string") continue;
    for (const part of block.content) {
      if (part.type !== "image") continue;
      size += IMAGE_TOKENS * BYTES_PER_TOKEN - part.source.data.length;
      hasImage = true;
    }
  }
  return { n, kind, bytes, size, tool, hasImage, calls };
}

export function blocksOf(entry: Entry): Block[] {
  return JSON.parse(`[${entry.bytes.toString()}]`) as Block[];
}

export function sizeOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, entry) => sum + entry.size, 0);
}
