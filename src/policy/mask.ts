const STAR = "*".charCodeAt(0);

/** Replaces each byte of some secret values with a star, so that lines, columns and sizes stay as they were. */
export class Mask {
  readonly #values: Buffer[];

  constructor(values: Iterable<string>) {
    this.#values = [...new Set(values)].map((value) => Buffer.from(value));
  }

  get isEmpty(): boolean {
    return this.#values.length === 0;
  }

  apply(bytes: Buffer): Buffer {
    return this.isEmpty ? bytes : this.#cover(bytes, Buffer.from(bytes));
  }

  /** For output in chunks. What may be the start of a secret is held back until more comes, or `end` is called. */
  stream(onOutput: (chunk: Buffer) => void): { add: (chunk: Buffer) => void; end: () => void } {
    if (this.isEmpty) return { add: onOutput, end: () => undefined };
    let held: Buffer = Buffer.alloc(0);
    let heldMasked = held;
    const release = (bytes: Buffer, masked: Buffer, length: number): void => {
      [held, heldMasked] = [bytes.subarray(length), masked.subarray(length)];
      if (length > 0) onOutput(masked.subarray(0, length));
    };
    return {
      add: (chunk) => {
        const bytes = Buffer.concat([held, chunk]);
        release(bytes, this.#cover(bytes, Buffer.concat([heldMasked, chunk])), this.#unfinishedAt(bytes));
      },
      end: () => release(held, heldMasked, held.length),
    };
  }

  #cover(bytes: Buffer, into: Buffer): Buffer {
    for (const value of this.#values) {
      for (let at = bytes.indexOf(value); at >= 0; at = bytes.indexOf(value, at + 1))
        into.fill(STAR, at, at + value.length);
    }
    return into;
  }

  #unfinishedAt(bytes: Buffer): number {
    let first = bytes.length;
    for (const value of this.#values) {
      for (let at = Math.max(0, bytes.length - value.length + 1); at < first; at++) {
        if (bytes[at] === value[0] && value.compare(bytes, at, bytes.length, 0, bytes.length - at) === 0) first = at;
      }
    }
    return first;
  }
}
