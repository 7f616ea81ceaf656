import { attempt } from "./errors.js";
import { isRecord } from "./records.js";
import { oneLine } from "./text.js";

/** `{item.title}`, `{item.First name}` or `{item.author.name}`, but not a template's `${item.title}`. */
export const ITEM_FIELD = /(?<!\$)\{item\.([^{}\n]{1,200})\}/g;
const LABEL_FIELDS = ["id", "name", "file", "path", "title", "url"];
const MAX_LABEL_CHARS = 200;
const FILE_FIELDS = ["file", "path", "filepath", "filename"];

/** An item is always text. A record is the text of a JSON object. */
export function recordOf(item: string): Record<string, unknown> | undefined {
  if (!item.startsWith("{")) return undefined;
  return attempt(() => JSON.parse(item) as Record<string, unknown>);
}

export function fieldsNamedIn(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(ITEM_FIELD), ([, name = ""]) => name))];
}

function loosely(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, "");
}

/** A field by its name, or else whatever its letter case and spacing. Dots lead into what it holds. */
export function fieldOf(holder: unknown, name: string): unknown {
  if (!isRecord(holder) && !Array.isArray(holder)) return undefined;
  const wanted = loosely(name);
  const key = Object.hasOwn(holder, name) ? name : Object.keys(holder).find((other) => loosely(other) === wanted);
  if (key !== undefined) return (holder as Record<string, unknown>)[key];
  const dot = name.indexOf(".");
  return dot === -1 ? undefined : fieldOf(fieldOf(holder, name.slice(0, dot)), name.slice(dot + 1));
}

export function valueText(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

/** The first of these fields that holds a word or a number. */
export function firstField(record: unknown, names: readonly string[]): string | undefined {
  for (const name of names) {
    const value = fieldOf(record, name);
    if (typeof value === "number" || (typeof value === "string" && value.trim() !== "")) return String(value);
  }
  return undefined;
}

/** What a person knows an item by. */
export function labelOf(item: string): string {
  const record = recordOf(item);
  if (!record) return item;
  return oneLine(firstField(record, [...LABEL_FIELDS, ...Object.keys(record)]) ?? item, MAX_LABEL_CHARS);
}

/** The path of the file that an item stands for, if it is a file at all. */
export function fileOf(item: string): string | undefined {
  const record = recordOf(item);
  return record ? firstField(record, FILE_FIELDS) : item;
}
