import { homedir } from "node:os";
import { resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { getOrAdd } from "../../base/lists.js";
import { isRecord } from "../../base/records.js";
import { dataBytes, dataText, endingOf, parseData, refuseUnreadable } from "../../config/data/data-file.js";
import type { TableHints } from "../../config/data/parse-table.js";
import { parseYaml } from "../../config/data/parse-yaml.js";
import type { Value } from "../../config/data/value.js";
import { statOf } from "../../config/files/text-file.js";

const MAX_FILE_BYTES = 256 * 2 ** 20;
const PROBLEMS_SHOWN = 10;
export const MAX_ATTEMPTS = 100_000;
/** All are built and checked, however few are then selected. */
const MAX_CASES = 200_000;

/** What one reading of a suite gathers on its way, so that it can report many problems at once. */
export class Reading {
  readonly warnings = new Set<string>();
  readonly secretPaths = new Set<string>();
  /** By their JSON, so that each is compiled once. */
  readonly schemas = new Map<string, { schema: Record<string, unknown>; origin: string }>();
  providersAt: string | undefined;
  readonly #problems = new Set<string>();
  readonly #files = new Map<string, Value>();

  /** `repos` is the folder of local clones, and `tools` are those that the run is given in code. */
  constructor(
    readonly repos: string | undefined,
    readonly tools: readonly { name: string }[] = [],
  ) {}

  get hasProblems(): boolean {
    return this.#problems.size > 0;
  }

  report(problem: string): void {
    this.#problems.add(problem);
  }

  /** Runs `read`, and keeps for later what it finds wrong with the input. */
  attempt<Result>(read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      return this.note(error);
    }
  }

  /** Keeps an error for later if it is about the input, and throws any other. */
  note(error: unknown): undefined {
    if (!(error instanceof UsageError)) throw error;
    this.report(error.message);
    return undefined;
  }

  throwProblems(): void {
    if (!this.hasProblems) return;
    const more = this.#problems.size - PROBLEMS_SHOWN;
    const shown = [...this.#problems].slice(0, PROBLEMS_SHOWN);
    throw new UsageError([...shown, ...(more > 0 ? [`And ${more} more.`] : [])].join("\n"));
  }

  /** A JSON Schema, which is noted to be compiled later. */
  schema(at: Value): Record<string, unknown> {
    const schema = at.data();
    if (!isRecord(schema)) return at.fail("a JSON Schema must be a mapping.");
    const key = JSON.stringify(schema);
    const noted = this.schemas.get(key) ?? { schema, origin: at.place.origin };
    this.schemas.set(key, noted);
    return noted.schema;
  }

  text(path: string): string {
    return dataText(path, this.#bytes(path));
  }

  /** A file of data, in the format that its name gives. */
  file(path: string, hints: TableHints = {}): Value {
    return getOrAdd(this.#files, path, () => this.#parse(path, hints));
  }

  /** As `file`, and also Parquet, whose reader is loaded only when it is needed. */
  async dataset(path: string, hints?: TableHints): Promise<Value> {
    if (endingOf(path) !== ".parquet") return this.file(path, hints);
    return (await import("../../config/data/parse-parquet.js")).parseParquet(path, this.#bytes(path), MAX_FILE_BYTES);
  }

  #bytes(path: string): Buffer {
    this.secretPaths.add(path);
    return dataBytes(path, MAX_FILE_BYTES);
  }

  #parse(path: string, hints: TableHints): Value {
    refuseUnreadable(path);
    const text = this.text(path);
    return parseData(path, text, hints) ?? parseYaml(path, text);
  }
}

export function casesIn(list: Value): Value[] {
  const items = list.items();
  if (items.length > MAX_CASES)
    list.fail(`there are ${items.length} cases, and a suite takes at most ${MAX_CASES}. Split the file.`);
  return items;
}

/** The absolute path of something that must exist, written at `at`. */
export function existingPath(at: Value, written: string, kind: "file" | "folder" | "file or folder"): string {
  const path = resolve(at.place.folder, written.trim().replace(/^~(?=\/)/, homedir));
  const stats = statOf(path);
  if (!stats || !kind.includes(stats.isDirectory() ? "folder" : "file")) at.fail(`there is no ${kind} ${path}.`);
  return path;
}
