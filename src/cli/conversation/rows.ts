import { type Line, safeText, type Tone } from "../terminal/text.js";
import { clip, graphemesOf, widthOf } from "../terminal/width.js";

const TAB = "    ";
/** A word. Short stretches of bold text or code count as one, so that their marks stay on one row. */
const WORD = / *(?:\*\*[^*]{1,40}\*\*|`[^`]{1,40}`|[^ ])+| +/g;
/** An indent, with the name before the text if the line is a row of a table. */
const HANG = /^ +(?:\S+(?: \S+)* {2,}|│ )?/;
const MAX_ADDRESS_LENGTH = 2000;
/** Measuring a huge line is slow, and the start of it will do. */
const MAX_UNITS_A_COLUMN = 8;

export function toned(text: string, tone: Tone): Line {
  return [{ text, tone }];
}

/** Safe text with no tab, whose width would depend on where it falls. */
export function measurable(text: string): string {
  return safeText(text).replaceAll("\t", TAB);
}

/** An address stays whole for the terminal to wrap, so that it can still be followed. */
function piecesOf(word: string, columns: number): string[] {
  const isAddress = word.includes("://") && word.length < MAX_ADDRESS_LENGTH;
  return isAddress || widthOf(word) <= columns ? [word] : graphemesOf(word);
}

/** One measurable line, cut between words where it can be. Joined, the rows are the line again. */
export function wrap(line: string, columns: number, laterIndent = 0): string[] {
  const rows: string[] = [];
  let [row, used] = ["", 0];
  for (const piece of (line.match(WORD) ?? []).flatMap((word) => piecesOf(word, columns - laterIndent))) {
    const width = widthOf(piece);
    if (row !== "" && used + width > columns) {
      rows.push(row);
      [row, used] = ["", laterIndent];
    }
    row += piece;
    used += width;
  }
  return [...rows, row];
}

function spansOf(line: Line): { text: string; tone: Tone | undefined }[] {
  return (typeof line === "string" ? [line] : line).map((span) => {
    const { text, tone } = typeof span === "string" ? { text: span, tone: undefined } : span;
    return { text: measurable(text).replaceAll("\n", " "), tone };
  });
}

/** `line` on exactly one row. */
export function clipLine(line: Line, columns: number): Line {
  let left = columns;
  return spansOf(line).map(({ text, tone }) => {
    const most = columns * MAX_UNITS_A_COLUMN;
    const kept = clip(text.length > most ? `${text.slice(0, most)}…` : text, left);
    left -= widthOf(kept);
    return { text: kept, tone };
  });
}

/** `line` on as many rows as it needs. The later rows of an indented one line up with its text. */
export function wrapLine(line: Line, columns: number): Line[] {
  const spans = spansOf(line);
  const whole = spans.map(({ text }) => text).join("");
  const hang = Math.min(HANG.exec(whole)?.[0].length ?? 0, Math.floor(columns / 2));
  // The space that a row was cut at is the last of its indent.
  const indent = " ".repeat(Math.max(0, hang - 1));
  let end = 0;
  return wrap(whole, columns, indent.length).map((row, index) => {
    end += row.length;
    const start = end - (index > 0 && hang === 0 ? row.trimStart() : row).length;
    let offset = 0;
    const parts = spans.map(({ text, tone }) => {
      const part = text.slice(Math.max(0, start - offset), Math.max(0, end - offset));
      offset += text.length;
      return { text: part, tone };
    });
    return index > 0 ? [indent, ...parts] : parts;
  });
}
