import { stderr } from "./output.js";
import { type Line, render } from "./text.js";
import { widthOf } from "./width.js";

/** Terminals that know these show all that is between them at once. */
const AT_ONCE = { start: "\x1b[?2026h", end: "\x1b[?2026l" };
const ERASE_ROW = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";

export interface Picture {
  lines: Line[];
  cursor: { row: number; column: number };
}

/** `lines`, with the cursor on the row below them. */
export function aboveCursor(lines: readonly Line[]): Picture {
  return { lines: [...lines, ""], cursor: { row: lines.length, column: 0 } };
}

/** A terminal that does not know its size reports zero. */
export function terminalSize(): { columns: number; rows: number } {
  return { columns: process.stderr.columns || 80, rows: process.stderr.rows || 24 };
}

/** As the terminal wraps `lines` at its present width. It rewraps what it shows when it is resized. */
export function rowsTaken(lines: readonly Line[]): number {
  const { columns } = terminalSize();
  return lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(widthOf(render(line, false)) / columns)), 0);
}

function move(count: number, direction: "A" | "C"): string {
  return count > 0 ? `\x1b[${count}${direction}` : "";
}

function drawing({ lines, cursor }: Picture): string {
  const rows = lines.map((line) => render(line, stderr.colour)).join("\n");
  return `${rows}\r${move(lines.length - 1 - cursor.row, "A")}${move(cursor.column, "C")}`;
}

let shown = aboveCursor([]);

/** Replaces the picture at the foot of standard error, and prints `lasting` above it. The cursor is never hidden. */
export function redraw(next = aboveCursor([]), lasting: readonly Line[] = [], old = shown): void {
  shown = next;
  const drawn = drawing(next);
  if (lasting.length === 0 && drawn === drawing(old)) return;
  const { row, column } = old.cursor;
  const rowsAbove = rowsTaken(old.lines.slice(0, row)) + Math.floor(column / terminalSize().columns);
  // Erasing from the screen's very corner would make tmux copy the old picture into its scrollback.
  const erasing = `\r${move(rowsAbove, "A")}${move(1, "C")}${ERASE_BELOW}\r${ERASE_ROW}`;
  const staying = lasting.map((line) => `${render(line, stderr.colour)}\n`).join("");
  stderr.exact(AT_ONCE.start + erasing + staying + drawn + AT_ONCE.end);
}
