import { UsageError } from "../../base/errors.js";
import type { Warn } from "../../transcript/jsonl.js";
import type { RunResult } from "../result.js";

export type RunReportFormat = "json" | "csv" | "markdown" | "sarif";

const WRITERS: Record<RunReportFormat, (result: RunResult, warn: Warn) => Promise<string>> = {
  json: async (result) => `${JSON.stringify(result, null, 2)}\n`,
  csv: async (result) => (await import("./csv.js")).toCsv(result),
  markdown: async (result) => (await import("./markdown.js")).toMarkdown(result),
  sarif: async (result, warn) => (await import("./sarif.js")).toSarif(result, warn),
};

/** A run's result as the text of a file. Nothing that a model or an item says becomes a formula or HTML. */
export async function formatReport(
  result: RunResult,
  format: RunReportFormat,
  { onWarning = () => undefined }: { onWarning?: (message: string) => void } = {},
): Promise<string> {
  if (Object.hasOwn(WRITERS, format)) return WRITERS[format](result, onWarning);
  throw new UsageError(`The format must be one of ${Object.keys(WRITERS).join(", ")}, not "${format}".`);
}
