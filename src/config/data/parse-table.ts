import { dirname } from "node:path";
import { CsvError, type Info, parse } from "csv-parse/sync";
import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { ValueCount } from "./value-count.js";
import { addField, type Fields, Value } from "./value.js";

const DELIMITERS = [",", ";", "\t", "|"];
const SEPARATOR_LINE = /^"?sep=(.)"?[,;\t]*(?=\n)/i;
const USUAL_COLUMN = /^(id|prompt|input|target|instance_id|problem_statement|__expected\d*)$/i;
/** How far down the header is looked for. */
const HEAD_ROWS = 30;

interface Row {
  cells: string[];
  line: number;
}

export interface TableHints {
  /** Lower-case names that tell the header from a title above it. */
  expected?: ReadonlySet<string>;
  /** The names for a table that has no header. */
  columns?: string[] | undefined;
  /** What to do about a table that seems to have none. */
  advice?: string;
}

export const NO_HEADER = "If the table has no header, list the names of its columns in a suite's defaults.columns.";

/** CSV or TSV, as a list of mappings. */
export function parseTable(
  path: string,
  content: string,
  { expected = new Set(), columns, advice = NO_HEADER }: TableHints,
): Value {
  const folder = dirname(path);
  const declared = SEPARATOR_LINE.exec(content)?.[1];
  const text = content.replace(SEPARATOR_LINE, "");
  const starts = (declared ? [declared] : DELIMITERS).map((delimiter) => startOf(text, delimiter));
  const header = bestOf(
    starts.flatMap((start) => (columns ? givenHeader(start, columns) : headersIn(start, expected))),
  );
  const names = header.cells.slice(0, widthOf(header));
  const twice = names.find((name, index) => name && names.indexOf(name) < index);
  if (twice !== undefined) throw new UsageError(`${path}:${header.line}: "${twice}" is given twice. ${advice}`);

  const count = new ValueCount(path);
  const mappingOf = ({ cells, line }: Row): Value => {
    count.add(1 + names.length);
    const fields: Fields = new Map();
    const row = new Value(fields, { origin: `${path}:${line}`, folder });
    if (cells.slice(names.length).some(Boolean)) {
      const named = columns ? "defaults.columns names" : "the header";
      row.fail(`this row has more cells than ${named}. Put quotes round a cell that holds "${header.delimiter}".`);
    }
    if (columns && cells.length < names.length)
      row.fail(
        `this row has ${plural(cells.length, "cell")}, and defaults.columns names ${names.length}. Remove it if it is a title.`,
      );
    for (const [index, name] of names.entries()) if (name) addField(fields, name, row.with(cells[index] ?? ""));
    return row;
  };

  const rows: Value[] = [];
  eachRow(path, text, header.delimiter, (row) => {
    const isData =
      (names.length < 2 && !columns) ||
      names.some((name, index) => name.toLowerCase() !== row.cells[index]?.toLowerCase());
    if (row.line > header.line && isData) rows.push(mappingOf(row));
  });
  return new Value(rows, { origin: `${path}:${header.line || 1}`, folder });
}

/** The first rows, as one delimiter splits them. */
interface Start {
  delimiter: string;
  rows: Row[];
}

/** `rank` is compared item by item, and the highest wins. */
type Header = Row & { delimiter: string; rank: number[] };

function startOf(text: string, delimiter: string): Start {
  const rows: Row[] = [];
  eachRow("", text, delimiter, (row) => rows.push(row), HEAD_ROWS);
  return { delimiter, rows };
}

function widthOf({ cells }: Row): number {
  return cells.findLastIndex(Boolean) + 1;
}

/** How many more of the rows below a header are as wide as it than are not. */
function fitOf(header: Row, rows: Row[]): number {
  const fits = (row: Row): boolean => row.cells.length >= widthOf(header) && widthOf(row) <= widthOf(header);
  return rows.filter(({ line }) => line > header.line).reduce((sum, row) => sum + (fits(row) ? 1 : -1), 0);
}

function givenHeader({ delimiter, rows }: Start, cells: string[]): Header[] {
  const fitting = rows.filter((row) => fitOf({ cells, line: 0 }, [row]) > 0);
  return [{ cells, line: 0, delimiter, rank: [fitting.length, rows[0]?.cells.length ?? 0] }];
}

/** The rows that may be the header, ranked by their expected names, and then by how well the rows below fit them. */
function headersIn({ delimiter, rows }: Start, expected: ReadonlySet<string>): Header[] {
  const namesIn = ({ cells }: Row): number =>
    new Set(cells.filter((cell) => USUAL_COLUMN.test(cell) || expected.has(cell.toLowerCase()))).size;
  const isWide = ({ cells }: Row): boolean => cells.filter(Boolean).length > 1;
  const named = rows.find(namesIn);
  const candidates = named ? [named] : [rows.find(isWide), delimiter === "," ? rows[0] : undefined];
  return candidates.flatMap((row) => {
    if (!row) return [];
    // Every line fits a header of one cell, which may be a title.
    const fit = fitOf(row, rows) - (isWide(row) ? 0 : 1.5);
    return {
      ...row,
      delimiter,
      rank: [namesIn(row), named ? Number(isWide(row)) : 0, fit, -row.line, row.cells.length],
    };
  });
}

function bestOf(headers: Header[]): Header {
  const order = (a: Header, b: Header): number => b.rank.map((own, at) => own - (a.rank[at] ?? 0)).find(Boolean) ?? 0;
  return headers.sort(order)[0] ?? { cells: [], line: 1, delimiter: ",", rank: [] };
}

/** Gives the rows that hold something. With `most`, only a look at the start, which passes over what cannot be parsed. */
function eachRow(path: string, text: string, delimiter: string, onRow: (row: Row) => void, most?: number): void {
  let lastLine = 0;
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      to: most,
      on_record: (cells: string[], { lines }: Pick<Info, "lines">) => {
        if (cells.some((cell) => cell.trim())) onRow({ cells, line: lastLine + 1 });
        lastLine = lines;
        return most ? cells : null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const fix = 'Put quotes round the whole cell, and write each quote in it twice, as "".';
    if (!most)
      throw new UsageError(`${path}:${lastLine + 1}: a quote in this row is out of place or not closed. ${fix}`);
  }
}
