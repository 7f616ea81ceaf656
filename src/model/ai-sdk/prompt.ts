import type { LanguageModelV3CallOptions, LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { getOrAdd } from "../../base/lists.js";
import { resultText, textOf } from "../../transcript/block-text.js";
import { type Block, providerDataOf } from "../../transcript/content.js";
import { blocksOf, type Entry } from "../../transcript/entry.js";
import type { ModelRequest } from "../client.js";

type Parts<Role extends LanguageModelV3Message["role"]> = Extract<LanguageModelV3Message, { role: Role }>["content"];

const parsed = new WeakMap<Entry, Block[]>();

function assistantParts(block: Block): Parts<"assistant"> {
  const providerOptions = providerDataOf(block)?.sdk as SharedV3ProviderOptions | undefined;
  if (block.type === "text") return [{ type: "text", text: block.text, providerOptions }];
  if (block.type === "tool_use")
    return [{ type: "tool-call", toolCallId: block.id, toolName: block.name, input: block.input, providerOptions }];
  return block.type === "thinking" && providerOptions
    ? [{ type: "reasoning", text: block.thinking, providerOptions }]
    : [];
}

/** Images follow in a user message, since most providers take none in a result. */
function messagesOf(entries: readonly Entry[], imageData: (base64: string) => unknown): LanguageModelV3Message[] {
  const messages: LanguageModelV3Message[] = [];
  const results: Parts<"tool"> = [];
  const said: Parts<"user"> = [];
  let calls: Entry["calls"];
  const endUserTurn = (): void => {
    if (results.length > 0) messages.push({ role: "tool", content: results.splice(0) });
    if (said.length > 0) messages.push({ role: "user", content: said.splice(0) });
  };
  for (const entry of entries) {
    const blocks = getOrAdd(parsed, entry, () => blocksOf(entry));
    if (entry.kind === "reply") {
      endUserTurn();
      calls = entry.calls;
      messages.push({ role: "assistant", content: blocks.flatMap(assistantParts) });
      continue;
    }
    for (const block of blocks.filter((each) => each.type === "tool_result")) {
      const toolName = calls?.find(({ id }) => id === block.tool_use_id)?.name ?? "";
      const value = `${block.is_error ? "Error: " : ""}${resultText(block)}`;
      results.push({ type: "tool-result", toolCallId: block.tool_use_id, toolName, output: { type: "text", value } });
      for (const part of typeof block.content === "string" ? [] : block.content) {
        if (part.type !== "image") continue;
        said.push({ type: "text", text: `This image belongs to the result of ${toolName} above.` });
        said.push({ type: "file", mediaType: part.source.media_type, data: imageData(part.source.data) as string });
      }
    }
    if (entry.kind !== "result") said.push({ type: "text", text: textOf(blocks) });
  }
  endUserTurn();
  return messages;
}

/** A request in the AI SDK's terms. Versions 3 and 4 of its interface differ here only in how they hold a file. */
export function callOptionsOf(
  { system, tools, entries, maxTokens }: ModelRequest,
  version: string,
): LanguageModelV3CallOptions {
  const messages = messagesOf(entries, (data) => (version === "v3" ? data : { type: "data", data }));
  return {
    prompt: system ? [{ role: "system", content: system.toWellFormed() }, ...messages] : messages,
    maxOutputTokens: maxTokens,
    ...(tools.length > 0 && {
      // Left to itself, OpenAI makes every parameter a required one.
      tools: tools.map(({ name, description, input_schema }) => ({
        type: "function",
        name,
        description,
        inputSchema: input_schema,
        strict: false,
      })),
    }),
  };
}
