import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import * as z from "zod";
import { roomFor } from "../base/descriptors.js";
import { attempt, codeOf, messageOf, UsageError } from "../base/errors.js";
import { fitsBytes } from "../base/text.js";
import { type GrowingFile, StoredBytes } from "./bytes.js";
import { migrate } from "./migrate.js";

/** The version of the stored format, held by the first record of every file. */
export const FORMAT = 2;

/** Every record has its number in the file and its time, in milliseconds since 1970. */
export const stamp = { n: z.number(), at: z.number() };
export type Draft<Stamped> = Stamped extends unknown ? Omit<Stamped, "n" | "at"> : never;

const NEWLINE = 0x0a;
const CHUNK_BYTES = 64 * 1024;
const MAX_LINE_BYTES = 256 * 2 ** 20;
const MAX_DAMAGE_NAMED = 20;

/** A record could not be stored, most often because the disk is full. */
export class StorageError extends Error {
  constructor(path: string, cause: unknown) {
    super(`Could not write ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Before a run is at work, a full disk refuses it. */
export function asRefusal(error: unknown): unknown {
  return error instanceof StorageError ? new UsageError(`${error.message}. Free some space, and try again.`) : error;
}

const encoded = Buffer.allocUnsafeSlow(4 * CHUNK_BYTES);

/** Valid until the next call. A buffer for each line would be garbage outside the heap, which forces full collections. */
function encode(line: string): Buffer {
  return fitsBytes(line, encoded.length) ? encoded.subarray(0, encoded.write(line)) : Buffer.from(line);
}

/** Those with a descriptor, oldest first. Any number of agents may wait for their children, and a writer can open its file again. */
const openWriters = new Set<LineWriter>();

/** Appends whole lines, each handed to the kernel before the call returns, so that a kill loses none. */
export class LineWriter implements GrowingFile {
  readonly path: string;
  #fd: number | undefined;
  #size = 0;

  constructor(path: string) {
    this.path = path;
  }

  /** Gives the line as it now stands in the file. */
  write(line: string | Buffer): StoredBytes {
    const bytes = typeof line === "string" ? encode(line) : line;
    try {
      const fd = this.#fd ?? this.#open();
      for (let written = 0; written < bytes.length; ) written += writeSync(fd, bytes, written);
    } catch (error) {
      // Opening again ends the torn line, so it cannot swallow the next one.
      this.close();
      throw new StorageError(this.path, error);
    }
    this.#size += bytes.length;
    return new StoredBytes(this, this.#size - bytes.length, bytes.length);
  }

  read(target: Buffer, position: number): number {
    const fd = this.#fd ?? openSync(this.path, "r");
    try {
      return readSync(fd, target, 0, target.length, position);
    } finally {
      if (fd !== this.#fd) closeSync(fd);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    openWriters.delete(this);
  }

  #open(): number {
    const [oldest] = openWriters;
    if (openWriters.size >= roomFor("openTranscripts")) oldest?.close();
    const fd = openSync(this.path, "a+", 0o600);
    this.#fd = fd;
    openWriters.add(this);
    const { size } = fstatSync(fd);
    const last = Buffer.of(NEWLINE);
    if (size > 0) readSync(fd, last, 0, 1, size - 1);
    this.#size = last[0] === NEWLINE ? size : size + writeSync(fd, "\n");
    return fd;
  }
}

/** How far a file has been read. */
export interface Cursor {
  /** The byte after the last line break that was read. */
  offset: number;
  /** Lines before that byte. */
  lines: number;
}

/**
 * Lines from the cursor on, one in memory at a time; the cursor moves with them. A missing file has none. In a file that
 * `isGrowing`, a last line with no line break is still being written, and is left for the next read.
 */
export function* readLines(path: string, cursor: Cursor, isGrowing = false): Generator<string> {
  let fd: number;
  try {
    fd = openSync(path, "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return;
    throw error;
  }
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let pieces: Buffer[] = [];
    for (let position = cursor.offset; ; ) {
      const chunk = buffer.subarray(0, readSync(fd, buffer, 0, CHUNK_BYTES, position));
      if (chunk.length === 0) break;
      let from = 0;
      for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, from)) {
        cursor.offset = position + end + 1;
        cursor.lines++;
        yield pieces.length
          ? Buffer.concat([...pieces, chunk.subarray(from, end)]).toString()
          : chunk.toString("utf8", from, end);
        pieces = [];
        from = end + 1;
      }
      // No record is that long. A NUL in place of its start marks the line as damaged.
      if (pieces.length * CHUNK_BYTES > MAX_LINE_BYTES) pieces = [Buffer.of(0)];
      if (from < chunk.length) pieces.push(Buffer.from(chunk.subarray(from)));
      position += chunk.length;
    }
    if (pieces.length === 0 || isGrowing) return;
    cursor.lines++;
    yield Buffer.concat(pieces).toString();
  } finally {
    closeSync(fd);
  }
}

/** The type of the record on a line, at a small part of the cost of parsing it. */
export function typeOfLine(line: string): string | undefined {
  return /"type": ?"(\w+)"/.exec(line)?.[1];
}

export function parseJson(line: string): unknown {
  return attempt(() => JSON.parse(line));
}

export type Warn = (message: string) => void;
export const ignore: Warn = () => undefined;

export interface ReadOptions {
  cursor?: Cursor;
  isGrowing?: boolean;
  /** Lines that this rules out are not parsed, and so not found to be damaged. */
  only?: (line: string) => boolean;
}

/** Every intact record of a file. Damaged lines are named through `warn`; an older format is migrated, and a newer refused. */
export function* readRecords<Stored>(
  path: string,
  schema: z.ZodType<Stored>,
  warn: Warn,
  { cursor = { offset: 0, lines: 0 }, isGrowing, only }: ReadOptions = {},
): Generator<Stored> {
  let damaged = 0;
  for (const line of readLines(path, cursor, isGrowing)) {
    if (line.trim() === "" || only?.(line) === false) continue;
    // A power cut can leave a run of NUL bytes, with a whole record after it on the same line.
    const intact = line.includes("\0") ? line.slice(line.lastIndexOf("\0") + 1) : line;
    const value = parseJson(intact);
    const format = (value as { format?: unknown } | null | undefined)?.format;
    if (typeof format === "number" && format > FORMAT) {
      throw new UsageError(
        `${path} has format ${format}, and this brood reads up to ${FORMAT}. Upgrade brood to open it.`,
      );
    }
    migrate(value);
    const valid = schema.safeParse(value).success;
    if ((!valid || intact !== line) && ++damaged <= MAX_DAMAGE_NAMED)
      warn(`${path}: line ${cursor.lines} is damaged. Every intact record is kept.`);
    // zod's copy orders keys its own way, and what was sent has to be sent again byte for byte.
    if (valid) yield value as Stored;
  }
  if (damaged > MAX_DAMAGE_NAMED) warn(`${path}: ${damaged} lines are damaged in all.`);
}
