import type { CacheMarks } from "../../transcript/batch-records.js";
import { blocksOf, type Entry, makeEntry } from "../../transcript/entry.js";
import type { ModelRequest } from "../client.js";
import { requestBody } from "./request.js";

function unmarked(entry: Entry): Entry {
  if (entry.kind !== "prompt") return entry;
  const blocks = blocksOf(entry);
  for (const block of blocks) delete block.cache_control;
  return makeEntry(entry.n, entry.kind, blocks);
}

/** A request as a batch holds it. To write the cache costs extra, so it marks only what is likely to be read. */
export function batchParams(request: ModelRequest, marks: CacheMarks, model: string): string {
  const marked =
    marks === "none"
      ? { ...request, ownBreakpoints: true, entries: request.entries.map(unmarked) }
      : { ...request, leavesTurnsUnmarked: marks === "shared" };
  return requestBody(marked, { model }).join("");
}
