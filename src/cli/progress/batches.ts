import { formatClock, formatDuration, plural } from "../../base/text.js";
import type { RunEvent } from "../../index.js";
import type { Line } from "../terminal/text.js";
import { clip } from "../terminal/width.js";
import type { Board } from "./board.js";

/** As in "120 requests are out in 2 batches, since 21:04 (3m10s)". */
export function outText(batches: readonly { requests: number; sentAt: number }[]): string {
  const requests = batches.reduce((sum, batch) => sum + batch.requests, 0);
  const since = Math.min(...batches.map(({ sentAt }) => sentAt));
  const where = plural(batches.length, "batch", "batches");
  return `${plural(requests, "request is", "requests are")} out in ${where}, since ${formatClock(since).slice(0, 5)} (${formatDuration(Date.now() - since)})`;
}

/** A line of a live picture, if any batch is out. */
export function batchesLine({ batches }: Pick<Board, "batches">, columns: number): Line[] {
  return batches.size > 0 ? [[{ text: clip(outText([...batches.values()]), columns), tone: "busy" }]] : [];
}

export function batchNotice({ id, status, requests, sentAt }: Extract<RunEvent, { type: "batch" }>): Line {
  const which = `${id ? `Batch ${id}` : "A batch"} of ${plural(requests, "request")}`;
  if (status === "cancelling") return `${which} is being cancelled.`;
  if (status === "ended") return `${which} has ended, after ${formatDuration(Date.now() - sentAt)}.`;
  const search = id ? "" : " Its id never arrived, so it is looked for among the provider's.";
  return `${which} is out, since ${formatClock(sentAt).slice(0, 5)}.${search}`;
}
