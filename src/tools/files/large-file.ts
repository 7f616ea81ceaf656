import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { LF } from "./line-endings.js";
import { type RipgrepCall, ripgrep } from "./ripgrep.js";

/** Ripgrep holds a whole line, and 16 bytes for each match in it. So it gets a larger file from us, with long lines in pieces. */
export const LARGE_FILE_BYTES = 2 * 1024 * 1024;
const PIECE_BYTES = 1024 * 1024;
/** A match up to this long is whole in one piece or the next. */
const OVERLAP_BYTES = 16 * 1024;
/** The byte on each side of a cut is no character, so that `^` and `$` match nothing there. */
const CUT = Buffer.of(0xff, LF, 0xff);

/** A piece that continues a line: its own line number as ripgrep counts, and how many bytes of the line come before it. */
interface Piece {
  line: number;
  skipped: number;
}

/** The file, with a line break after each piece of a long line. `pieces` grows ahead of what is yielded. */
async function* inPieces(path: string, pieces: Piece[]): AsyncIterable<Buffer> {
  let [line, lineBytes, pieceBytes] = [1, 0, 0];
  for await (const chunk of createReadStream(path, { highWaterMark: PIECE_BYTES / 4 }) as AsyncIterable<Buffer>) {
    let lineStart = 0;
    for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, lineStart)) {
      [line, lineBytes, pieceBytes] = [line + 1, 0, 0];
      lineStart = end + 1;
    }
    lineBytes += chunk.length - lineStart;
    pieceBytes += chunk.length - lineStart;
    yield chunk;
    if (pieceBytes < PIECE_BYTES) continue;
    const overlap = chunk.subarray(-OVERLAP_BYTES);
    pieces.push({ line: ++line, skipped: lineBytes - overlap.length });
    pieceBytes = 0;
    yield Buffer.concat([CUT, overlap]);
  }
}

/** As ripgrep would tell it in a folder. A byte order mark says that the zeros are UTF-16. */
export async function isBinary(path: string): Promise<boolean> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read().finally(() => file.close());
  return buffer.subarray(0, bytesRead).includes(0) && !["fffe", "feff"].includes(buffer.toString("hex", 0, 2));
}

/**
 * Searches one file as `ripgrep` would, in little memory however long its lines are. Lines of content, which must have
 * their number and column, reach `onLine` as if the file had been searched whole.
 */
export function searchLargeFile(
  call: RipgrepCall & { file: string },
  onLine: (line: string) => boolean,
): Promise<void> {
  const pieces: Piece[] = [];
  const eachMatch = call.flags.includes("--only-matching");
  let cuts = 0;
  let last = { line: 0, column: 0 };
  return ripgrep({ ...call, input: inPieces(join(call.folder, call.file), pieces) }, (printed) => {
    const output = printed.replace(/^<stdin>/, () => `./${call.file}`);
    // oxlint-disable-next-line no-control-regex
    const [start, name, lineText, columnText] = /^([^\0]*\0)(\d+)(?::(\d+):|-)/.exec(output) ?? [];
    if (start === undefined) return onLine(output);
    while ((pieces[cuts]?.line ?? Number.POSITIVE_INFINITY) <= Number(lineText)) cuts++;
    const piece = pieces[cuts - 1]?.line === Number(lineText) ? pieces[cuts - 1] : undefined;
    const line = Number(lineText) - cuts;
    const column = columnText ? Number(columnText) + (piece ? piece.skipped - 1 : 0) : 0;
    if (piece && !column) return true;
    if (line === last.line && (column <= last.column || (last.column > 0 && !eachMatch))) return true;
    last = { line, column };
    const text = output.slice(start.length);
    return onLine(`${name}${line}${column ? `:${column}:` : "-"}${piece && !eachMatch ? `…${text.slice(1)}` : text}`);
  });
}
