import { accessSync, constants, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, extname, resolve } from "node:path";
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { noteWritten, refuseReplacing } from "../../base/own-files.js";
import { resolveHome } from "../../runs/stored-runs.js";
import { isInside, realPath } from "../../policy/paths.js";
import { formatSuite, type ReportFormat } from "../../suite/formats/format.js";
import type { SuiteResult } from "../../suite/result.js";
import { predictionsOf } from "../../suite/run/predictions.js";
import { stderr } from "../terminal/output.js";
import { noSuchVariant, type Preview } from "./preview.js";

const FORMATS: Record<string, ReportFormat> = { ".json": "json", ".csv": "csv", ".md": "markdown", ".xml": "junit" };

export interface FileFlags {
  report?: string[];
  predictions?: string;
  force?: boolean;
}

export interface ResultFile {
  path: string;
  kind: ReportFormat | "predictions";
  exists: boolean;
  /** It may replace a file that brood did not write. */
  force: boolean;
}

function checked(path: string, kind: ResultFile["kind"], force: boolean): ResultFile {
  const refusal = (why: string): UsageError => new UsageError(`Cannot write ${path}: ${why}.`);
  let found;
  try {
    found = statSync(path, { throwIfNoEntry: false });
    accessSync(found ? path : `${dirname(path)}/`, constants.W_OK);
  } catch (error) {
    const isMissing = ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "");
    throw refusal(isMissing ? `there is no folder ${dirname(path)}. Make it first` : messageOf(error));
  }
  if (found?.isDirectory() || path.endsWith("/")) throw refusal("it is a folder");
  return { path, kind, exists: found !== undefined, force };
}

function formatOf(path: string): ReportFormat {
  const format = FORMATS[extname(path).toLowerCase()];
  if (format) return format;
  throw new UsageError(`--report ${path}: end the name in .json, .csv, .md or .xml (JUnit), which sets the format.`);
}

/** The files that were asked for, once it is known that each can be written. */
export function resultFiles({ report = [], predictions, force = false }: FileFlags): ResultFile[] {
  const files = [...new Set(report)].map((path) => checked(path, formatOf(path), force));
  if (predictions === undefined) return files;
  if (predictions === "") throw new UsageError("--predictions needs the name of a file.");
  if (report.some((path) => resolve(path) === resolve(predictions)))
    throw new UsageError(`--report and --predictions both name ${predictions}. Give each a file of its own.`);
  return [...files, checked(predictions, "predictions", force)];
}

/** `--report cases.csv` is an easy slip, and would destroy the dataset. */
export function refuseOverwriting(files: readonly ResultFile[], { suite }: Preview): void {
  const own = suite.secretPaths.map((path) => realPath(path));
  const clash = files.find(({ path, exists }) => exists && own.some((each) => isInside(realPath(resolve(path)), each)));
  if (clash) throw new UsageError(`${clash.path} is one of the suite's own files. Write the result to another.`);
}

export async function refuseUsersFiles(files: readonly ResultFile[]): Promise<void> {
  for (const { path, force } of files) if (!force) await refuseReplacing(path, resolveHome(undefined));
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
export async function writeFiles(
  files: readonly ResultFile[],
  result: SuiteResult,
  variant?: string,
): Promise<boolean> {
  let areWritten = true;
  for (const file of files) {
    const { path, kind } = file;
    try {
      // A run can take hours, and the file may be new since it began.
      await refuseUsersFiles([file]);
      await writeFile(
        path,
        kind === "predictions" ? await predictionLines(result, variant) : formatSuite(result, kind),
      );
      await noteWritten(path, resolveHome(undefined));
      stderr.line(`Wrote ${path}`);
    } catch (error) {
      areWritten = false;
      const advice = `\`brood suite report ${result.session_id}\` can write it later.`;
      stderr.line([
        { text: "error: ", tone: "bad" },
        `Could not write ${path}: ${messageOf(error).replace(/\.$/, "")}. ${advice}`,
      ]);
    }
  }
  return areWritten;
}
