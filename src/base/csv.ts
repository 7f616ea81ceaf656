import { stringify } from "csv-stringify/sync";

/** Wider than the package's own test: some spreadsheets skip blanks and control characters before they look. */
const FORMULA = /^[\s\p{Cc}]*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]/u;

function asText(text: string): string {
  // Many readers take a NUL for the end of the file.
  return (FORMULA.test(text) ? `'${text}` : text).replaceAll("\0", "\ufffd").toWellFormed();
}

/** Text is always quoted and numbers never, which is all that CSV has to tell `007` from 7. No cell becomes a formula. */
export function csvOf(columns: readonly string[], rows: readonly Record<string, unknown>[]): string {
  const cells = rows.map((row) => columns.map((name) => (Object.hasOwn(row, name) ? row[name] : undefined)));
  return stringify([columns, ...cells], { quoted_string: true, cast: { string: asText, boolean: String } });
}
