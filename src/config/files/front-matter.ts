import { isRecord } from "../../base/records.js";
import { UsageError } from "../../base/errors.js";
import { type Document } from "./document.js";
import { lineAt } from "./text-file.js";

export interface Markdown extends Document {
  body: string;
}

/** A top-level key with all that is written under it. */
interface Block {
  key: string;
  line: number;
  text: string;
}

/** The YAML parser takes quadratic time over many keys or anchors. */
const MAX_HEAD_LENGTH = 32_000;
const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^---[ \t]*$/m;
const KEY_LINE = /^["']?([A-Za-z_][\w-]*)["']?[ \t]*:(?!\/\/)(.*)$/s;
/** Descriptions hold sample dialogues, whose lines look like keys. */
const DIALOGUE_KEY = /^(user|assistant|context|examples?|commentary)$/i;
const STRAY_RESTRICTION = /\n(?:[ \t]*[\w-]*(?:tools|permission[-_]?mode|hooks)[ \t]*[:=]|[\w-]*tools\b)/i;
const CLOSERS: Readonly<Record<string, string>> = { "[": "]", "{": "}", '"': '"', "'": "'" };

/** Splits off the front matter, if any. Much of what people publish is not valid YAML, and is read as they meant it. */
export async function parseMarkdown(path: string, text: string): Promise<Markdown> {
  const start = OPENING.exec(text)?.[0].length;
  if (start === undefined) return { path, fields: {}, origin: () => `${path}:1`, body: text.trim() };
  const firstLine = lineAt(text, start);
  const closing = CLOSING.exec(text.slice(start));
  if (!closing) throw new UsageError(`${path}:${firstLine - 1}: the front matter has no closing --- line.`);
  const head = text.slice(start, start + closing.index);
  if (head.length > MAX_HEAD_LENGTH) {
    throw new UsageError(`${path}:${firstLine}: the front matter is over ${MAX_HEAD_LENGTH} characters.`);
  }

  const { asYaml } = await import("./yaml.js");
  const blocks = blocksOf(head, firstLine);
  return {
    path,
    fields: asYaml(head) ?? readEach(path, blocks, asYaml),
    origin: ([key]) => `${path}:${blocks.find((block) => block.key === key)?.line ?? 1}`,
    body: text.slice(start + closing.index + closing[0].length).trim(),
  };
}

function blocksOf(head: string, firstLine: number): Block[] {
  const blocks: Block[] = [];
  for (const [index, text] of head.split("\n").entries()) {
    const [, key, value = ""] = KEY_LINE.exec(text) ?? [];
    const last = blocks.at(-1);
    const line = firstLine + index;
    if (key && !(last?.key === "description" && DIALOGUE_KEY.test(key))) blocks.push({ key, line, text: value });
    else if (text.startsWith("#")) continue;
    else if (last) last.text += `\n${text}`;
    else if (text.trim()) blocks.push({ key: "", line, text });
  }
  return blocks;
}

function readEach(
  path: string,
  blocks: Block[],
  asYaml: (source: string) => Record<string, unknown> | undefined,
): Record<string, unknown> {
  const fields = new Map<string, unknown>();
  for (const { key, line, text } of blocks) {
    if (!key) throw new UsageError(`${path}:${line}: expected a line like "key: value".`);
    if (fields.has(key)) throw new UsageError(`${path}:${line}: "${key}" is given twice.`);
    const alone = asYaml(`value: ${text}`);
    fields.set(key, alone && Object.keys(alone).length === 1 ? alone.value : asWritten(text, `${path}:${line}`, key));
  }
  return Object.fromEntries(fields);
}

function asWritten(written: string, origin: string, key: string): string | string[] {
  if (STRAY_RESTRICTION.test(written)) {
    throw new UsageError(`${origin}: a line under "${key}" looks like a key. Write it unindented, as "key: value".`);
  }
  const text = written.trim().replace(/^[|>][+-]?\n\s*/, "");
  const closer = CLOSERS[text.charAt(0)];
  if (closer && !text.includes(closer, 1)) throw new UsageError(`${origin}: "${key}" has no closing ${closer}.`);
  const lines = text.split(/\n\s*/);
  return lines.every((line) => line.startsWith("- ")) ? lines.map((line) => unquote(line.slice(2))) : unquote(text);
}

function unquote(text: string): string {
  return text.trim().replace(/^(["'])(.*)\1$/s, "$2");
}

/** A list, or a string of items between commas. Commas in brackets do not count. Undefined if it is neither. */
export function listOf(value: unknown, separator = /[,\n]/): string[] | undefined {
  const written: unknown[] = Array.isArray(value) ? value : [value ?? ""];
  if (!written.every((item) => typeof item === "string")) return undefined;
  return written.flatMap((text) => {
    const items = [""];
    let depth = 0;
    for (const character of text) {
      if ("({".includes(character)) depth++;
      else if (")}".includes(character)) depth--;
      if (depth === 0 && separator.test(character)) items.push("");
      else items[items.length - 1] += character;
    }
    return items.map(unquote).filter(Boolean);
  });
}

/** Prose, also where YAML took it for a number or a list. */
export function proseOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(proseOf).join(", ");
  if (isRecord(value)) return proseOf(Object.entries(value).map(([key, item]) => `${key}: ${proseOf(item)}`));
  return typeof value === "string" ? value.replaceAll("\\n", "\n").trim() : (JSON.stringify(value ?? undefined) ?? "");
}

/** A switch, however it is spelt. Anything else is returned as it is. */
export function switchOf(value: unknown): unknown {
  if (typeof value !== "string") return value;
  return /^(true|yes|on)$/i.test(value) || (/^(false|no|off)$/i.test(value) ? false : value);
}
