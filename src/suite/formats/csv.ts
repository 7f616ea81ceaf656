import { stringify } from "csv-stringify/sync";
import { totalTokens } from "../../transcript/usage.js";
import type { SuiteResult } from "../result.js";

const COLUMNS = [
  "id",
  "variant",
  "repeat",
  "outcome",
  "reason",
  "answer",
  "agent_id",
  "agent_status",
  "cost_usd",
  "tokens",
  "turns",
  "duration_ms",
  "transcript_path",
  "final_answer",
  "answers_hidden",
];

/** Wider than the package's own test: some spreadsheets skip blanks and control characters before they look. */
const FORMULA = /^[\s\p{Cc}]*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]/u;

function asText(text: string): string {
  // Many readers take a NUL for the end of the file.
  return (FORMULA.test(text) ? `'${text}` : text).replaceAll("\0", "\ufffd").toWellFormed();
}

/** A row an attempt. Text is always quoted and numbers never, which is all that CSV has to tell `007` from 7. */
export function toCsv({ cases, answers_hidden }: SuiteResult): string {
  const rows = cases.map((attempt) => ({ ...attempt, tokens: totalTokens(attempt.usage), answers_hidden }));
  return stringify(rows, {
    header: true,
    columns: COLUMNS,
    quoted_string: true,
    cast: { string: asText, boolean: String },
  });
}
