import { BYTES_PER_TOKEN } from "../../base/text.js";
import { resultText, textOf } from "../../transcript/block-text.js";
import { type Block } from "../../transcript/content.js";
import { blocksOf, type Entry, sizeOf } from "../../transcript/entry.js";
import type { ModelRequest } from "../client.js";

const OPEN_TEXT = Buffer.from(',{"role":"user","content":"');
const CLOSE_TEXT = Buffer.from('"}');
const OPEN_PARTS = Buffer.from(',{"role":"user","content":[');
const OPEN_TEXT_PART = Buffer.from('{"type":"text","text":"');
const CLOSE_PARTS = Buffer.from('"}]}');
const BLANK_LINE = Buffer.from("\\n\\n");
const ABOUT_IMAGES = Buffer.from("These images belong to the tool results above.");

/** An entry as JSON that is ready to be joined. */
interface Translation {
  /** Whole `assistant` or `tool` messages, each after a comma. */
  messages?: Buffer;
  /** Parts for the user message that follows, each before a comma. A `tool` message cannot hold an image. */
  images?: Buffer;
  /** The inside of a JSON string, for the same user message. */
  text?: Buffer;
}

const translations = new WeakMap<Entry, Translation>();
// Siblings share their system prompt and tools, so those are serialised once for all of them.
const heads = new WeakMap<ModelRequest["tools"], { system: string; bytes: Buffer }>();

/** The name by which the server knows a model. */
export function servedName(model: string): string {
  return model.replace(/^openai\//, "");
}

function bytesOf(json: string[]): Buffer | undefined {
  return json.length > 0 ? Buffer.from(json.join("")) : undefined;
}

function translateReply(blocks: Block[]): Translation {
  const calls = blocks
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }) => ({ id, type: "function", function: { name, arguments: JSON.stringify(input) } }));
  const content = textOf(blocks);
  const fields = calls.length > 0 ? { content: content || null, tool_calls: calls } : { content };
  return { messages: Buffer.from(`,${JSON.stringify({ role: "assistant", ...fields })}`) };
}

function translateInput(blocks: Block[]): Translation {
  const messages: string[] = [];
  const images: string[] = [];
  for (const block of blocks) {
    if (block.type !== "tool_result") continue;
    // The format has no flag for a call that failed.
    const content = `${block.is_error ? "Error: " : ""}${resultText(block)}`;
    messages.push(`,${JSON.stringify({ role: "tool", tool_call_id: block.tool_use_id, content })}`);
    for (const part of typeof block.content === "string" ? [] : block.content) {
      if (part.type !== "image") continue;
      const url = `data:${part.source.media_type};base64,${part.source.data}`;
      images.push(`${JSON.stringify({ type: "image_url", image_url: { url } })},`);
    }
  }
  const text = textOf(blocks);
  return {
    messages: bytesOf(messages),
    images: bytesOf(images),
    text: text === "" ? undefined : Buffer.from(JSON.stringify(text).slice(1, -1)),
  };
}

function translationOf(entry: Entry): Translation {
  let translation = translations.get(entry);
  if (!translation) {
    translation = (entry.kind === "reply" ? translateReply : translateInput)(blocksOf(entry));
    translations.set(entry, translation);
  }
  return translation;
}

/** One user message for all of a turn, and a plain string if it can be: many chat templates take nothing else. */
function userMessage(images: Buffer[], texts: Buffer[]): Buffer[] {
  const joined = (all: Buffer[]): Buffer[] => all.flatMap((text) => [BLANK_LINE, text]).slice(1);
  if (images.length > 0)
    return [OPEN_PARTS, ...images, OPEN_TEXT_PART, ...joined([ABOUT_IMAGES, ...texts]), CLOSE_PARTS];
  return texts.length > 0 ? [OPEN_TEXT, ...joined(texts), CLOSE_TEXT] : [];
}

function headOf({ system, tools }: ModelRequest): Buffer {
  const known = heads.get(tools);
  if (known?.system === system) return known.bytes;
  const functions = tools.map(({ name, description, input_schema }) => ({
    type: "function",
    function: { name, description, parameters: input_schema },
  }));
  const messages = system ? [{ role: "system", content: system.toWellFormed() }] : [];
  const bytes = Buffer.from(JSON.stringify({ ...(tools.length > 0 && { tools: functions }), messages }).slice(0, -2));
  heads.set(tools, { system, bytes });
  return bytes;
}

/** A high estimate of a request's input. */
export function estimatedInputTokens(request: ModelRequest): number {
  return Math.ceil((headOf(request).length + sizeOf(request.entries)) / BYTES_PER_TOKEN);
}

function tailOf(request: ModelRequest, isOpenAI: boolean): Buffer {
  const { model, maxTokens, effort, conversational } = request;
  // vLLM refuses a request whose input and `max_tokens` together exceed the window.
  const room = Math.max(model.window - estimatedInputTokens(request), Math.ceil(model.window / 8));
  const fields = {
    model: servedName(model.id),
    // OpenAI's reasoning models refuse the older name, and several other servers ignore the newer.
    ...(isOpenAI ? { max_completion_tokens: maxTokens } : { max_tokens: Math.min(maxTokens, room) }),
    stream: true,
    ...model.sampling,
    stream_options: { include_usage: true },
    ...(effort && conversational && { reasoning_effort: effort }),
  };
  return Buffer.from(`],${JSON.stringify(fields).slice(1)}`);
}

/** The request's JSON in pieces. An entry is translated once, however many requests hold it. */
export function chatRequestBody(request: ModelRequest, isOpenAI: boolean): Buffer[] {
  const pieces: Buffer[] = [headOf(request)];
  const images: Buffer[] = [];
  const texts: Buffer[] = [];
  const endUserTurn = (): void => void pieces.push(...userMessage(images.splice(0), texts.splice(0)));
  for (const entry of request.entries) {
    if (entry.kind === "reply") endUserTurn();
    const translation = translationOf(entry);
    if (translation.messages) pieces.push(translation.messages);
    if (translation.images) images.push(translation.images);
    if (translation.text) texts.push(translation.text);
  }
  endUserTurn();
  // Each message brings a comma, to follow the one before it.
  if (!request.system && pieces[1]) pieces[1] = pieces[1].subarray(1);
  pieces.push(tailOf(request, isOpenAI));
  return pieces;
}
