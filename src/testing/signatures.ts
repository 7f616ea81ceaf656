import { createHash } from "node:crypto";
import { Prompt } from "./prompt.js";
import { invalid } from "./refusal.js";
import { isThinking, openReply, type Turn } from "./turns.js";
import type { RequestBlock } from "./wire.js";

/**
 * Signs a thinking block. `previous` is the digest of everything before its turn, or the signature of the thinking
 * block before it in that turn. Nothing is stored, so a signature stays good on a server that is started later.
 */
export function sign(previous: string, type: "thinking" | "redacted_thinking", text: string): string {
  return createHash("sha256").update(`${previous}\0${type}\0${text}`).digest("base64");
}

/** The prefixes whose digests `checkSignatures` and `replySeed` need. */
export function signedPrefixes(prompt: Prompt, turns: Turn[]): number[] {
  const signed = prompt.turnStarts.filter((_, index) => turns[index]?.blocks.some(isThinking));
  return [...signed, replyStart(prompt, turns)];
}

export function checkSignatures(prompt: Prompt, turns: Turn[], digests: Map<number, string>): void {
  for (const [index, { blocks, path }] of turns.entries()) {
    let previous = digests.get(prompt.turnStarts[index] ?? 0) ?? "";
    for (const [position, block] of blocks.entries()) {
      if (!isThinking(block)) continue;
      previous = sign(previous, block.type, block.type === "thinking" ? block.thinking : "");
      if (signatureOf(block) === previous) continue;
      throw invalid(
        `${path}.content.${position}: Invalid \`${block.type}\` block: it is bound to a different conversation. ` +
          "The block, the system prompt, the tools or an earlier message has changed since it was generated.",
      );
    }
  }
}

/** What the first thinking block of the reply is signed after. */
export function replySeed(prompt: Prompt, turns: Turn[], digests: Map<number, string>): string {
  const continued = openReply(turns).findLast(isThinking);
  return continued ? signatureOf(continued) : (digests.get(replyStart(prompt, turns)) ?? "");
}

/** Identifies a reply that comes back as the last message. Thinking is left out, since a client may strip it. */
export function replyFingerprint(blocks: RequestBlock[]): string {
  const prompt = new Prompt({}, [
    { role: "assistant", blocks: blocks.filter((block) => !isThinking(block)), path: "" },
  ]);
  return prompt.digests(new Set([prompt.parts.length])).get(prompt.parts.length) ?? "";
}

function replyStart(prompt: Prompt, turns: Turn[]): number {
  return prompt.parts.length - openReply(turns).length;
}

function signatureOf(block: Extract<RequestBlock, { type: "thinking" | "redacted_thinking" }>): string {
  return block.type === "thinking" ? block.signature : block.data;
}
