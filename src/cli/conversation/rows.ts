import { type Line, safeText, type Tone } from "../terminal/text.js";
import { clip, widthOf } from "../terminal/width.js";

const TAB = "    ";
/** A word. Short stretches of bold text or code count as one, so that their marks stay on one row. */
const WORD = / *(?:\*\*[^*]{1,40}\*\*|`[^`]{1,40}`|[^ ])+| +/g;
const LONGEST_ADDRESS = 2000;

const segmenter = new Intl.Segmenter();

export function toned(text: string, tone: Tone): Line {
  return [{ text, tone }];
}

/** Safe text with no tab, whose width would depend on where it falls. */
export function measurable(text: string): string {
  return safeText(text).replaceAll("\t", TAB);
}

/** What a reader takes for single characters. */
export function graphemesOf(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** An address stays whole for the terminal to wrap, so that it can still be followed. */
function piecesOf(word: string, columns: number): string[] {
  const isAddress = word.includes("://") && word.length < LONGEST_ADDRESS;
  return isAddress || widthOf(word) <= columns ? [word] : graphemesOf(word);
}

/** One measurable line, cut between words where it can be. Joined, the rows are the line again. */
export function wrap(line: string, columns: number): string[] {
  const rows: string[] = [];
  let [row, used] = ["", 0];
  for (const piece of (line.match(WORD) ?? []).flatMap((word) => piecesOf(word, columns))) {
    const width = widthOf(piece);
    if (used > 0 && used + width > columns) {
      rows.push(row);
      [row, used] = ["", 0];
    }
    row += piece;
    used += width;
  }
  return [...rows, row];
}

/** `line` on exactly one row. */
export function clipLine(line: Line, columns: number): Line {
  let left = columns;
  return (typeof line === "string" ? [line] : line).map((span) => {
    const { text, tone } = typeof span === "string" ? { text: span, tone: undefined } : span;
    const kept = clip(measurable(text).replaceAll("\n", " "), left);
    left -= widthOf(kept);
    return { text: kept, tone };
  });
}
