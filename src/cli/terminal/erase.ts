import { type Line, render } from "./text.js";
import { widthOf } from "./width.js";

const ERASE_ROW = "\x1b[2K";
const ERASE_ROW_ABOVE = `\x1b[1A${ERASE_ROW}`;

/** On standard error, as the terminal wraps `lines` at its present width. */
export function rowsTaken(lines: readonly Line[]): number {
  const columns = process.stderr.columns || 80;
  return lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(widthOf(render(line, false)) / columns)), 0);
}

/** Erases the cursor's row on standard error, and `lines` above it. */
export function eraseLines(lines: readonly Line[]): void {
  process.stderr.write(`\r${ERASE_ROW}${ERASE_ROW_ABOVE.repeat(rowsTaken(lines))}`);
}
