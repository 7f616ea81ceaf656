import { plural } from "../../base/text.js";
import type { BatchFigures } from "../../index.js";
import { outText } from "../progress/batches.js";
import type { Line } from "../terminal/text.js";

export function* batchLines(result: BatchFigures & { session_id: string; status: string }): Iterable<Line> {
  const { batched_requests: answered, batches_out: out, session_id, status } = result;
  if (answered > 0) yield `${plural(answered, "request")} went in batches, at half the price.`;
  if (out.length === 0) return;
  const batches = out.map(({ requests, sent_at }) => ({ requests, sentAt: Date.parse(sent_at) }));
  const next = status === "running" ? "" : ` A resume collects the replies, and \`brood stop ${session_id}\` cancels.`;
  yield `${outText(batches)}.${next}`;
}
