import { formatTokens, formatUsd, plural } from "../base/text.js";
import type { Bill, MapBill } from "../orchestrator/kinds/estimate.js";
import { warningLine } from "./terminal/output.js";
import type { Line } from "./terminal/text.js";

/** `unit` is what each child works on. */
export function* billLines(bill: Bill & Partial<MapBill>, unit: "item" | "attempt"): Iterable<Line> {
  const { model, floorTokens, floorUsd, readingUsd, estimate, maxBudgetUsd } = bill;
  const tokens = `${formatTokens(floorTokens)} tokens`;
  const floor =
    floorUsd === null
      ? `${tokens} of ${model}, whose price is not known`
      : `${formatUsd(floorUsd)} on ${model} (${tokens})`;
  yield `Floor: ${floor}. That is only the input of each ${unit}'s first request.`;
  if (readingUsd) yield `If each child reads its file once: ${formatUsd(readingUsd)}.`;
  if (estimate)
    yield `Estimate: ${formatUsd(estimate.usd)}, at the rate of ${plural(estimate.items, unit)} of run ${estimate.run}.`;
  else if (floorUsd !== null) yield "No stored run is like it. For an estimate, run a few with --limit 3.";
  if ((estimate?.usd ?? readingUsd ?? floorUsd ?? 0) > maxBudgetUsd)
    yield warningLine(
      `That is over the cap of ${formatUsd(maxBudgetUsd)}, where the run would pause. To raise it: --max-budget-usd`,
    );
}
