import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../../base/errors.js";

const MAX_ENTRIES = 500;
/** A longer message is a paste. It can be recalled until the user leaves, and is not written down. */
const MAX_KEPT_LENGTH = 10_000;

function entryIn(line: string): string[] {
  const entry: unknown = attempt(() => JSON.parse(line));
  return typeof entry === "string" ? [entry] : [];
}

function read(path: string): string[] {
  return attempt(() => readFileSync(path, "utf8").split("\n").flatMap(entryIn).slice(-MAX_ENTRIES)) ?? [];
}

/** What the user has sent, in this conversation and in earlier ones. */
export class History {
  readonly #path: string;
  readonly #entries: string[];
  #index: number;
  /** The line as the user left it at each place, so that a look at the history loses nothing. */
  readonly #drafts = new Map<number, string>();

  constructor(home: string) {
    this.#path = join(home, "history.jsonl");
    this.#entries = read(this.#path);
    this.#index = this.#entries.length;
  }

  /** The entry before or after the one that now reads `current`, if there is one. */
  step(by: -1 | 1, current: string): string | undefined {
    const index = this.#index + by;
    if (index < 0 || index > this.#entries.length) return undefined;
    this.#drafts.set(this.#index, current);
    this.#index = index;
    return this.#drafts.get(index) ?? this.#entries[index];
  }

  rewind(): void {
    this.#index = this.#entries.length;
    this.#drafts.clear();
  }

  add(text: string): void {
    if (text !== this.#entries.at(-1)) {
      this.#entries.push(text);
      if (text.length <= MAX_KEPT_LENGTH) this.#save(text);
    }
    this.rewind();
  }

  #save(text: string): void {
    // Read afresh, since another conversation may have added to it.
    const lines = [...read(this.#path), text].slice(-MAX_ENTRIES).map((entry) => `${JSON.stringify(entry)}\n`);
    const draft = `${this.#path}.${process.pid}`;
    try {
      mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
      writeFileSync(draft, lines.join(""), { mode: 0o600 });
      renameSync(draft, this.#path);
    } catch {
      // The run itself reports a home that cannot be written in.
    }
  }
}
