import { UsageError } from "../base/errors.js";
import { labelOf } from "../base/item.js";
import { oneLine, plural } from "../base/text.js";
import { type CommonOptions, type MapOptions, previewMap, previewReuse, type ReusePreview } from "../index.js";
import { billLines } from "./bill.js";
import type { OutputFormat } from "./command.js";
import { reasonLines } from "./ending/reuse.js";
import { hasTerminal } from "./launch.js";
import { printData, stderr, warningLine } from "./terminal/output.js";
import type { Line } from "./terminal/text.js";

/** On a terminal the run itself could ask, which its agents are told. */
function asLaunched<Options extends CommonOptions>(options: Options): Options {
  return hasTerminal() ? { ...options, canUseTool: () => "deny" } : options;
}

function toRun({ children }: ReusePreview): { label: string; why: string }[] {
  return children.flatMap(({ item, description, why }) => (why === null ? [] : { label: item ?? description, why }));
}

function* reuseLines(preview: ReusePreview): Iterable<Line> {
  const { run, children, warnings } = preview;
  const running = toRun(preview).map(({ label, why }) => ({ label: oneLine(labelOf(label), 80), why }));
  yield* warnings.map(warningLine);
  if (run === null) return;
  yield `${children.length - running.length} would be reused from run ${run}, and ${running.length} would run${running.length > 0 ? ":" : "."}`;
  yield* reasonLines(running, Number.POSITIVE_INFINITY);
}

/** The items of a map that would run go to standard output, and what they will cost to standard error. */
export async function printPreview(options: MapOptions, format: OutputFormat): Promise<void> {
  const preview = await previewMap(asLaunched(options));
  const { items, total, warnings, reuse } = preview;
  const running = reuse ? toRun(reuse).map(({ label }) => label) : items;
  const lines = (): string[] => running.map((item) => item.replaceAll("\n", "\\n"));
  await printData(format, running, lines, running);
  const share = items.length < total ? `The first ${items.length} of ` : "";
  await stderr.lines([
    ...warnings.map(warningLine),
    `${share}${plural(total, "item")}. Nothing was run.`,
    ...(reuse ? reuseLines(reuse) : []),
    ...(running.length > 0 ? billLines(preview, "item") : []),
  ]);
}

/** For a job whose children a parent or a script chooses, only those of the earlier run can be known. */
export async function printReusePreview({ reuse, ...options }: CommonOptions, format: OutputFormat): Promise<void> {
  if (reuse === undefined)
    throw new UsageError("Here --dry-run needs --reuse RUN, and says which of that run's children would run again.");
  const preview = await previewReuse(asLaunched({ ...options, reuse }));
  await printData(format, preview, () => toRun(preview).map(({ label }) => label));
  await stderr.lines(["Nothing was run. If the same children are asked for again:", ...reuseLines(preview)]);
}
