import { plural } from "../base/text.js";
import { type MapOptions, previewMap } from "../index.js";
import { billLines } from "./bill.js";
import type { OutputFormat } from "./command.js";
import { printData, stderr, warningLine } from "./terminal/output.js";

/** The items of a map go to standard output, and what they will cost to standard error. */
export async function printPreview(options: MapOptions, format: OutputFormat): Promise<void> {
  const preview = await previewMap(options);
  const { items, total, warnings } = preview;
  await printData(format, items, () => items, items);
  const share = items.length < total ? `The first ${items.length} of ` : "";
  await stderr.lines([
    ...warnings.map(warningLine),
    `${share}${plural(total, "item")}. Nothing was run.`,
    ...(items.length > 0 ? billLines(preview, "item") : []),
  ]);
}
