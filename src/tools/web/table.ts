export interface Cell {
  text: string;
  isHeading: boolean;
  columns: number;
  rows: number;
}

export interface Table {
  /** The rows of each `thead`, `tbody` and `tfoot`. No cell spans from one to the next. */
  groups: Cell[][][];
  /** It holds code or a heading. */
  hasBlocks?: boolean;
  hasTable?: boolean;
}

/** A longer text is not repeated in each place that its cell covers. */
const MAX_REPEATED_LENGTH = 200;
/** Spans could otherwise make a small page huge. */
const MAX_PLACES = 2_000_000;
const MAX_REPEATED_IN_ALL = 1_000_000;

/** Each cell, in every place that it covers. */
function gridOf(groups: Cell[][][]): (Cell | undefined)[][] {
  let room = MAX_PLACES;
  return groups.flatMap((rows) => {
    const grid = rows.map((): (Cell | undefined)[] => []);
    for (const [top, cells] of rows.entries()) {
      let left = 0;
      for (const cell of cells) {
        while (grid[top]?.[left]) left++;
        for (const row of grid.slice(top, top + cell.rows)) {
          for (let column = left; column < left + cell.columns; column++) row[column] ??= cell;
          if ((room -= cell.columns) < 0) throw new Error("A table of the page spans too many cells to be laid out.");
        }
        left += cell.columns;
      }
    }
    return grid;
  });
}

/** Without the columns in which no cell starts, which have no width in a browser either. */
function narrowed(grid: (Cell | undefined)[][]): (Cell | undefined)[][] {
  const starts = new Set<number>();
  for (const row of grid) row.forEach((cell, column) => cell !== row[column - 1] && starts.add(column));
  return grid.map((row) => Array.from(row).filter((_cell, column) => starts.has(column)));
}

function lineOf(texts: string[]): string {
  return `| ${texts.map((text) => text.replaceAll("|", "\\|").replace(/\n+/g, "<br>")).join(" | ")} |`;
}

/** A cell that spans is repeated, so that each row can be read alone and each value stands under its heading. */
export function tableText({ groups, hasBlocks, hasTable }: Table): string {
  const cells = groups.flat(2);
  const grid = narrowed(gridOf(groups)).filter((row) => row.some((cell) => cell?.text));
  const width = grid.reduce((widest, row) => Math.max(widest, row.length), 0);
  const isLayout = width < 2 || ((hasBlocks || hasTable) && !cells.some((cell) => cell.isHeading));
  if (isLayout) return cells.flatMap((cell) => cell.text || []).join("\n\n");

  const isBanner = (row: (Cell | undefined)[]): boolean => row.length === width && row[0] === row.at(-1);
  const isHead = (row: (Cell | undefined)[]): boolean => row.every((cell) => cell?.isHeading || !cell?.text);
  // A title over the whole table names no column.
  const start = Math.max(
    0,
    grid.findIndex((row) => !isBanner(row)),
  );
  let end = start;
  for (let row = grid[end]; row && isHead(row) && !isBanner(row) && end < grid.length - 1; ) row = grid[++end];
  const heads = grid.slice(start, end);
  const headings = Array.from({ length: width }, (_, column) =>
    [...new Set(heads.flatMap((row) => row[column]?.text || []))].join(" / "),
  );

  const written = new Set<Cell>();
  let room = MAX_REPEATED_IN_ALL;
  const textsOf = (row: (Cell | undefined)[]): string[] =>
    (isBanner(row) ? row.slice(0, 1) : row).map((cell, column) => {
      if (!cell) return "";
      const { length } = cell.text;
      if (written.has(cell) && (length > MAX_REPEATED_LENGTH || (room -= length) < 0))
        return row[column - 1] === cell ? "(as at left)" : "(as above)";
      written.add(cell);
      return cell.text;
    });
  const titles = grid.slice(0, start).map((row) => row[0]?.text);
  const rows = grid.slice(end).map(textsOf);
  if (!hasTable) return [...titles, [headings, headings.map(() => "---"), ...rows].map(lineOf).join("\n")].join("\n\n");
  // A line has no room for a table, so each cell stands alone, after its heading.
  const alone = (text: string, column: number): string[] =>
    text === "" ? [] : [headings[column] ? `${headings[column]}:${text.includes("\n") ? "\n" : " "}${text}` : text];
  return [...titles, ...rows.flatMap((row) => row.flatMap(alone))].join("\n\n");
}
