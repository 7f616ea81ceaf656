import { closeSync, openSync, writeFileSync } from "node:fs";

export const MAX_SAVED_BYTES = 16 * 1024 * 1024;

/** A file that takes the start of a command's output. Writes block, so a slow disk slows the command and fills no memory. */
export class OutputFile {
  /** Why the file holds less than it was given. */
  shortfall: "capped" | "failed" | undefined;
  #descriptor: number | undefined;
  #room = MAX_SAVED_BYTES;

  constructor(path: string) {
    try {
      this.#descriptor = openSync(path, "w", 0o600);
    } catch {
      this.shortfall = "failed";
    }
  }

  append(chunk: Buffer): void {
    if (this.shortfall) return;
    this.#write(chunk.subarray(0, this.#room));
    this.#room -= chunk.length;
    if (this.#room >= 0) return;
    this.shortfall ??= "capped";
    this.note(`Only the first ${MAX_SAVED_BYTES} bytes of output were saved.`);
  }

  /** Adds a line of our own, even past the cap. */
  note(text: string): void {
    this.#write(Buffer.from(`\n[${text}]\n`));
  }

  close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    try {
      if (descriptor !== undefined) closeSync(descriptor);
    } catch {
      this.shortfall = "failed";
    }
  }

  #write(bytes: Buffer): void {
    try {
      if (this.#descriptor !== undefined) writeFileSync(this.#descriptor, bytes);
    } catch {
      // A full disk costs the saved copy, not the command.
      this.shortfall = "failed";
    }
  }
}
