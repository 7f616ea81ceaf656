import { extname, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { isInside, realPath } from "../../policy/paths.js";
import { formatSuite, type ReportFormat } from "../../suite/formats/format.js";
import type { SuiteResult } from "../../suite/result.js";
import { predictionsOf } from "../../suite/run/predictions.js";
import { type OutputFile, outputFile, writeOutputFiles } from "../output-files.js";
import { stderr } from "../terminal/output.js";
import { noSuchVariant, type Preview } from "./preview.js";

const FORMATS: Record<string, ReportFormat> = { ".json": "json", ".csv": "csv", ".md": "markdown", ".xml": "junit" };

export interface FileFlags {
  report?: string[];
  predictions?: string;
  force?: boolean;
}

export type ResultFile = OutputFile<ReportFormat | "predictions">;

function formatOf(path: string): ReportFormat {
  const format = FORMATS[extname(path).toLowerCase()];
  if (format) return format;
  throw new UsageError(`--report ${path}: end the name in .json, .csv, .md or .xml (JUnit), which sets the format.`);
}

/** The files that were asked for, once it is known that each can be written. */
export function resultFiles({ report = [], predictions, force = false }: FileFlags): ResultFile[] {
  const files = [...new Set(report)].map((path) => outputFile(path, formatOf(path), force));
  if (predictions === undefined) return files;
  if (predictions === "") throw new UsageError("--predictions needs the name of a file.");
  if (report.some((path) => resolve(path) === resolve(predictions)))
    throw new UsageError(`--report and --predictions both name ${predictions}. Give each a file of its own.`);
  return [...files, outputFile(predictions, "predictions" as const, force)];
}

/** `--report cases.csv` is an easy slip, and would destroy the dataset. */
export function refuseOverwriting(files: readonly ResultFile[], { suite }: Preview): void {
  const own = suite.secretPaths.map((path) => realPath(path));
  const clash = files.find(({ path, exists }) => exists && own.some((each) => isInside(realPath(resolve(path)), each)));
  if (clash) throw new UsageError(`${clash.path} is one of the suite's own files. Write the result to another.`);
}

/** A result holds the expected answers, and would be copied into later workspaces. */
export function refuseFixtures(files: readonly ResultFile[], { suite }: Preview): void {
  const fixtures = [...new Set(suite.cases.flatMap(({ workspace }) => workspace.folder ?? []))];
  for (const { path } of files) {
    const fixture = fixtures.find((folder) => isInside(realPath(folder), realPath(resolve(path))));
    if (fixture === undefined) continue;
    throw new UsageError(
      `${path} is inside the fixture ${fixture}. Later attempts could read the answers in it, and a resume would run that fixture's cases again. Write it elsewhere.`,
    );
  }
}

export function checkPredictedVariant(names: readonly string[], chosen?: string): void {
  if (chosen !== undefined && !names.includes(chosen)) throw noSuchVariant("The run", chosen, names);
  if (chosen !== undefined || names.length === 1) return;
  throw new UsageError(
    `--predictions holds the patches of one variant, and there are ${names.join(", ")}. Write each with: brood suite report --predictions FILE --variant NAME`,
  );
}

async function predictionLines({ session_id }: SuiteResult, variant: string | undefined): Promise<string> {
  const predictions = await predictionsOf(session_id, { variant });
  if (predictions.length === 0) stderr.line("No attempt has a patch to write as a prediction.");
  return predictions.map((prediction) => `${JSON.stringify(prediction)}\n`).join("");
}

/** Writes all that can be written, and says whether that was all. */
export function writeFiles(files: readonly ResultFile[], result: SuiteResult, variant?: string): Promise<boolean> {
  return writeOutputFiles(
    files,
    (kind) => (kind === "predictions" ? predictionLines(result, variant) : formatSuite(result, kind)),
    `suite report ${result.session_id}`,
  );
}
