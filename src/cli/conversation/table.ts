import { type Line, render, type Span } from "../terminal/text.js";
import { widthOf } from "../terminal/width.js";
import { wrapLine } from "./rows.js";

const BAR = " │ ";
/** Models do not escape a bar in a code span, or in `a || b`. */
const CELL = /((?:`[^`]+`|\\\|| \|\| |[^|])*)\|/g;
const ALIGNMENT = /^:?-+:?$/;
/** A table whose columns would be narrower than this is left as it was written. */
const MIN_WIDTH = 6;

function cellsOf(line: string): string[] {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return [...`${inner} |`.matchAll(CELL)].map(([, cell = ""]) => cell.trim().replaceAll("\\|", "|"));
}

function lineWidth(line: Line): number {
  return widthOf(render(line, false));
}

/** The narrow columns keep their width, and the others share what is left. */
function fitted(wanted: readonly number[], room: number): number[] {
  let [left, most] = [room, room];
  for (const [index, width] of wanted.toSorted((a, b) => a - b).entries()) {
    most = Math.floor(left / (wanted.length - index));
    if (width > most) break;
    left -= width;
  }
  return wanted.map((width) => Math.min(width, most));
}

/** Draws the measurable lines of a Markdown table in `columns`. Lines that are no table stay as they are. */
export function tableRows(lines: readonly string[], columns: number, spansOf: (text: string) => Span[]): Line[] {
  const [head = [], marks = [], ...body] = lines.map(cellsOf);
  const isTable = marks.length === head.length && marks.every((mark) => ALIGNMENT.test(mark));
  const room = columns - BAR.length * (head.length - 1);
  if (!isTable || room < MIN_WIDTH * head.length || body.some(({ length }) => length > head.length)) return [...lines];
  const headings = head.map((text): Span[] => [{ text: render(spansOf(text), false), tone: "bold" }]);
  const table = [headings, ...body.map((cells) => cells.map(spansOf))];
  const wanted = head.map((_, at) => table.reduce((most, cells) => Math.max(most, lineWidth(cells[at] ?? "")), 1));
  const widths = fitted(wanted, room);

  function rowsOf(cells: readonly Line[]): Line[] {
    const wrapped = widths.map((width, at) => wrapLine(cells[at] ?? "", width));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, row) =>
      widths.flatMap((width, at): Span[] => {
        const text = wrapped[at]?.[row] ?? "";
        const padding = " ".repeat(Math.max(0, width - lineWidth(text)));
        const isRight = /^-+:$/.test(marks[at] ?? "");
        const after: Span[] = at < widths.length - 1 ? [isRight ? "" : padding, { text: BAR, tone: "dim" }] : [];
        return [isRight ? padding : "", ...[text].flat(), ...after];
      }),
    );
  }
  const rule: Line = [{ text: widths.map((width) => "─".repeat(width)).join("─┼─"), tone: "dim" }];
  const [top = [], ...rows] = table.map(rowsOf);
  // Where cells wrap, only a rule shows where a row ends.
  const isWrapped = rows.some(({ length }) => length > 1);
  return [...top, rule, ...rows.flatMap((row, index) => (isWrapped && index > 0 ? [rule, ...row] : row))];
}
