import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import * as z from "zod";
import { codeOf, messageOf, UsageError } from "../base/errors.js";

/** The version of the stored format, held by the first record of every file. */
export const FORMAT = 1;

/** Every record has its number in the file and its time, in milliseconds since 1970. */
export const stamp = { n: z.number(), at: z.number() };
export type Draft<Stamped> = Stamped extends unknown ? Omit<Stamped, "n" | "at"> : never;

const NEWLINE = 0x0a;
const CHUNK_BYTES = 64 * 1024;

/** A record could not be stored, most often because the disk is full. */
export class StorageError extends Error {
  constructor(path: string, cause: unknown) {
    super(`Could not write ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Appends whole lines, each handed to the kernel before the call returns, so that a kill loses none. */
export class LineWriter {
  readonly #path: string;
  #fd: number | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  write(line: Uint8Array): void {
    try {
      const fd = this.#fd ?? this.#open();
      for (let written = 0; written < line.length; ) written += writeSync(fd, line, written);
    } catch (error) {
      // Opening again ends the torn line, so it cannot swallow the next one.
      this.close();
      throw new StorageError(this.#path, error);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #open(): number {
    const fd = openSync(this.#path, "a+", 0o600);
    this.#fd = fd;
    const { size } = fstatSync(fd);
    const last = Buffer.of(NEWLINE);
    if (size > 0) readSync(fd, last, 0, 1, size - 1);
    if (last[0] !== NEWLINE) writeSync(fd, "\n");
    return fd;
  }
}

/** Lines from byte `start` on, one in memory at a time. A missing file has none. */
function* readLines(path: string, start: number): Generator<string> {
  let fd: number;
  try {
    fd = openSync(path, "r");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return;
    throw error;
  }
  try {
    let pieces: Buffer[] = [];
    for (let position = start; ; ) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      const chunk = buffer.subarray(0, readSync(fd, buffer, 0, CHUNK_BYTES, position));
      if (chunk.length === 0) break;
      position += chunk.length;
      let from = 0;
      for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, from)) {
        yield pieces.length
          ? Buffer.concat([...pieces, chunk.subarray(from, end)]).toString()
          : chunk.toString("utf8", from, end);
        pieces = [];
        from = end + 1;
      }
      if (from < chunk.length) pieces.push(chunk.subarray(from));
    }
    if (pieces.length > 0) yield Buffer.concat(pieces).toString();
  } finally {
    closeSync(fd);
  }
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export type Warn = (message: string) => void;

/** Every intact record of a file. Each damaged line is named through `warn`; a newer format is refused. */
export function* readRecords<Stored>(
  path: string,
  schema: z.ZodType<Stored>,
  warn: Warn,
  start = 0,
): Generator<Stored> {
  let number = 0;
  for (const line of readLines(path, start)) {
    number++;
    if (line.trim() === "") continue;
    // A power cut can leave a run of NUL bytes, with a whole record after it on the same line.
    const intact = line.slice(line.lastIndexOf("\0") + 1);
    const value = parseJson(intact);
    const format = (value as { format?: unknown } | null | undefined)?.format;
    if (typeof format === "number" && format > FORMAT) {
      throw new UsageError(
        `${path} has format ${format}, and this brood reads up to ${FORMAT}. Upgrade brood to open it.`,
      );
    }
    const valid = schema.safeParse(value).success;
    if (!valid || intact !== line) warn(`${path}: line ${number} is damaged. Every intact record is kept.`);
    // zod's copy orders keys its own way, and what was sent has to be sent again byte for byte.
    if (valid) yield value as Stored;
  }
}
