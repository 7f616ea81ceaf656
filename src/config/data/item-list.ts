import { stripVTControlCharacters } from "node:util";
import { attempt } from "../../base/errors.js";
import { firstNames, oneLine } from "../../base/text.js";
import { dataBytes, dataText, isJson, isTable, parseData, refuseUnreadable } from "./data-file.js";
import { parseJson } from "./parse-json.js";
import type { Value } from "./value.js";

const MAX_FILE_MIB = 32;
const FIELDS_SHOWN = 8;
const HEADER_ADVICE = "Its first row must name its columns.";
/** A table of words looks the same with a header as without, unless it has a name such as these. */
const USUAL_NAME =
  /^(?:\w+[ _-])?(item|id|name|file|filename|filepath|path|url|link|title|text|input|prompt|question|query|topic|task|value|email|description|status|date)s?$/i;
const DATA_CELL = /^[-+$]?\d[\d.,:/-]*$|:\/\/|\w@\w|\/.*\.\w+$/;

function isJsonList(text: string): boolean {
  return attempt(() => /^\s*\[/.test(text) && Array.isArray(JSON.parse(text))) ?? false;
}

/** One item for each line that is not blank, without the colours that a listing may come in. Or a JSON list, as programs print. */
export function itemsInText(coloured: string, origin: string): string[] {
  const text = stripVTControlCharacters(coloured);
  const items = isJsonList(text) ? parseJson(origin, text).items().map(itemOf) : text.split(/[\r\n]/);
  return items.map((item) => item.trim()).filter(Boolean);
}

/** A number that would not be written the same again, such as a long id or 1.10, stays as it was written. */
function itemOf(row: Value): string {
  if (!row.isMapping && !row.isList) return row.cell().trim();
  return JSON.stringify(
    row.data(({ content, written }) => (written && JSON.stringify(content) !== written ? written : content)),
  );
}

/** Exports often wrap their rows, as in `{ "data": [...] }`. */
function rowsOf(root: Value, path: string, named: readonly string[]): Value[] {
  if (!root.isMapping) return root.items();
  const fields = [...root.fields(path)];
  if (fields.some(([key]) => named.includes(key.toLowerCase()))) return [root];
  const lists = fields.filter(([, value]) => value.isList);
  const filled = lists.filter(([, value]) => value.items().length > 0);
  const [only, other] = filled.length > 0 ? filled : lists.slice(0, 1);
  if (only && !other) return only[1].items();
  const held = only
    ? `several lists (${firstNames(
        filled.map(([key]) => key),
        FIELDS_SHOWN,
      )})`
    : "no list";
  return root.fail(`is an object with ${held}, and the items must be one list, as in ["a", "b"] or [{ "id": 1 }].`);
}

/** With no field named, nothing confirms that the first row is a header. If it is none, an item would go missing. */
function unconfirmedTable(table: Value, text: string): Value[] {
  const rows = table.items();
  const headerLine = Number(/\d+$/.exec(table.place.origin)?.[0]);
  const names = rows[0]
    ? [...rows[0].fields("a row").keys()]
    : (text.split("\n")[headerLine - 1] ?? "").split(/[,;\t|]/);
  const [first = ""] = names;
  const headsData = (name: string): boolean =>
    names.length > 1 && rows.length > 0 && rows.every((row) => DATA_CELL.test(row.get(name)?.cell() ?? ""));
  const isDoubtful =
    names.some((name) => DATA_CELL.test(name)) || !names.some((name) => USUAL_NAME.test(name) || headsData(name));
  if (isDoubtful && text.trim() !== "")
    table.fail(
      `is this row the header, or an item? If it is the header, name a column in the prompt, as in {item.${oneLine(first, 40)}}. If not, add a header, or end the file's name in .txt to take each line as an item.`,
    );
  return names.length === 1 ? rows.flatMap((row) => row.get(first) ?? []) : rows;
}

/** The items in a file: JSON, JSONL or a table by its ending, and otherwise lines. `named` are the fields that will be used. */
export function readItemList(
  path: string,
  named: readonly string[],
  mask = (bytes: Buffer): Buffer => bytes,
): string[] {
  refuseUnreadable(path);
  const text = dataText(path, mask(dataBytes(path, MAX_FILE_MIB * 2 ** 20)));
  const names = named.flatMap((name) => [name, name.split(".")[0] ?? ""]).map((name) => name.toLowerCase());
  const hints = { expected: new Set(names), advice: HEADER_ADVICE };
  const root = isTable(path) || isJson(path) ? parseData(path, text, hints) : undefined;
  if (!root) return itemsInText(text, path);
  const rows = isTable(path) && named.length === 0 ? unconfirmedTable(root, text) : rowsOf(root, path, names);
  return rows.map(itemOf).filter(Boolean);
}
