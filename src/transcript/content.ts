import * as z from "zod";
import { getOrAdd } from "../base/lists.js";

// Blocks have the shape of the Messages API, so that the bytes recorded are the bytes sent.
const textBlock = z.looseObject({ type: z.literal("text"), text: z.string() });
const imageBlock = z.looseObject({
  type: z.literal("image"),
  source: z.looseObject({ type: z.literal("base64"), media_type: z.string(), data: z.string() }),
});
const toolUseBlock = z.looseObject({
  type: z.literal("tool_use"),
  id: z.string(),
  name: z.string(),
  input: z.unknown(),
});

export const toolResultBlockSchema = z.looseObject({
  type: z.literal("tool_result"),
  tool_use_id: z.string(),
  content: z.union([z.string(), z.array(z.union([textBlock, imageBlock]))]),
  is_error: z.boolean().optional(),
});

export const replyBlockSchema = z.discriminatedUnion("type", [
  textBlock,
  toolUseBlock,
  z.looseObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.looseObject({ type: z.literal("redacted_thinking"), data: z.string() }),
]);
export const textBlockSchema = textBlock;

export type TextBlock = z.infer<typeof textBlock>;
export type ToolUseBlock = z.infer<typeof toolUseBlock>;
export type ToolResultBlock = z.infer<typeof toolResultBlockSchema>;
export type ReplyBlock = z.infer<typeof replyBlockSchema>;
export type Block = ReplyBlock | ToolResultBlock;

export const toolDefinitionSchema = z.looseObject({
  name: z.string(),
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
});
export type ToolDefinition = z.infer<typeof toolDefinitionSchema>;

const definitionSizes = new WeakMap<readonly ToolDefinition[], number>();

export function sizeOfTools(tools: readonly ToolDefinition[]): number {
  return getOrAdd(definitionSizes, tools, () => Buffer.byteLength(JSON.stringify(tools)));
}

/** Stands in for a call's input that was not a JSON object, and holds the start of what the model wrote. */
export const INVALID_INPUT_KEY = "invalid_json";

export function text(value: string): TextBlock {
  return { type: "text", text: value };
}

export function toolResult(id: string, content: ToolResultBlock["content"], isError = false): ToolResultBlock {
  return { type: "tool_result", tool_use_id: id, content, ...(isError && { is_error: true }) };
}

/**
 * What a model that is not Claude needs back with a block that it wrote, such as a signature. Its client alone knows the
 * shape, and no other model is sent it. Every block of such a model's thinking has some.
 */
export function providerDataOf(block: Block): Record<string, unknown> | undefined {
  return block.providerData as Record<string, unknown> | undefined;
}

export function withoutProviderData<Given extends Block>({ providerData: _data, ...block }: Given): Given {
  return block as Given;
}

export function isThinking(block: Block): boolean {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

/** What a block of thinking says in words. Newer models write their notes between calls that way. */
export function noteOf(block: Block): string {
  return block.type === "thinking" ? block.thinking.trim() : "";
}

/** Blocks as JSON with commas between and no brackets, ready to be joined into a line or a request. */
export function serializeBlocks(blocks: readonly Block[]): string {
  const json = JSON.stringify(blocks);
  if (!json.includes("\\ud")) return json.slice(1, -1);
  // JSON escapes a surrogate only when it stands alone, and the API refuses those.
  const mend = (_key: string, value: unknown): unknown => (typeof value === "string" ? value.toWellFormed() : value);
  return JSON.stringify(blocks, mend).slice(1, -1);
}
