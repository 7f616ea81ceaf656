/** Passes a stream on without the first `mark` in it, however its chunks are cut, and tells when that has come. */
export class MarkFinder {
  readonly #mark: Buffer;
  readonly #onBytes: (bytes: Buffer) => void;
  /** The end of the last chunk, if it may be the start of the mark. */
  #held: Buffer | undefined;
  isFound = false;

  constructor(mark: string, onBytes: (bytes: Buffer) => void) {
    this.#mark = Buffer.from(mark);
    this.#onBytes = onBytes;
  }

  add(chunk: Buffer): void {
    if (this.isFound) return this.#pass(chunk);
    const bytes = this.#held ? Buffer.concat([this.#held, chunk]) : chunk;
    const at = bytes.indexOf(this.#mark);
    this.isFound = at !== -1;
    const end = this.isFound ? at : this.#startOfPart(bytes);
    this.#held = this.isFound || end === bytes.length ? undefined : bytes.subarray(end);
    this.#pass(bytes.subarray(0, end));
    if (this.isFound) this.#pass(bytes.subarray(at + this.#mark.length));
  }

  end(): void {
    if (this.#held) this.#pass(this.#held);
  }

  #startOfPart(bytes: Buffer): number {
    let start = Math.max(0, bytes.length - this.#mark.length + 1);
    while (this.#mark.compare(bytes, start, bytes.length, 0, bytes.length - start) !== 0) start++;
    return start;
  }

  #pass(bytes: Buffer): void {
    if (bytes.length > 0) this.#onBytes(bytes);
  }
}
