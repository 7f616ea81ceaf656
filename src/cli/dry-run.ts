import { formatTokens, formatUsd, plural } from "../base/text.js";
import { type MapOptions, type MapPreview, previewMap } from "../index.js";
import type { OutputFormat } from "./command.js";
import { printData, stderr, warningLine } from "./terminal/output.js";
import type { Line } from "./terminal/text.js";

function* billLines({ model, floorTokens, floorUsd, estimate, maxBudgetUsd }: MapPreview): Iterable<Line> {
  const tokens = `${formatTokens(floorTokens)} tokens`;
  const floor =
    floorUsd === null
      ? `${tokens} of ${model}, whose price is not known`
      : `${formatUsd(floorUsd)} on ${model} (${tokens})`;
  yield `Floor: ${floor}. That is only the input of each child's first request.`;
  if (estimate)
    yield `Estimate: ${formatUsd(estimate.usd)}, at the rate of ${plural(estimate.items, "item")} of run ${estimate.run}.`;
  else if (floorUsd !== null)
    yield "No stored run has this prompt and model. For an estimate, run a few items with --limit 3.";
  if ((estimate?.usd ?? floorUsd ?? 0) > maxBudgetUsd)
    yield warningLine(
      `That is over the cap of ${formatUsd(maxBudgetUsd)}, where the run would pause. To raise it: --max-budget-usd`,
    );
}

/** The items of a map go to standard output, and what they will cost to standard error. */
export async function printPreview(options: MapOptions, format: OutputFormat): Promise<void> {
  const preview = await previewMap(options);
  const { items, total, warnings } = preview;
  await printData(format, items, () => items, items);
  const share = items.length < total ? `The first ${items.length} of ` : "";
  await stderr.lines([
    ...warnings.map(warningLine),
    `${share}${plural(total, "item")}. Nothing was run.`,
    ...(items.length > 0 ? billLines(preview) : []),
  ]);
}
