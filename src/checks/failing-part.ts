// Test runners print what passed too, and often first. These find what a person looks for in a failed check's output.
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import { headBytes } from "../base/text.js";
import { tellsOfFailure, tellsOfSuccess } from "./failing-lines.js";

/** Of a line that is looked at. */
const LINE_CHARS = 300;
/** For lines that tell of a failure, and come before the end that is kept. */
const EARLY_FAILURE_BYTES = 800;
/** They are looked for in this much of the output. */
const SCANNED_BYTES = 16 * 2 ** 20;
const AFTER_CUT = /^(\[…\]|\[The first \d+ bytes are left out\.\])\n.*\n/m;
/** Rules, and the timings of TAP. */
const FILLER = /^\s*(?:[-=_.⎯]{3,}|duration_ms: [\d.]+)$/;

function linesOf(output: string): string[] {
  return stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.slice(0, LINE_CHARS).trimEnd())
    .filter(Boolean);
}

/** Takes the start of an output of which only the end is kept, and keeps the first lines that tell of a failure. */
export class EarlyFailures {
  readonly #decoder = new StringDecoder();
  #found = "";
  #unfinished = "";
  #scanned = 0;

  add(bytes: Buffer): void {
    this.#scanned += bytes.length;
    if (this.#found.length >= EARLY_FAILURE_BYTES || this.#scanned > SCANNED_BYTES) return;
    const text = this.#unfinished + this.#decoder.write(bytes);
    const end = text.lastIndexOf("\n") + 1;
    this.#unfinished = text.slice(end, end + LINE_CHARS);
    for (const line of linesOf(text.slice(0, end))) if (tellsOfFailure(line)) this.#found += `${line}\n`;
  }

  /** What goes before `kept`, the end of the output. */
  noteOn(droppedBytes: number, kept: Buffer): string {
    // The cut may run through the very line that failed.
    this.add(kept.subarray(0, kept.indexOf("\n") + 1));
    const found = headBytes(this.#found, EARLY_FAILURE_BYTES).trimEnd();
    const note = `The first ${droppedBytes} bytes are left out`;
    return found ? `[${note}, but for these lines:]\n${found}\n[…]\n` : `[${note}.]\n`;
  }
}

/** About `maxChars` of `output`: from its first failure on, without what passed; or else its end. */
export function failingPart(output: string, maxChars: number): string {
  // What follows a cut is the end of a line, which may have begun by saying that it passed.
  const lines = linesOf(output.replace(AFTER_CUT, "$1\n")).filter((line) => !FILLER.test(line));
  const first = lines.findIndex(tellsOfFailure);
  if (first !== -1)
    return lines
      .slice(first)
      .filter((line) => !tellsOfSuccess(line))
      .join("\n")
      .slice(0, maxChars);
  const all = lines.join("\n");
  return all.length <= maxChars ? all : `…${all.slice(-maxChars).replace(/^.*\n/, "")}`;
}
