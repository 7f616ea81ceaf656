import { extname, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { realPath } from "../policy/paths.js";
import { FINDINGS_SCHEMA } from "../runs/report/findings.js";
import { formatReport, type RunReportFormat } from "../runs/report/format.js";
import type { RunResult } from "../runs/result.js";
import { EXIT } from "./exit-codes.js";
import { type OutputFile, outputFile, refuseUsersFiles, writeOutputFiles } from "./output-files.js";
import { printWarning } from "./terminal/output.js";

const FORMATS: Record<string, RunReportFormat> = {
  ".json": "json",
  ".csv": "csv",
  ".md": "markdown",
  ".sarif": "sarif",
};

type ReportFile = OutputFile<RunReportFormat>;

function formatOf(path: string): RunReportFormat {
  const format = FORMATS[extname(path.toLowerCase().replace(/\.sarif\.json$/, ".sarif"))];
  if (format) return format;
  throw new UsageError(`--report ${path}: end the name in .json, .csv, .md or .sarif, which sets the format.`);
}

/** The reports that a command was asked for, once it is known that each can be written. */
export async function reportFiles(command: Command): Promise<ReportFile[]> {
  const { report = [], force = false } = command.opts<{ report?: string[]; force?: boolean }>();
  const files = [...new Set(report)].map((path) => outputFile(path, formatOf(path), force));
  await refuseUsersFiles(files);
  return files;
}

/** An earlier report may well be the next map's items, and must then outlive it. */
export function refuseReportOn(command: Command, input: string | undefined): void {
  const { report = [] } = command.opts<{ report?: string[] }>();
  const clash = input && report.find((path) => realPath(resolve(path)) === realPath(resolve(input)));
  if (clash) throw new UsageError(`${clash} holds the items. Write the report to another file.`);
}

/** The schema that a command's reports need, for a user who gave none. */
export function schemaForReports(command: Command): Record<string, unknown> | undefined {
  const { report = [] } = command.opts<{ report?: string[] }>();
  return report.some((path) => formatOf(path) === "sarif") ? FINDINGS_SCHEMA : undefined;
}

export async function writeReports(files: readonly ReportFile[], result: RunResult): Promise<void> {
  const textOf = (format: RunReportFormat): Promise<string> =>
    formatReport(result, format, { onWarning: printWarning });
  if (!(await writeOutputFiles(files, textOf, `show ${result.session_id} --report FILE`)))
    process.exitCode ||= EXIT.failed;
}
