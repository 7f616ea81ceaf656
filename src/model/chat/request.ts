import { resultText, textOf } from "../../transcript/block-text.js";
import { type Block, providerDataOf } from "../../transcript/content.js";
import { blocksOf, type Entry } from "../../transcript/entry.js";
import { servedName } from "../catalog.js";
import type { ModelRequest } from "../client.js";
import { estimatedInputTokens } from "../usage.js";
import type { ChatDialect } from "./dialect.js";
import { reasoningFields } from "./reasoning.js";

const OPEN_TEXT = Buffer.from(',{"role":"user","content":"');
const CLOSE_TEXT = Buffer.from('"}');
const OPEN_PARTS = Buffer.from(',{"role":"user","content":[');
const OPEN_TEXT_PART = Buffer.from('{"type":"text","text":"');
const CLOSE_PARTS = Buffer.from('"}]}');
const BLANK_LINE = Buffer.from("\\n\\n");
const ABOUT_IMAGES = Buffer.from("These images belong to the tool results above.");
const ACKNOWLEDGEMENT = Buffer.from(',{"role":"assistant","content":"I have the results."}');
/** What Google documents for a call that Gemini did not make. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

/** An entry as JSON that is ready to be joined. */
interface Translation {
  /** Whole `assistant` or `tool` messages, each after a comma. */
  messages?: Buffer;
  /** Parts for the user message that follows, each before a comma. A `tool` message cannot hold an image. */
  images?: Buffer;
  /** The inside of a JSON string, for the same user message. */
  text?: Buffer;
}

const translations = new WeakMap<Entry, Translation & { dialect: ChatDialect }>();
// Siblings share their system prompt and tools, so those are serialised once for all of them.
const heads = new WeakMap<ModelRequest["tools"], { system: string; bytes: Buffer }>();

function bytesOf(json: string[]): Buffer | undefined {
  return json.length > 0 ? Buffer.from(json.join("")) : undefined;
}

function translateReply(blocks: Block[], { reasoningBack, signsCalls }: ChatDialect): Translation {
  const calls = blocks
    .filter((block) => block.type === "tool_use")
    .map((call, index) => ({
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: JSON.stringify(call.input) },
      extra_content: providerDataOf(call)?.chat ?? (signsCalls && index === 0 ? UNSIGNED : undefined),
    }));
  const content = textOf(blocks);
  const message = {
    role: "assistant",
    ...(calls.length > 0 ? { content: content || null, tool_calls: calls } : { content }),
    // Kimi takes an empty string for none.
    ...(reasoningBack === "required" && { reasoning_content: " " }),
    ...(reasoningBack !== "never" && reasoningFields(blocks, content)),
  };
  return { messages: Buffer.from(`,${JSON.stringify(message)}`) };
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

function translationOf(entry: Entry, dialect: ChatDialect): Translation {
  const known = translations.get(entry);
  if (known?.dialect === dialect) return known;
  const translation = (entry.kind === "reply" ? translateReply : translateInput)(blocksOf(entry), dialect);
  translations.set(entry, { ...translation, dialect });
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

function tailOf(request: ModelRequest, dialect: ChatDialect): Buffer {
  const { model, maxTokens, effort, conversational } = request;
  // vLLM refuses a request whose input and `max_tokens` together exceed the window.
  const room = Math.max(model.window - estimatedInputTokens(request), Math.ceil(model.window / 8));
  const name = servedName(model.id);
  const fields = {
    model: name,
    [dialect.limitField]: Math.min(
      maxTokens,
      dialect.maxTokens,
      dialect.limitField === "max_tokens" ? room : maxTokens,
    ),
    stream: true,
    ...model.sampling,
    ...(dialect.asksForUsage && { stream_options: { include_usage: true } }),
    ...(conversational && dialect.fields(name, effort)),
  };
  return Buffer.from(`],${JSON.stringify(fields).slice(1)}`);
}

/** The request's JSON in pieces. An entry is translated once, however many requests hold it. */
export function chatRequestBody(request: ModelRequest, dialect: ChatDialect): Buffer[] {
  const pieces: Buffer[] = [headOf(request)];
  const images: Buffer[] = [];
  const texts: Buffer[] = [];
  let followsTool = false;
  const endUserTurn = (): void => {
    const message = userMessage(images.splice(0), texts.splice(0));
    if (message.length > 0 && followsTool && dialect.strictTurns) pieces.push(ACKNOWLEDGEMENT);
    pieces.push(...message);
  };
  for (const entry of request.entries) {
    if (entry.kind === "reply") endUserTurn();
    const translation = translationOf(entry, dialect);
    if (translation.messages) {
      pieces.push(translation.messages);
      followsTool = entry.kind !== "reply";
    }
    if (translation.images) images.push(translation.images);
    if (translation.text) texts.push(translation.text);
  }
  endUserTurn();
  // Each message brings a comma, to follow the one before it.
  if (!request.system && pieces[1]) pieces[1] = pieces[1].subarray(1);
  pieces.push(tailOf(request, dialect));
  return pieces;
}
