import { statSync } from "node:fs";
import { basename } from "node:path";
import type * as z from "zod";
import { type Cursor, readRecords } from "../transcript/jsonl.js";

const MAX_WARNINGS = 5;

/** Follows a file of records as it grows, reading each line once. */
export class Tail<Stored> {
  readonly #path: string;
  readonly #schema: z.ZodType<Stored>;
  readonly #cursor: Cursor = { offset: 0, lines: 0 };
  readonly #damaged: number[] = [];

  constructor(path: string, schema: z.ZodType<Stored>) {
    this.#path = path;
    this.#schema = schema;
  }

  get size(): number {
    return statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** An unfinished last line is damage only if nobody is still writing it. */
  warnings(live: boolean): string[] {
    const isTorn = !live && this.size > this.#cursor.offset;
    const lines = isTorn ? [...this.#damaged, this.#cursor.lines + 1] : this.#damaged;
    if (lines.length === 0) return [];
    const named = lines.slice(0, MAX_WARNINGS).join(", ") + (lines.length > MAX_WARNINGS ? " and more" : "");
    const subject = lines.length === 1 ? `line ${named} is` : `lines ${named} are`;
    return [`${basename(this.#path)}: ${subject} damaged. Every intact record is shown.`];
  }

  /** The records that were added since the last call, each with the offset from which `at` finds it again. */
  *read(): Generator<[Stored, number]> {
    const cursor = this.#cursor;
    const warn = (): unknown => this.#damaged.push(cursor.lines);
    let offset = cursor.offset;
    for (const record of readRecords(this.#path, this.#schema, warn, { cursor, isGrowing: true })) {
      yield [record, offset];
      offset = cursor.offset;
    }
  }

  at(offset: number): Stored | undefined {
    const [record] = readRecords(this.#path, this.#schema, () => undefined, { cursor: { offset, lines: 0 } });
    return record;
  }
}
