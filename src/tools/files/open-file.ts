import { hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, read, readSync, type Stats } from "node:fs";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.js";
import { AdvisedError } from "../advised-error.js";

/** Up to this size, reading a file at once costs less than one trip to the thread pool. */
const SMALL_FILE_BYTES = 256 * 1024;

const readAsync = promisify(read);

/** An open regular file, which the caller must close. A small one is already in memory. */
export class OpenFile {
  readonly size: number;
  readonly version: string;
  readonly #descriptor: number;
  readonly #content: Buffer | undefined;

  /** `name` is what errors call the file. */
  constructor(path: string, name: string) {
    this.#descriptor = openWithoutBlocking(path, name);
    try {
      const stats = fstatSync(this.#descriptor);
      if (stats.isDirectory())
        throw new AdvisedError(`${name} is a folder, not a file.`, { advice: "List it with Glob.", tool: "Glob" });
      if (!stats.isFile()) throw new Error(`${name} is a pipe or a device, not a regular file.`);
      // Files that the kernel makes up as they are read claim to be empty.
      if (stats.size <= SMALL_FILE_BYTES) this.#content = this.#readStart(stats.size || SMALL_FILE_BYTES);
      this.size = this.#content?.length ?? stats.size;
      this.version = versionOf(stats, this.#content);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Up to `length` bytes from `position`: none at the end of the file. */
  async slice(position: number, length: number): Promise<Buffer> {
    if (this.#content) return this.#content.subarray(position, position + length);
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, this.size - position)));
    if (buffer.length === 0) return buffer;
    const { bytesRead } = await readAsync(this.#descriptor, buffer, 0, buffer.length, position);
    return buffer.subarray(0, bytesRead);
  }

  /** The caller checks `size` first. */
  readAll(): Buffer {
    return this.#content ?? this.#readStart(this.size);
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #readStart(length: number): Buffer {
    const buffer = Buffer.allocUnsafe(length);
    let filled = 0;
    while (filled < length) {
      const count = readSync(this.#descriptor, buffer, filled, length - filled, filled);
      if (count === 0) return buffer.subarray(0, filled);
      filled += count;
    }
    return buffer;
  }
}

/** Timestamps miss two changes within one clock tick, so a small file is known by its content. */
export function versionOf(stats: Stats, content: Buffer | undefined): string {
  if (content && content.length <= SMALL_FILE_BYTES) return hash("sha1", content, "base64url");
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

/** An ordinary open of a pipe would wait for a writer, and with it every agent on the thread. */
function openWithoutBlocking(path: string, name: string): number {
  try {
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch (error) {
    const code = codeOf(error);
    if (code !== "ENOENT" && code !== "ENOTDIR") throw error;
    const advice = "Check the path, or look for the file with Glob.";
    throw new AdvisedError(`${name} does not exist.`, { advice, tool: "Glob", cause: error });
  }
}
