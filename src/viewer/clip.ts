import type { Entry } from "./protocol.js";

const RESULT_CHARS = 2000;
const OTHER_CHARS = 20_000;

/** The entry with its long strings cut, for a page that shows them folded anyway. */
export function clipEntry(entry: Entry): Entry {
  const most = entry.record.type === "tool_result" ? RESULT_CHARS : OTHER_CHARS;
  let clipped = false;
  const json = JSON.stringify(entry.record, (_key, value: unknown) => {
    if (typeof value !== "string" || value.length <= most) return value;
    clipped = true;
    return value.slice(0, most).toWellFormed();
  });
  return clipped ? { ...entry, clipped, record: JSON.parse(json) as Entry["record"] } : entry;
}
