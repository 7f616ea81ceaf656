import { headBytes } from "../../base/text.js";

/** Kept free for the notes that follow a list. */
const NOTES_BYTES = 170;

/** The lines of a search result, up to a count and a size. */
export class ResultList {
  readonly lines: string[] = [];
  /** A line was turned away. */
  overflowed = false;
  readonly #limit: number;
  #room: number;

  constructor(limit: number, maxBytes: number) {
    this.#limit = limit;
    this.#room = maxBytes - NOTES_BYTES;
  }

  /** Returns whether the line was taken. The first always is, cut if need be, so that paging moves on. */
  add(line: string): boolean {
    const size = Buffer.byteLength(line) + 1;
    const fits = size <= this.#room;
    this.overflowed ||= this.lines.length >= this.#limit || (!fits && this.lines.length > 0);
    if (this.overflowed) return false;
    this.lines.push(fits ? line : `${headBytes(line, this.#room - 4)}…`);
    this.#room -= size;
    return true;
  }
}
