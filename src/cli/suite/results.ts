import { percent } from "../../suite/formats/figures.js";
import { formatSuite, type ReportFormat } from "../../suite/formats/format.js";
import type { SuiteResult } from "../../suite/result.js";
import type { VariantSummary } from "../../suite/statistics/summary.js";
import type { OutputFormat } from "../command.js";
import { GROUPS_SHOWN } from "../ending/lists.js";
import { EXIT } from "../exit-codes.js";
import type { Interruption } from "../interruption.js";
import { stderr, stdout } from "../terminal/output.js";
import type { Line } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { adviceLines } from "./advice.js";
import { type FileFlags, type ResultFile, writeFiles } from "./files.js";
import { resultLines } from "./summary.js";

export type SuiteFormat = OutputFormat | ReportFormat;

export interface ResultFlags extends FileFlags {
  minPassRate?: number;
}

interface Delivery {
  format: SuiteFormat;
  files: readonly ResultFile[];
  minPassRate: number | undefined;
  /** For predictions. */
  variant?: string | undefined;
  /** Given if this process ran the suite, and does not just report on it. */
  justRan?: Interruption;
}

/** A variant with nothing scored has shown no rate at all. */
function variantsBelow({ variants }: SuiteResult, least: number): VariantSummary[] {
  return variants.filter(({ pass_rate }) => pass_rate === null || pass_rate < least);
}

function gateLines(result: SuiteResult, least: number): Line[] {
  const gate = `--min-pass-rate ${Number((least * 100).toPrecision(12))}%`;
  const lines = variantsBelow(result, least).map(({ variant, passed, scored, pass_rate, possible }): Line => {
    const rate =
      scored > 0
        ? `passed ${passed} of ${scored} (${percent(pass_rate)}${possible ? ", unfinished" : ""})`
        : "has no scored attempt";
    return [{ text: `${cellText(variant)} ${rate}, which misses ${gate}.`, tone: "bad" }];
  });
  const proviso = result.variants.some(({ possible }) => possible) ? ", but the suite is unfinished" : "";
  return lines.length > 0 ? lines : [`Every variant meets ${gate} in the attempts that were scored${proviso}.`];
}

function exitCodeOf(result: SuiteResult, { minPassRate, justRan }: Delivery): number {
  const { status, failed, errored, pending, steered } = result;
  if (!justRan && minPassRate === undefined) return EXIT.completed;
  if (justRan && status === "cancelled") return justRan.exitCode ?? EXIT.interrupted;
  if (status === "paused" || errored + pending + steered > 0) return justRan?.exitCode ?? EXIT.paused;
  const fallsShort = minPassRate === undefined ? failed > 0 : variantsBelow(result, minPassRate).length > 0;
  return fallsShort || status !== "completed" ? EXIT.failed : EXIT.completed;
}

async function printResult(result: SuiteResult, { format, justRan }: Delivery): Promise<void> {
  const lines = resultLines(result, justRan ? GROUPS_SHOWN : Number.POSITIVE_INFINITY);
  if (format === "text") return stdout.lines(lines);
  if (format === "json") stdout.json(result);
  // After a run, the result was the last event.
  else if (format === "stream-json") await stdout.jsonLines(justRan ? [] : result.cases);
  else if (process.stdout.isTTY) stdout.line(formatSuite(result, format).trimEnd());
  else stdout.exact(formatSuite(result, format));
  if (justRan) await stderr.lines(lines);
}

/** Writes a result to its files, prints it, says how to go on, and sets the exit code. */
export async function deliver(result: SuiteResult, delivery: Delivery): Promise<void> {
  const { files, variant, minPassRate, format, justRan } = delivery;
  // The files come first: a slow reader, or a second Ctrl-C, must not cost them.
  const areWritten = await writeFiles(files, result, variant);
  process.exitCode = exitCodeOf(result, delivery) || (areWritten ? EXIT.completed : EXIT.failed);
  await printResult(result, delivery);
  const closing = [
    ...(minPassRate === undefined ? [] : gateLines(result, minPassRate)),
    ...(justRan || format === "text" ? await adviceLines(result) : []),
  ];
  if (closing.length > 0) await stderr.lines(["", ...closing]);
}
