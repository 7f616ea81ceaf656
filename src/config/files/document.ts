import type * as z from "zod";
import { UsageError } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";

export type KeyPath = readonly (string | number)[];

/** The fields of a JSON file or of front matter, and where each was written. */
export interface Document {
  path: string;
  fields: Record<string, unknown>;
  /** `file:line` of that value, or of the nearest one that holds it. */
  origin(this: void, keys: KeyPath): string;
}

/** Checks `value`, which stands at `at` in the document, and names the line of the first thing wrong with it. */
export function parseAt<Parsed>(schema: z.ZodType<Parsed>, value: unknown, document: Document, at: KeyPath): Parsed {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0] as z.core.$ZodIssue;
  const keys = [...at, ...(issue.path as KeyPath)];
  const joint = issue.message.startsWith("must") ? " " : ": ";
  throw new UsageError(`${document.origin(keys)}: ${keys.join(".")}${joint}${issue.message}.`);
}

/** The object at `keys`, as a document of its own. It is empty if there is no object there. */
export function documentAt({ path, fields, origin }: Document, keys: KeyPath): Document {
  const value = keys.reduce<unknown>((holder, key) => (holder as Record<string, unknown> | undefined)?.[key], fields);
  return { path, fields: isRecord(value) ? value : {}, origin: (rest) => origin([...keys, ...rest]) };
}

/** For a file that may hold its content under `key`, or leave that level out. */
export function underKey(document: Document, key: string): Document {
  const { path, fields, origin } = document;
  return key in fields ? document : { path, fields: { [key]: fields }, origin: (keys) => origin(keys.slice(1)) };
}
