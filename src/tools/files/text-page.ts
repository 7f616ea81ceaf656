import { isAscii } from "node:buffer";
import { characterStart, fitsBytes, plural } from "../../base/text.js";
import type { ByteRange } from "../../transcript/seen-files.js";
import { CR, LF } from "./line-endings.js";
import type { OpenFile } from "./open-file.js";

const MAX_LINE_BYTES = 2000;
/** How much of a file is in memory at once. */
export const WINDOW_BYTES = 256 * 1024;
const FOOTER_BYTES = 90;
const CUT_NOTE_BYTES = 70;
/** A byte that is not UTF-8 decodes to a replacement character of three. */
const WORST_GROWTH = 3;

type Sliced = Pick<OpenFile, "size" | "slice">;

export interface PageRequest {
  /** The first line, from 1. */
  offset: number;
  limit: number;
  /** A byte of that line, from 1. If given, only that line is shown, and it may fill the page. */
  column: number | undefined;
  /** Any line may fill the page. */
  keepsLongLines?: boolean;
}

export interface Page {
  text: string;
  /** The bytes of the file that it does not show. */
  unread: ByteRange[];
}

/** Numbered lines that fit `maxBytes`, with notes on how to reach whatever was left out. */
export async function readPage(
  file: Sliced,
  request: PageRequest,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Page> {
  const lineStart = await findLine(file, request.offset, signal);
  const start = await findColumn(file, lineStart, request, signal);
  const bytes = await file.slice(start, WINDOW_BYTES);
  const render = (room: number): Page => {
    const { text, unread } = numberLines(bytes, file.size - start, request, room);
    const ranges: ByteRange[] = [[0, start], ...unread.map(([from, to]): ByteRange => [start + from, start + to])];
    return {
      text: isAscii(bytes) ? text : Buffer.from(text, "latin1").toString("utf8"),
      unread: ranges.filter(([from, to]) => from < to),
    };
  };

  const page = render(maxBytes - FOOTER_BYTES);
  return fitsBytes(page.text, maxBytes) ? page : render(Math.floor((maxBytes - FOOTER_BYTES) / WORST_GROWTH));
}

async function findLine(file: Sliced, offset: number, signal: AbortSignal): Promise<number> {
  let line = 1;
  let lineStart = 0;
  for (let position = 0; line < offset; ) {
    signal.throwIfAborted();
    const chunk = await file.slice(position, WINDOW_BYTES);
    if (chunk.length === 0) break;
    for (let at = chunk.indexOf(LF); at !== -1 && line < offset; at = chunk.indexOf(LF, at + 1)) {
      line++;
      lineStart = position + at + 1;
    }
    position += chunk.length;
  }
  const lines = lineStart < file.size ? line : line - 1;
  if (lines < offset) throw new Error(`offset ${offset} is past the end: the file has ${plural(lines, "line")}.`);
  return lineStart;
}

async function findColumn(
  file: Sliced,
  lineStart: number,
  { offset, column = 1 }: PageRequest,
  signal: AbortSignal,
): Promise<number> {
  const target = lineStart + column - 1;
  for (let position = lineStart; position < target; ) {
    signal.throwIfAborted();
    const chunk = await file.slice(position, Math.min(WINDOW_BYTES, target - position));
    if (chunk.length === 0 || chunk.includes(LF) || target >= file.size) {
      throw new Error(`column ${column} is past the end of line ${offset}.`);
    }
    position += chunk.length;
  }
  return target;
}

/** `bytes` holds the first of the `remaining` bytes of the file. The lines take at most `room`; the footer is extra. */
function numberLines(
  bytes: Buffer,
  remaining: number,
  { offset, limit, column, keepsLongLines }: PageRequest,
  room: number,
): Page {
  // Latin-1 gives a character for each byte, so lengths and columns are exact, and the page is decoded once, at the end.
  const window = bytes.toString("latin1");
  const lastLine = column === undefined ? offset + limit - 1 : offset;
  const widest = Math.min(
    column === undefined && !keepsLongLines ? MAX_LINE_BYTES : WINDOW_BYTES / 2,
    room - CUT_NOTE_BYTES,
  );
  const unread: ByteRange[] = [];
  let page = "";
  let line = offset;
  let start = 0;

  for (; line <= lastLine && start < window.length; line++) {
    const newline = window.indexOf("\n", start);
    const end = newline === -1 ? window.length : newline;
    const textEnd = newline > start && window.charCodeAt(newline - 1) === CR ? end - 1 : end;
    const isLong = textEnd - start > widest;
    const continuesPastWindow = newline === -1 && window.length < remaining;
    if (continuesPastWindow && !isLong) break;

    let row = line === offset ? `${line}\t` : `\n${line}\t`;
    const cut = isLong ? characterStart(bytes, start + widest, -1) : textEnd;
    row += window.slice(start, cut) + (isLong ? longLineNote(line, (column ?? 1) + cut - start) : "");
    if (line > offset && page.length + row.length > room) break;
    page += row;
    if (isLong) unread.push([cut, continuesPastWindow ? remaining : textEnd]);
    // Whether any line follows this one is not known without reading all of it.
    if (continuesPastWindow) return { text: `${page}\n[Any later lines start at offset=${line + 1}.]`, unread };
    start = end + 1;
  }
  if (start >= remaining) return { text: page, unread };
  const text = `${page}\n[${plural(remaining - start, "more byte")} not shown. Continue with offset=${line}.]`;
  return { text, unread: [...unread, [start, remaining]] };
}

export function longLineNote(line: number, column: number): string {
  return ` [line cut: Read offset=${line} column=${column}]`;
}
