import type { Line, Span } from "../terminal/text.js";
import { clip, padEnd, widthOf } from "../terminal/width.js";

const GAP = "  ";
const MIN_LAST_WIDTH = 20;

export interface Column<Row> {
  heading: string;
  /** One line of safe text. */
  cell(row: Row): Span;
  alignRight?: boolean;
}

function textOf(span: Span): string {
  return typeof span === "string" ? span : span.text;
}

/** Aligned columns under their headings. On a terminal, the last is cut to what is left of the line. */
export function tableLines<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): Line[] {
  const headings = columns.map(({ heading }): Span => ({ text: heading, tone: "dim" }));
  const table = [headings, ...rows.map((row) => columns.map((column) => column.cell(row)))];
  const widths = columns
    .slice(0, -1)
    .map((_, index) => table.reduce((most, cells) => Math.max(most, widthOf(textOf(cells[index] ?? ""))), 0));
  const used = widths.reduce((sum, width) => sum + width + GAP.length, 0);
  const lastWidth = Math.max(MIN_LAST_WIDTH, (process.stdout.columns || Number.POSITIVE_INFINITY) - used);

  function place(text: string, index: number): string {
    const width = widths[index];
    if (width === undefined) return clip(text, lastWidth);
    return (columns[index]?.alignRight ? text.padStart(width) : padEnd(text, width)) + GAP;
  }
  return table.map((cells) =>
    cells.map((cell, index) => ({
      text: place(textOf(cell), index),
      tone: typeof cell === "string" ? undefined : cell.tone,
    })),
  );
}

/** In the user's time zone, as in "2027-01-02 15:04". */
export function localTime(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}
