import { headBytes } from "../../base/text.js";
import { LF, LINE_ENDING } from "./line-endings.js";

const MAX_LINES_SHOWN = 12;
const MAX_LINE_BYTES = 240;
/** Below this, the closest lines are no clue. */
const MIN_LIKENESS = 0.25;
const SPACE = 0x20;

interface Line {
  number: number;
  start: number;
  end: number;
  trigrams: number;
  /** How many of them the wanted text has too. */
  shared: number;
}

/** The numbered lines of `bytes` that are most like `wanted`, with whitespace made visible; undefined if none are. */
export function closestLines(bytes: Buffer, wanted: string): string | undefined {
  const wantedLines = wanted.replace(LINE_ENDING, "\n").replace(/\n$/, "").split("\n");
  const first = bestRun(bytes, wantedLines);
  if (!first) return undefined;

  const found: string[] = [];
  for (let start = first.start; found.length < wantedLines.length && start < bytes.length; ) {
    const end = lineEnd(bytes, start);
    found.push(bytes.toString("utf8", start, end).replace(/\r$/, ""));
    start = end + 1;
  }
  const firstDifference = found.findIndex((line, index) => line !== wantedLines[index]);
  const skipped = Math.max(0, Math.min(firstDifference - 1, found.length - MAX_LINES_SHOWN));
  const rows = found
    .slice(skipped, skipped + MAX_LINES_SHOWN)
    .map((line, index) => `${first.number + skipped + index}\t${showWhitespace(line)}`);
  return `Closest lines (→ is a tab, · a space, ° a no-break space):\n${rows.join("\n")}`;
}

/** Slides a window of as many lines as are wanted down the file, once, and returns the first line of the best. */
function bestRun(bytes: Buffer, wantedLines: string[]): Line | undefined {
  const wanted = new Set<number>();
  let wantedCount = 0;
  for (const line of wantedLines) {
    const lineBytes = Buffer.from(line);
    wantedCount += eachTrigram(lineBytes, 0, lineBytes.length, (trigram) => wanted.add(trigram));
  }

  const height = wantedLines.length;
  const window: Line[] = [];
  let best: Line | undefined;
  let bestLikeness = MIN_LIKENESS;
  let trigrams = 0;
  let shared = 0;
  for (let index = 0, start = 0; start < bytes.length; index++) {
    const line = { number: index + 1, start, end: lineEnd(bytes, start), trigrams: 0, shared: 0 };
    line.trigrams = eachTrigram(bytes, start, line.end, (trigram) => {
      if (wanted.has(trigram)) line.shared++;
    });
    const leaving = window[index % height];
    window[index % height] = line;
    trigrams += line.trigrams - (leaving?.trigrams ?? 0);
    shared += line.shared - (leaving?.shared ?? 0);
    start = line.end + 1;

    const likeness = (2 * Math.min(shared, wantedCount)) / (trigrams + wantedCount);
    if (likeness > bestLikeness) {
      bestLikeness = likeness;
      best = window[Math.max(0, index + 1 - height) % height];
    }
  }
  return best;
}

/** Visits each run of three bytes, whitespace left out, and returns how many there were. */
function eachTrigram(bytes: Buffer, start: number, end: number, visit: (trigram: number) => void): number {
  let trigram = 0;
  let count = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] ?? SPACE;
    if (byte <= SPACE) continue;
    trigram = ((trigram << 8) | byte) & 0xffffff;
    visit(trigram);
    count++;
  }
  return count;
}

function lineEnd(bytes: Buffer, start: number): number {
  const newline = bytes.indexOf(LF, start);
  return newline === -1 ? bytes.length : newline;
}

/** Single spaces between words stay, to keep the line readable. */
function showWhitespace(line: string): string {
  const head = headBytes(line, MAX_LINE_BYTES);
  const shown = head
    .replace(/(?<=^|\t) +| {2,}| $/g, (spaces) => "·".repeat(spaces.length))
    .replaceAll("\t", "→")
    .replaceAll("\u00a0", "°");
  return head.length < line.length ? `${shown}…` : shown;
}
