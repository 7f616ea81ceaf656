import { isUtf8 } from "node:buffer";
import { homedir } from "node:os";
import { extname, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import { lineAt, notUtf8, readBytes, statOf, textOf } from "../../config/files/text-file.js";
import { isJsonLines, parseJson, parseJsonLines } from "./parse-json.js";
import { parseTable, type TableHints } from "./parse-table.js";
import { parseYaml } from "./parse-yaml.js";
import type { Value } from "./value.js";

const MAX_FILE_BYTES = 256 * 2 ** 20;
const LFS_POINTER = "version https://git-lfs";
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
    const bytes = this.#bytes(path);
    const text = textOf(bytes, path);
    // Datasets scraped from the web do hold the replacement character itself.
    const bad = text.indexOf("\uFFFD");
    if (bad !== -1 && !isUtf8(bytes)) throw new UsageError(notUtf8(`${path}:${lineAt(text, bad)}`));
    return text;
  }

  /** A file of data, in the format that its name gives. */
  file(path: string, hints: TableHints = {}): Value {
    const value = this.#files.get(path) ?? this.#parse(path, hints);
    this.#files.set(path, value);
    return value;
  }

  /** As `file`, and also Parquet, whose reader is loaded only when it is needed. */
  async dataset(path: string, hints?: TableHints): Promise<Value> {
    if (endingOf(path) !== ".parquet") return this.file(path, hints);
    return (await import("./parse-parquet.js")).parseParquet(path, this.#bytes(path), MAX_FILE_BYTES);
  }

  #bytes(path: string): Buffer {
    const bytes = readBytes(path, MAX_FILE_BYTES);
    if (bytes === undefined) throw new UsageError(`${path}: there is no such file.`);
    this.secretPaths.add(path);
    if (bytes.toString("latin1", 0, LFS_POINTER.length) === LFS_POINTER)
      throw new UsageError(
        `${path}:1: is a Git LFS pointer, and not the data. Run \`git lfs pull\` in its repository.`,
      );
    // A browser may have unpacked it and kept its name.
    if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
    try {
      return gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES });
    } catch (error) {
      const isTooLarge = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
      const why = isTooLarge
        ? `it is over ${MAX_FILE_BYTES / 2 ** 20} MiB`
        : `${messageOf(error)}. Is the download complete?`;
      throw new UsageError(`${path}:1: cannot be unpacked: ${why}${isTooLarge ? "." : ""}`);
    }
  }

  #parse(path: string, hints: TableHints): Value {
    const ending = endingOf(path);
    if (/^\.(xlsx?|ods|numbers|parquet|arrow)$/.test(ending)) {
      throw new UsageError(`${path}:1: ${ending} files are not read. Save it as CSV or JSONL.`);
    }
    if (/^\.(zip|tar|tgz|bz2|xz|zst|7z)$/.test(ending))
      throw new UsageError(`${path}:1: is a ${ending} archive. Unpack it, and name the dataset in it.`);
    const text = this.text(path);
    if (/^\s*```/.test(text)) throw new UsageError(`${path}:1: starts with a Markdown fence. Remove the \`\`\` lines.`);
    if (isTable(path)) return parseTable(path, text, hints);
    if (!/^\.(json[cl]?|ndjson)$/.test(ending)) return parseYaml(path, text);
    const isLines = isJsonLines(text) || (/^\.(jsonl|ndjson)$/.test(ending) && !/^\s*(\[|\{\s*\n)/.test(text));
    return isLines ? parseJsonLines(path, text) : parseJson(path, text);
  }
}

function endingOf(path: string): string {
  return extname(path.replace(/\.gz$/i, "")).toLowerCase();
}

export function isTable(path: string): boolean {
  return /^\.(csv|tsv|tab)$/.test(endingOf(path));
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
