import { fieldOf, firstField } from "../../base/item.js";
import { isRecord } from "../../base/records.js";

/** Where a value holds several lists, the first of these is what was found. Others may be what was refuted. */
const LIST_NAMES = ["findings", "confirmed", "issues", "bugs", "problems", "results", "items"];
const SET_ASIDE = /refuted|rejected|dismissed|dropped|duplicate|false.?positive|skipped|failed/i;
const FILE_NAMES = ["file", "path", "file_path", "filename", "location.file", "location.path", "location"];
const LINE_NAMES = ["line", "start_line", "line_start", "line_number", "lines", "lines.0", "location.line"];
const PLACE = /^(.+?)(?::|#L)(\d+)(?::\d+)?(?:-L?(\d+))?$/;

/** What agents answer with when findings are wanted and no schema is given. */
export const FINDINGS_SCHEMA: Record<string, unknown> = {
  type: "object",
  required: ["findings"],
  properties: {
    summary: { type: "string" },
    findings: {
      type: "array",
      items: {
        type: "object",
        required: ["file", "line", "severity", "title"],
        properties: {
          file: { type: "string", description: "Relative to the working folder" },
          line: { type: "integer" },
          severity: { enum: ["critical", "high", "medium", "low"] },
          category: { type: "string" },
          title: { type: "string" },
          description: { type: "string" },
        },
      },
    },
  },
};

export interface Place {
  file: string | undefined;
  line: number | undefined;
  endLine: number | undefined;
}

export interface Finding extends Place {
  fields: Record<string, unknown>;
}

/** The list that a value is or holds. `key` is its name in the value. */
export function listIn(value: unknown): { key?: string; list: unknown[] } | undefined {
  if (Array.isArray(value)) return { list: value.flat(Infinity).filter((entry) => entry !== null) };
  const lists = Object.entries(isRecord(value) ? value : {}).filter(
    (entry): entry is [string, unknown[]] => Array.isArray(entry[1]) && !SET_ASIDE.test(entry[0]),
  );
  const [key, list] =
    LIST_NAMES.flatMap((name) => lists.filter(([other]) => other.toLowerCase() === name))[0] ??
    lists.find(([, entries]) => entries.some(isRecord)) ??
    lists.find(([, entries]) => entries.length === 0) ??
    [];
  return list && { key, list: listIn(list)?.list ?? [] };
}

export function placeOf(fields: Record<string, unknown>): Place {
  const written = firstField(fields, FILE_NAMES)?.trim();
  const [, file = written, ...inPath] = PLACE.exec(written ?? "") ?? [];
  const [line, endLine] = (firstField(fields, LINE_NAMES)?.match(/\d+/g) ?? inPath).map(Number);
  return { file, line: line || undefined, endLine: Number(fieldOf(fields, "end_line")) || endLine || undefined };
}

function hasLine(entry: unknown): boolean {
  return isRecord(entry) && placeOf(entry).line !== undefined;
}

/** The findings in a value, which may be grouped, as by file. One that names no file is about `file`. */
export function findingsIn(value: unknown, file?: string): Finding[] {
  if (Array.isArray(value)) return value.flatMap((entry) => findingsIn(entry, file));
  if (value === null || value === undefined || value === false) return [];
  const fields = isRecord(value) ? value : { message: value };
  const place = placeOf(fields);
  const held = place.line === undefined ? listIn(fields) : undefined;
  // A list of some other name, such as its tags, must not take a finding's place.
  const isNamed = place.file !== undefined || firstField(fields, ["title", "message"]) !== undefined;
  const isGroup = held && (!isNamed || LIST_NAMES.includes(held.key?.toLowerCase() ?? "") || held.list.some(hasLine));
  return isGroup ? findingsIn(held.list, place.file ?? file) : [{ ...place, file: place.file ?? file, fields }];
}

export const TITLE_NAMES = ["title", "message", "summary", "issue", "problem", "finding", "claim"];
export const DETAIL_NAMES = ["description", "detail", "details", "explanation", "reason", "why", "evidence"];
