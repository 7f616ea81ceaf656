import { UsageError } from "../../base/errors.js";
import { oneLine, plural } from "../../base/text.js";
import type { AttemptResult } from "../../index.js";
import { checkOptions, interleave, promptOf, unchangedIn } from "../../suite/run/attempts.js";
import { suiteBillOf } from "../../suite/run/bill.js";
import { refuseUnchosenModel } from "../../suite/run/options.js";
import { isOpen } from "../../suite/statistics/tally.js";
import type { Case, Variant } from "../../suite/suite.js";
import { billLines } from "../bill.js";
import { type Column, tableLines } from "../show/table.js";
import { printData, stderr, warningLine } from "../terminal/output.js";
import { cellText } from "../terminal/width.js";
import { type Preview, sizeOf } from "./preview.js";
import type { SuiteFormat } from "./results.js";

type Place = Pick<AttemptResult, "id" | "variant" | "repeat">;
type Planned = Place & { prompt: string };

const COLUMNS: Column<Planned>[] = [
  { heading: "CASE", cell: ({ id }) => cellText(id) },
  { heading: "VARIANT", cell: ({ variant }) => cellText(variant) },
  { heading: "REPEAT", cell: ({ repeat }) => String(repeat), alignRight: true },
  { heading: "PROMPT", cell: ({ prompt }) => cellText(oneLine(prompt, 100)) },
];

function tasksOf({ suite, variants }: Preview): { case: Case; variant: Variant }[] {
  return suite.cases.flatMap((each) => variants.map((variant) => ({ case: each, variant })));
}

function attemptsOf(preview: Preview): Planned[] {
  return interleave(tasksOf(preview)).map(({ task, repeat }) => ({
    id: task.case.id,
    variant: task.variant.name,
    repeat,
    prompt: promptOf(task.case, task.variant),
  }));
}

function keyOf({ id, variant, repeat }: Place): string {
  return JSON.stringify([id, variant, repeat]);
}

/** Lists the attempts in the order in which they would start, less those that `earlier` has a result for. */
export async function printAttempts(
  preview: Preview,
  format: SuiteFormat,
  earlier?: readonly AttemptResult[],
): Promise<void> {
  if (format !== "text" && format !== "json" && format !== "stream-json")
    throw new UsageError(`--dry-run has no result to write as ${format}. Use text, json or stream-json.`);
  await checkOptions(preview.suite, preview.variants, preview.given);
  const { suite, variants, given, stored } = preview;
  if (!stored) refuseUnchosenModel(suite, given);
  const unchanged = new Set(
    stored?.suite.record?.attempts.filter(await unchangedIn(suite, variants, preview)).map(keyOf),
  );
  const done = new Set(earlier?.filter((attempt) => !isOpen(attempt) && unchanged.has(keyOf(attempt))).map(keyOf));
  const attempts = attemptsOf(preview).filter((attempt) => !done.has(keyOf(attempt)));
  await stderr.lines(preview.suite.warnings.map(warningLine));
  await printData(format, attempts, () => (attempts.length > 0 ? tableLines(COLUMNS, attempts) : []), attempts);
  const which = earlier ? " to run or to score again" : "";
  stderr.line(
    `${sizeOf(preview)}: ${plural(attempts.length, "attempt")}${which}. Nothing was run. ${preview.plain ? "They are plain questions" : "They are for agents with tools"}.`,
  );
  // Of a resume's attempts, some may only be scored again.
  if (earlier) return;
  const tasks = interleave(tasksOf(preview)).map(({ task }) => task);
  await stderr.lines(billLines(await suiteBillOf(preview, tasks), "attempt"));
}
