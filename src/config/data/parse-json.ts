import { dirname } from "node:path";
import { printParseErrorCode, visit } from "jsonc-parser";
import { UsageError } from "../../base/errors.js";
import { MAX_NESTING, TOO_DEEP } from "../../base/nesting.js";
import { oneLine } from "../../base/text.js";
import { ValueCount } from "./value-count.js";
import { addField, type Fields, type Place, Value } from "./value.js";

const STRING_OR_NON_FINITE = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|(NaN|-?Infinity)/g;

/** Python writes NaN for an empty cell, and Infinity, which JSON lacks. */
function withoutNonFinite(text: string): string {
  if (!/NaN|Infinity/.test(text)) return text;
  return text.replace(STRING_OR_NON_FINITE, (string, word?: string) =>
    word === "NaN" ? "null" : word ? `"${word}"` : string,
  );
}

/** One JSON value, which may have comments and trailing commas. */
export function parseJson(path: string, content: string, firstLine = 1, count = new ValueCount(path)): Value {
  const text = withoutNonFinite(content);
  const folder = dirname(path);
  const places: Place[] = [];
  const placeAt = (line: number): Place => (places[line] ??= { origin: `${path}:${firstLine + line}`, folder });
  const roots: Value[] = [];
  const open: (Value[] | Fields)[] = [roots];
  let key = "";
  const add = (value: Value): void => {
    count.add();
    const holder = open.at(-1) ?? roots;
    if (Array.isArray(holder)) holder.push(value);
    else addField(holder, key, value);
  };
  const begin = (holder: Value[] | Fields, line: number): void => {
    if (open.length > MAX_NESTING) throw new UsageError(`${placeAt(line).origin}: is ${TOO_DEEP}.`);
    add(new Value(holder, placeAt(line)));
    open.push(holder);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line) => begin(new Map(), line),
      onArrayBegin: (_offset, _length, line) => begin([], line),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty: (name) => void (key = name),
      onLiteralValue: (literal: Value["content"], offset, length, line) =>
        add(
          new Value(
            literal,
            placeAt(line),
            typeof literal === "number" ? text.slice(offset, offset + length) : undefined,
          ),
        ),
      onError: (code, offset, length, line) => {
        const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
        const found = oneLine(text.slice(offset, offset + length), 30) || "the end";
        throw new UsageError(`${placeAt(line).origin}: not valid JSON: ${problem.toLowerCase()} at ${found}.`);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return roots[0] ?? new Value(null, placeAt(0));
}

/** A value a line. */
export function parseJsonLines(path: string, text: string): Value {
  const count = new ValueCount(path);
  const rows: Value[] = [];
  for (let start = 0, line = 1; start < text.length; line++) {
    const end = text.indexOf("\n", start) + 1 || text.length;
    if (text[start] !== "\n")
      for (const row of parseJson(path, text.slice(start, end).trimEnd(), line, count).items()) rows.push(row);
    start = end;
  }
  return new Value(rows, { origin: `${path}:1`, folder: dirname(path) });
}

/** Programs write both forms under either ending, so the content decides. */
export function isJsonLines(text: string): boolean {
  return /^\s*\{[^\n]*\}[ \t]*\n\s*\{/.test(text);
}
