import { isUtf8 } from "node:buffer";
import { extname } from "node:path";
import { gunzipSync } from "node:zlib";
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { lineAt, notUtf8, readBytes, textOf } from "../files/text-file.js";
import { isJsonLines, parseJson, parseJsonLines } from "./parse-json.js";
import { parseTable, type TableHints } from "./parse-table.js";
import type { Value } from "./value.js";

const LFS_POINTER = "version https://git-lfs";

export function endingOf(path: string): string {
  return extname(path.replace(/\.gz$/i, "")).toLowerCase();
}

export function isTable(path: string): boolean {
  return /^\.(csv|tsv|tab)$/.test(endingOf(path));
}

export function isJson(path: string): boolean {
  return /^\.(json[cl]?|ndjson)$/.test(endingOf(path));
}

/** The file's bytes, unpacked if they are gzip. */
export function dataBytes(path: string, maxBytes: number): Buffer {
  const bytes = readBytes(path, maxBytes);
  if (bytes === undefined) throw new UsageError(`${path}: there is no such file.`);
  if (bytes.toString("latin1", 0, LFS_POINTER.length) === LFS_POINTER)
    throw new UsageError(`${path}:1: is a Git LFS pointer, and not the data. Run \`git lfs pull\` in its repository.`);
  // A browser may have unpacked it and kept its name.
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    const isTooLarge = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
    const why = isTooLarge ? `it is over ${maxBytes / 2 ** 20} MiB` : `${messageOf(error)}. Is the download complete?`;
    throw new UsageError(`${path}:1: cannot be unpacked: ${why}${isTooLarge ? "." : ""}`);
  }
}

export function dataText(path: string, bytes: Buffer): string {
  const text = textOf(bytes, path);
  // Datasets scraped from the web do hold the replacement character itself.
  const bad = text.indexOf("\uFFFD");
  if (bad !== -1 && !isUtf8(bytes)) throw new UsageError(notUtf8(`${path}:${lineAt(text, bad)}`));
  return text;
}

export function refuseUnreadable(path: string): void {
  const ending = endingOf(path);
  if (/^\.(xlsx?|ods|numbers|parquet|arrow)$/.test(ending))
    throw new UsageError(`${path}:1: ${ending} files are not read. Save it as CSV or JSONL.`);
  if (/^\.(zip|tar|tgz|bz2|xz|zst|7z)$/.test(ending))
    throw new UsageError(`${path}:1: is a ${ending} archive. Unpack it, and name the dataset in it.`);
}

/** A table or JSON, by the file's name. Nothing for any other name. */
export function parseData(path: string, text: string, hints: TableHints): Value | undefined {
  if (/^\s*```/.test(text)) throw new UsageError(`${path}:1: starts with a Markdown fence. Remove the \`\`\` lines.`);
  if (isTable(path)) return parseTable(path, text, hints);
  if (!isJson(path)) return undefined;
  const isLines = isJsonLines(text) || (/^\.(jsonl|ndjson)$/.test(endingOf(path)) && !/^\s*(\[|\{\s*\n)/.test(text));
  return isLines ? parseJsonLines(path, text) : parseJson(path, text);
}
