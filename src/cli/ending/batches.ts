import { plural } from "../../base/text.js";
import type { BatchFigures } from "../../index.js";
import { outText } from "../progress/batches.js";
import type { Line } from "../terminal/text.js";

export function* batchLines(result: BatchFigures & { session_id: string; status: string }): Iterable<Line> {
  const { batched_requests: answered, batches_out: out, session_id, status } = result;
  if (answered > 0) yield `${plural(answered, "request")} went in batches, at half the price.`;
  const givenUp = out.filter(({ cancelled }) => cancelled).length;
  if (givenUp > 0)
    yield `${plural(givenUp, "batch was", "batches were")} cancelled. What had been answered is billed${status === "running" ? "" : ", and a resume uses it"}.`;
  const batches = out.flatMap(({ requests, sent_at, cancelled }) =>
    cancelled ? [] : { requests, sentAt: Date.parse(sent_at) },
  );
  if (batches.length === 0) return;
  const next = status === "running" ? "" : ` A resume collects the replies, and \`brood stop ${session_id}\` cancels.`;
  yield `${outText(batches)}.${next}`;
}
