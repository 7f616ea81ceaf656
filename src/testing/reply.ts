import { BYTES_PER_TOKEN, countTokens } from "./prompt.js";
import { playSearches, type SearchResultBlock, type SearchUseBlock } from "./searches.js";
import { sign } from "./signatures.js";
import type { ScriptedBlock, ScriptedMessage, ScriptedRequest } from "./types.js";
import type { RedactedThinkingBlock, TextBlock, ThinkingBlock, ToolUseBlock } from "./wire.js";

export interface ReplyBlock {
  block:
    | TextBlock
    | ThinkingBlock
    | RedactedThinkingBlock
    | (ToolUseBlock & { caller: { type: "direct" } })
    | SearchUseBlock
    | SearchResultBlock;
  /** What the block's deltas add up to. For a call, this JSON may be cut or broken. */
  streamed: string;
}

export interface Reply {
  blocks: ReplyBlock[];
  stopReason: string;
  stopDetails: unknown;
  outputTokens: number;
  billedSearches: number;
}

/** Turns what the script said into what a model would send: cut at `max_tokens`, with ids and signatures. */
export function composeReply(message: ScriptedMessage, request: ScriptedRequest, signatureSeed: string): Reply {
  const showThinking = request.body.thinking?.display === "summarized";
  const { searchBlocks, billedSearches } = playSearches(message.searches ?? [], request);
  const blocks = searchBlocks.map(
    (block): ReplyBlock => ({ block, streamed: block.type === "server_tool_use" ? JSON.stringify(block.input) : "" }),
  );
  let signature = signatureSeed;
  let room = request.maxTokens;
  let cut = false;

  for (const scripted of scriptedBlocks(message)) {
    const whole = generatedText(scripted);
    // A call's name comes whole or not at all.
    const nameTokens = scripted.type === "tool_use" ? countTokens(scripted.name) : 0;
    const tokens = Math.max(1, nameTokens + countTokens(whole));
    cut = tokens > room;
    if (room <= nameTokens) break;
    const text = cut ? firstBytes(whole, (room - nameTokens) * BYTES_PER_TOKEN) : whole;
    room = Math.max(0, room - tokens);

    if (scripted.type === "text") {
      blocks.push({ block: { type: "text", text, citations: null }, streamed: text });
    } else if (scripted.type === "tool_use") {
      const id = scripted.id ?? `toolu_${request.index}_${blocks.length}`;
      const { type, name } = scripted;
      blocks.push({ block: { type, id, name, input: parseInput(text), caller: { type: "direct" } }, streamed: text });
    } else if (scripted.type === "thinking") {
      const thinking = showThinking ? text : "";
      signature = sign(signature, "thinking", thinking);
      blocks.push({ block: { type: "thinking", thinking, signature }, streamed: thinking });
    } else {
      signature = sign(signature, "redacted_thinking", "");
      blocks.push({ block: { type: "redacted_thinking", data: signature }, streamed: "" });
    }
    if (cut) break;
  }

  const naturalStop = blocks.some(({ block }) => block.type === "tool_use") ? "tool_use" : "end_turn";
  const generated = cut ? request.maxTokens : Math.max(1, request.maxTokens - room);
  return {
    blocks,
    billedSearches,
    stopReason: cut ? "max_tokens" : (message.stopReason ?? naturalStop),
    stopDetails: cut ? null : (message.stopDetails ?? null),
    outputTokens: Math.min(request.maxTokens, Math.ceil(message.outputTokens ?? generated)),
  };
}

function scriptedBlocks({ blocks, thinking, text, calls = [] }: ScriptedMessage): ScriptedBlock[] {
  if (blocks) return blocks;
  const implied: ScriptedBlock[] = [];
  if (thinking !== undefined) implied.push({ type: "thinking", thinking });
  if (text) implied.push({ type: "text", text });
  return implied.concat(calls.map((call) => ({ type: "tool_use", ...call })));
}

function generatedText(block: ScriptedBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "thinking":
      return block.thinking;
    case "redacted_thinking":
      return block.data ?? "";
    case "tool_use":
      return block.rawInput ?? JSON.stringify(block.input ?? {});
  }
}

/** Never ends within a character. */
function firstBytes(text: string, byteCount: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(byteCount)).read);
}

function parseInput(json: string): Record<string, unknown> {
  try {
    return JSON.parse(json) as Record<string, unknown>;
  } catch {
    return {};
  }
}
