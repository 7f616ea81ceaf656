import { UsageError } from "../../base/errors.js";
import { characterStart } from "../../base/text.js";
import { type Line, render } from "../terminal/text.js";

/** At most about 8,000 tokens. Claude Code warns from 10,000 on. */
export const PAGE_BYTES = 24_000;

/** The text of `lines` from a byte's offset, and the offset of any rest. It reads no more lines than it needs. */
export function pageOf(lines: Iterable<Line>, offset = 0, maxBytes = PAGE_BYTES): { text: string; next?: number } {
  const parts: Buffer[] = [];
  let end = 0;
  for (const line of lines) {
    const bytes = Buffer.from(`${render(line, false)}\n`);
    if (end + bytes.length > offset) parts.push(bytes.subarray(Math.max(0, offset - end)));
    end += bytes.length;
    if (end > offset + maxBytes) break;
  }
  if (offset > end) throw new UsageError(`The offset is ${offset}, and the text ends at ${end}.`);
  const bytes = Buffer.concat(parts);
  if (bytes.length <= maxBytes) return { text: bytes.toString() };
  const afterLine = bytes.lastIndexOf("\n", maxBytes - 1) + 1;
  const cut = afterLine > maxBytes / 2 ? afterLine : characterStart(bytes, maxBytes, -1);
  return { text: bytes.toString("utf8", 0, cut), next: offset + cut };
}

/** A page that ends with the input of the `show` call that goes on from it. */
export function pageWithRest(
  lines: Iterable<Line>,
  input: { run: string; part?: string; offset?: number },
  maxBytes?: number,
): string {
  const { text, next } = pageOf(lines, input.offset, maxBytes);
  if (next === undefined) return text;
  return `${text}\n[For the rest, call show with ${JSON.stringify({ ...input, offset: next })}]\n`;
}
