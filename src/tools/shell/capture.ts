import { isUtf8 } from "node:buffer";
import { characterStart, headBytes } from "../../base/text.js";
import { MAX_SAVED_BYTES, OutputFile } from "./output-file.js";

/** Control characters that text does not use, and what bytes that are not UTF-8 decode to. */
const NOT_TEXT = /[^\P{Cc}\s\b\u001b]|\uFFFD/gu; // oxlint-disable-line no-control-regex
const BINARY_SHARE = 0.1;
const HEAD_SHARE = 0.4;

/** Keeps the start and end of a command's output in memory, and saves the output to a file once it outgrows a result. */
export class OutputCapture {
  readonly #maxBytes: number;
  readonly #path: string;
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);
  #totalBytes = 0;
  #file: OutputFile | undefined;
  #finished = false;

  constructor(maxBytes: number, path: string) {
    this.#maxBytes = maxBytes;
    this.#path = path;
  }

  /** Output that comes after `finish` is dropped. */
  add(chunk: Buffer): void {
    if (this.#finished) return;
    this.#totalBytes += chunk.length;
    if (this.#totalBytes > this.#maxBytes) this.#save().append(chunk);
    const headRoom = this.#maxBytes - this.#head.length;
    if (headRoom > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, headRoom)]);
    const recent = chunk.length >= this.#maxBytes ? chunk : Buffer.concat([this.#tail, chunk]);
    this.#tail = recent.subarray(-this.#maxBytes);
  }

  /** The text for the model, ending with `ending` if that is not empty. */
  finish(ending: string): string {
    this.#finished = true;
    const lastLine = ending && `\n${ending}`;
    const room = this.#maxBytes - Buffer.byteLength(lastLine);
    const text = headBytes(this.#describe(room), room).trimEnd();
    this.#file?.close();
    return text ? text + lastLine : ending || "(no output)";
  }

  #describe(room: number): string {
    if (looksBinary(Buffer.concat([this.#head, this.#tail]))) {
      return `[${this.#totalBytes} bytes of binary output, not shown. ${this.#whereSaved()}]`;
    }
    if (this.#totalBytes <= room) return decode(this.#head);

    const gap = (dropped: number): string => `\n[${dropped} bytes dropped. ${this.#whereSaved()}]\n`;
    const shownBytes = Math.max(0, room - Buffer.byteLength(gap(this.#totalBytes)));
    const headLength = Math.floor(shownBytes * HEAD_SHARE);
    const head = this.#head.subarray(0, characterStart(this.#head, headLength, -1));
    const tail = this.#tail.subarray(characterStart(this.#tail, this.#tail.length - (shownBytes - headLength), 1));
    return decode(head) + gap(this.#totalBytes - head.length - tail.length) + decode(tail);
  }

  #whereSaved(): string {
    const { shortfall } = this.#save();
    if (shortfall === "failed") return "The output could not be saved.";
    return `${shortfall ? `First ${MAX_SAVED_BYTES / 2 ** 20} MiB` : "Full output"}: ${this.#path}`;
  }

  #save(): OutputFile {
    if (!this.#file) {
      this.#file = new OutputFile(this.#path);
      // Until now, the head has held everything.
      this.#file.append(this.#head);
    }
    return this.#file;
  }
}

function looksBinary(bytes: Buffer): boolean {
  const text = bytes.toString();
  return (text.match(NOT_TEXT)?.length ?? 0) > text.length * BINARY_SHARE;
}

/** Never longer than `bytes`, since each stray byte becomes at most one `?`. */
function decode(bytes: Buffer): string {
  const text = bytes.toString().replaceAll("\0", "?");
  return isUtf8(bytes) ? text : text.replaceAll("\uFFFD", "?");
}
