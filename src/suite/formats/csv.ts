import { csvOf } from "../../base/csv.js";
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

/** A row an attempt. */
export function toCsv({ cases, answers_hidden }: SuiteResult): string {
  return csvOf(
    COLUMNS,
    cases.map((attempt) => ({ ...attempt, tokens: totalTokens(attempt.usage), answers_hidden })),
  );
}
