import { createHash } from "node:crypto";
import { blocksOf, isThinking, type Turn } from "./turns.js";
import type { CacheControl, ImageBlock, RequestBlock, RequestBody } from "./wire.js";

export const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;
const LONG_PIECE_CHARS = 500;

export function countTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** One tool or block, in the form that is hashed: without cache markers, and with string content as a text block. */
export interface Part {
  section: "tools" | "system" | "messages";
  type: RequestBlock["type"] | "tool";
  /** Labels and content. Left apart because joining would copy every large tool result. */
  pieces: string[];
  /** Tokens from the start of the prompt to the end of this part. */
  prefixTokens: number;
  markers: CacheControl[];
}

/** A request laid out in the order that the model reads it: tools, system, messages. */
export class Prompt {
  readonly parts: Part[] = [];
  readonly images: ImageBlock[] = [];
  /** For each turn, how many parts come before it. */
  readonly turnStarts: number[] = [];
  tokens = 0;

  constructor({ tools = [], system }: Pick<RequestBody, "tools" | "system">, turns: Turn[]) {
    for (const { cache_control, ...tool } of tools) {
      const part = this.#startPart("tools", "tool", "tool");
      this.#addContent(part, JSON.stringify(tool));
      if (cache_control) part.markers.push(cache_control);
    }
    for (const block of blocksOf(system)) this.#addBlock(this.#startPart("system", block.type, "preamble"), block);
    for (const { role, blocks } of turns) {
      this.turnStarts.push(this.parts.length);
      for (const block of blocks) this.#addBlock(this.#startPart("messages", block.type, role), block);
    }
  }

  /** The digest of the first N parts for each N in `lengths`, in one pass. */
  digests(lengths: ReadonlySet<number>): Map<number, string> {
    // SHA-1 is for speed: these digests catch mistakes, not forgeries.
    const hash = createHash("sha1");
    const digests = new Map<number, string>();
    // An update costs more than hashing a label, so short pieces wait and go in together.
    let waiting = "";
    for (const [index, { pieces }] of this.parts.entries()) {
      for (const piece of pieces) {
        if (piece.length < LONG_PIECE_CHARS) waiting += piece;
        else {
          hash.update(waiting).update(piece);
          waiting = "";
        }
      }
      if (lengths.has(index + 1)) digests.set(index + 1, hash.copy().update(waiting).digest("base64"));
    }
    return digests;
  }

  #startPart(section: Part["section"], type: Part["type"], speaker: string): Part {
    const part: Part = { section, type, pieces: [`\0${speaker}`], prefixTokens: this.tokens, markers: [] };
    this.parts.push(part);
    return part;
  }

  #addContent(part: Part, content: string, label = "", tokens = countTokens(content)): void {
    // The length keeps content from passing for the label that follows it.
    part.pieces.push(`\0${label}\0${content.length}\0`, content);
    this.tokens += tokens;
    part.prefixTokens = this.tokens;
  }

  #addBlock(part: Part, block: RequestBlock): void {
    switch (block.type) {
      case "text":
        this.#addContent(part, block.text, "text");
        break;
      case "thinking":
        this.#addContent(part, block.thinking, `thinking ${block.signature}`);
        break;
      case "redacted_thinking":
        this.#addContent(part, block.data, "redacted_thinking");
        break;
      case "tool_use":
        this.#addContent(part, block.name + JSON.stringify(block.input), `tool_use ${block.id}`);
        break;
      case "tool_result":
        this.#addContent(part, "", `tool_result ${block.tool_use_id} ${block.is_error ?? false} ${block.status}`, 1);
        for (const inner of blocksOf(block.content)) this.#addBlock(part, inner);
        break;
      case "image":
        this.images.push(block);
        this.#addContent(part, Object.values(block.source).sort().join(" "), "image", IMAGE_TOKENS);
        break;
      default:
        this.#addContent(part, JSON.stringify({ ...block, cache_control: undefined }), block.type);
    }
    if (!isThinking(block) && block.cache_control) part.markers.push(block.cache_control);
  }
}
