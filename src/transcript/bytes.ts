/** As much of a `Buffer` as a history needs, so that its bytes can stay on disk. */
export interface Bytes {
  readonly length: number;
  /** Copies from `start` on, as much as there is and as fits. Gives the count. */
  copy(target: Buffer, at: number, start: number): number;
  /** A negative `end` counts from the end. */
  subarray(start: number, end: number): Bytes;
  toString(): string;
}

/** A file to which bytes are only ever added. */
export interface GrowingFile {
  readonly path: string;
  read(target: Buffer, position: number): number;
}

/** A history is mostly one stretch of its file, so one read serves many of its entries. All files share the buffer. */
const ahead = {
  buffer: Buffer.allocUnsafeSlow(256 * 1024),
  file: undefined as GrowingFile | undefined,
  from: 0,
  to: 0,
};

function copyFromFile(file: GrowingFile, from: number, to: number, target: Buffer, at: number): number {
  if (ahead.file !== file || from < ahead.from || from >= ahead.to) {
    ahead.file = undefined;
    const count = file.read(ahead.buffer, from);
    if (count === 0) throw new Error(`${file.path} was cut short while its agent was at work.`);
    Object.assign(ahead, { file, from, to: from + count });
  }
  return ahead.buffer.copy(target, at, from - ahead.from, Math.min(to, ahead.to) - ahead.from);
}

/** A range of a file, read each time that it is needed. */
export class StoredBytes implements Bytes {
  readonly #file: GrowingFile;
  readonly #position: number;
  readonly length: number;

  constructor(file: GrowingFile, position: number, length: number) {
    this.#file = file;
    this.#position = position;
    this.length = length;
  }

  copy(target: Buffer, at: number, start: number): number {
    const count = Math.min(this.length - start, target.length - at);
    const from = this.#position + start;
    for (let copied = 0; copied < count; )
      copied += copyFromFile(this.#file, from + copied, from + count, target, at + copied);
    return count;
  }

  subarray(start: number, end: number): StoredBytes {
    return new StoredBytes(this.#file, this.#position + start, (end < 0 ? this.length + end : end) - start);
  }

  toString(): string {
    const whole = Buffer.allocUnsafe(this.length);
    this.copy(whole, 0, 0);
    return whole.toString();
  }
}
