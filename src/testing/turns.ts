import type { RedactedThinkingBlock, RequestBlock, RequestMessage, ThinkingBlock } from "./wire.js";

/** Adjacent messages of one role, merged as the API merges them. */
export interface Turn {
  role: RequestMessage["role"];
  blocks: RequestBlock[];
  /** Where the turn starts in the request, for error messages. */
  path: string;
}

export function blocksOf(content: string | RequestBlock[] | undefined): RequestBlock[] {
  if (typeof content !== "string") return content ?? [];
  return content === "" ? [] : [{ type: "text", text: content }];
}

export function mergeTurns(messages: RequestMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const [index, { role, content }] of messages.entries()) {
    const last = turns.at(-1);
    if (last?.role === role) last.blocks = last.blocks.concat(blocksOf(content));
    else turns.push({ role, blocks: blocksOf(content), path: `messages.${index}` });
  }
  return turns;
}

export function textsOf(blocks: RequestBlock[]): string[] {
  return blocks.filter((block) => block.type === "text").map((block) => block.text);
}

/** The blocks, with each tool result replaced by its content. */
export function unwrapResults(blocks: RequestBlock[]): RequestBlock[] {
  return blocks.flatMap((block) => (block.type === "tool_result" ? blocksOf(block.content) : block));
}

export function isThinking(block: RequestBlock): block is ThinkingBlock | RedactedThinkingBlock {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

/** The assistant blocks that a reply would continue: none, unless the request ends on an assistant turn. */
export function openReply(turns: Turn[]): RequestBlock[] {
  const last = turns.at(-1);
  return last?.role === "assistant" ? last.blocks : [];
}
