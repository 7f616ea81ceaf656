import { isUtf8 } from "node:buffer";
import { homedir } from "node:os";
import { extname, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import { lineAt, notUtf8, readBytes, readText, statOf } from "../../config/files/text-file.js";
import { isJsonLines, parseJson, parseJsonLines } from "./parse-json.js";
import { parseTable } from "./parse-table.js";
import { parseYaml } from "./parse-yaml.js";
import type { Value } from "./value.js";

const MAX_FILE_BYTES = 256 * 2 ** 20;
const PROBLEMS_SHOWN = 10;
export const MOST_ATTEMPTS = 100_000;
/** All are built and checked, however few are then selected. */
const MOST_CASES = 200_000;

/** What one reading of a suite gathers on its way, so that it can report many problems at once. */
export class Reading {
  readonly warnings = new Set<string>();
  readonly secretPaths = new Set<string>();
  /** By their JSON, so that each is compiled once. */
  readonly schemas = new Map<string, { schema: Record<string, unknown>; origin: string }>();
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
      if (!(error instanceof UsageError)) throw error;
      this.report(error.message);
      return undefined;
    }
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
    const text = readText(path, MAX_FILE_BYTES);
    if (text === undefined) throw new UsageError(`${path}: there is no such file.`);
    // Datasets scraped from the web do hold the replacement character itself.
    const bad = text.indexOf("\uFFFD");
    if (bad !== -1 && !isUtf8(readBytes(path, MAX_FILE_BYTES) ?? Buffer.of())) {
      throw new UsageError(notUtf8(`${path}:${lineAt(text, bad)}`));
    }
    this.secretPaths.add(path);
    return text;
  }

  /** A file of data, in the format that its name gives. `columns` helps to find a table's header. */
  file(path: string, columns: ReadonlySet<string> = new Set()): Value {
    const value = this.#files.get(path) ?? this.#parse(path, columns);
    this.#files.set(path, value);
    return value;
  }

  #parse(path: string, columns: ReadonlySet<string>): Value {
    const ending = extname(path).toLowerCase();
    if (/^\.(xlsx?|ods|numbers|parquet|arrow)$/.test(ending)) {
      throw new UsageError(`${path}:1: ${ending} files are not read. Save it as CSV or JSONL.`);
    }
    const text = this.text(path);
    if (/^\s*```/.test(text)) throw new UsageError(`${path}:1: starts with a Markdown fence. Remove the \`\`\` lines.`);
    if (/^\.(csv|tsv|tab)$/.test(ending)) return parseTable(path, text, columns);
    if (!/^\.(json[cl]?|ndjson)$/.test(ending)) return parseYaml(path, text);
    const isLines = isJsonLines(text) || (/^\.(jsonl|ndjson)$/.test(ending) && !/^\s*(\[|\{\s*\n)/.test(text));
    return isLines ? parseJsonLines(path, text) : parseJson(path, text);
  }
}

export function casesIn(list: Value): Value[] {
  const items = list.items();
  if (items.length > MOST_CASES)
    list.fail(`there are ${items.length} cases, and a suite takes at most ${MOST_CASES}. Split the file.`);
  return items;
}

/** The absolute path of something that must exist, written at `at`. */
export function existingPath(at: Value, written: string, kind: "file" | "folder" | "file or folder"): string {
  const path = resolve(at.place.folder, written.trim().replace(/^~(?=\/)/, homedir));
  const stats = statOf(path);
  if (!stats || !kind.includes(stats.isDirectory() ? "folder" : "file")) at.fail(`there is no ${kind} ${path}.`);
  return path;
}
