import { CR, LF, LINE_ENDING } from "./line-endings.js";

/** Bytes from `start` up to, but not including, `end`. */
export interface Span {
  start: number;
  end: number;
}

export interface Matches {
  /** In order, and apart from each other. */
  spans: Span[];
  /** Also counts matches that overlap an earlier one, as the second "aa" in "aaa" does. */
  count: number;
}

/**
 * Finds `text` in `bytes`, with any line ending matching any other, and stops after `maxSpans`. This is
 * Knuth-Morris-Pratt, which stays linear on repetitive files and needs no copy with uniform endings.
 */
export function findText(bytes: Buffer, text: string, maxSpans: number): Matches {
  const needle = Buffer.from(text.replace(LINE_ENDING, "\n"));
  const fallback = fallbackTable(needle);
  const spans: Span[] = [];
  let count = 0;
  let matched = 0;
  let sinceLastSpan = 0;

  for (let at = 0; at < bytes.length && spans.length < maxSpans; at++) {
    if (isCrlf(bytes, at)) at++;
    matched = advance(needle, fallback, matched, bytes[at] === CR ? LF : bytes[at]);
    sinceLastSpan++;
    if (matched < needle.length) continue;
    count++;
    matched = fallback[matched - 1] ?? 0;
    if (sinceLastSpan < needle.length) continue;
    spans.push({ start: stepBack(bytes, at + 1, needle.length), end: at + 1 });
    sinceLastSpan = 0;
  }
  return { spans, count };
}

/** For each start of `needle`, the length of the longest shorter start that it ends with. */
function fallbackTable(needle: Buffer): Uint32Array {
  const fallback = new Uint32Array(needle.length);
  for (let at = 1; at < needle.length; at++)
    fallback[at] = advance(needle, fallback, fallback[at - 1] ?? 0, needle[at]);
  return fallback;
}

function advance(needle: Buffer, fallback: Uint32Array, matched: number, byte: number | undefined): number {
  let length = matched;
  while (length > 0 && needle[length] !== byte) length = fallback[length - 1] ?? 0;
  return needle[length] === byte ? length + 1 : 0;
}

/** Goes back `steps` bytes, with CRLF counting as one. */
function stepBack(bytes: Buffer, from: number, steps: number): number {
  let at = from;
  for (let step = 0; step < steps; step++) at -= at >= 2 && isCrlf(bytes, at - 2) ? 2 : 1;
  return at;
}

function isCrlf(bytes: Buffer, at: number): boolean {
  return bytes[at] === CR && bytes[at + 1] === LF;
}
