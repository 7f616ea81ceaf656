import { isUtf8 } from "node:buffer";
import { closeSync, constants, openSync, readdirSync, readSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { attempt, codeOf, messageOf, UsageError } from "../../base/errors.js";

export const MAX_FILE_BYTES = 2 ** 20;
const MAX_ENTRIES = 2000;
const MAX_DEPTH = 8;

/** What the path leads to, if it can be reached. */
export function statOf(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

/** Undefined if there is no such file. Throws a UsageError if there is one that cannot be used. */
export function readBytes(path: string, maxBytes: number): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // The sandbox stands an empty folder in for a file that commands must not create, and a kill leaves it there.
    if (!stats || (stats.isDirectory() && readdirSync(path).length === 0)) return undefined;
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > maxBytes) throw new Error(`it is over ${maxBytes / 2 ** 20} MiB`);
    // It may have been replaced by a FIFO since.
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(stats.size);
    return bytes.subarray(0, readSync(descriptor, bytes));
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw new UsageError(`${path}:1: cannot be read: ${messageOf(error)}.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The file as UTF-8, with no byte order mark and `\n` between lines. */
export function readText(path: string, maxBytes = MAX_FILE_BYTES): string | undefined {
  const bytes = readBytes(path, maxBytes);
  return bytes && textOf(bytes, path);
}

export function textOf(bytes: Buffer, path: string): string {
  if (bytes.includes(0)) {
    throw new UsageError(`${path}:1: has NUL bytes, so it is binary or UTF-16. Save it as UTF-8.`);
  }
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** As `lineAt`, for many offsets in one text. */
export function lineFinder(text: string): (offset: number) => number {
  let breaks: number[] | undefined;
  return (offset) => {
    breaks ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((breaks[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}

/** For a file whose text has U+FFFD, which its author may also have written. */
export function isDamaged(path: string): boolean {
  return !isUtf8(readBytes(path, Infinity) ?? Buffer.alloc(0));
}

export function notUtf8(origin: string): string {
  return `${origin}: has a character that is not UTF-8. Save the file as UTF-8.`;
}

/** The paths in a folder, sorted, without hidden ones. */
export function entriesOf(folder: string, warnings: string[]): string[] {
  if (!statOf(folder)?.isDirectory()) return [];
  try {
    const names = readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "node_modules");
    if (names.length > MAX_ENTRIES) warnings.push(tooManyEntries(folder));
    return names
      .sort()
      .slice(0, MAX_ENTRIES)
      .map((name) => join(folder, name));
  } catch (error) {
    warnings.push(`${folder} cannot be read: ${messageOf(error)}.`);
    return [];
  }
}

/** Markdown files at any depth. Links are followed, each folder once. */
export function markdownUnder(top: string, warnings: string[]): string[] {
  const found: string[] = [];
  const visited = new Set<string>();
  let entryCount = 0;
  const visit = (path: string, depth: number): void => {
    if (++entryCount > MAX_ENTRIES) return;
    const stats = statOf(path);
    if (!stats?.isDirectory()) {
      if (stats && /\.md$/i.test(path)) found.push(path);
    } else if (depth === MAX_DEPTH) warnings.push(`${path} is ${MAX_DEPTH} folders deep, and was not read.`);
    else if (!visited.has(`${stats.dev}:${stats.ino}`)) {
      visited.add(`${stats.dev}:${stats.ino}`);
      for (const entry of entriesOf(path, warnings)) visit(entry, depth + 1);
    }
  };
  visit(top, 0);
  if (entryCount > MAX_ENTRIES) warnings.push(tooManyEntries(top));
  return found;
}

/** Each Markdown file in those files and folders, once, with the first of them that has it. */
export function markdownIn(places: readonly string[], warnings: string[]): Map<string, string> {
  const found = new Map<string, string>();
  for (const top of places) {
    for (const path of markdownUnder(top, warnings)) if (!found.has(path)) found.set(path, top);
  }
  return found;
}

function tooManyEntries(folder: string): string {
  return `${folder} has over ${MAX_ENTRIES} entries. The rest were not read.`;
}
