import { UsageError } from "../../base/errors.js";
import type { SuiteResult } from "../result.js";
import { toCsv } from "./csv.js";
import { toJunit } from "./junit.js";
import { toMarkdown } from "./markdown.js";

export type ReportFormat = "json" | "csv" | "markdown" | "junit";

const WRITERS: Record<ReportFormat, (result: SuiteResult) => string> = {
  json: (result) => `${JSON.stringify(result, null, 2)}\n`,
  csv: toCsv,
  markdown: toMarkdown,
  junit: toJunit,
};

/** A result as the text of a file. Nothing that a model or a dataset wrote becomes a formula or markup. */
export function formatSuite(result: SuiteResult, format: ReportFormat): string {
  if (Object.hasOwn(WRITERS, format)) return WRITERS[format](result);
  throw new UsageError(`The format must be one of ${Object.keys(WRITERS).join(", ")}, not "${format}".`);
}
