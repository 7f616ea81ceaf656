import { dirname } from "node:path";
import { CsvError, type Info, parse } from "csv-parse/sync";
import { UsageError } from "../../base/errors.js";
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

/** CSV or TSV, as a list of mappings. `expected` has lower-case names that tell the header from a title above it. */
export function parseTable(path: string, content: string, expected: ReadonlySet<string>): Value {
  const folder = dirname(path);
  const declared = SEPARATOR_LINE.exec(content)?.[1];
  const text = content.replace(SEPARATOR_LINE, "");
  const header = findHeader(text, declared ? [declared] : DELIMITERS, expected);
  const names = header.cells.slice(0, header.cells.findLastIndex(Boolean) + 1);

  const count = new ValueCount(path);
  const mappingOf = ({ cells, line }: Row): Value => {
    count.add(1 + names.length);
    const fields: Fields = new Map();
    const row = new Value(fields, { origin: `${path}:${line}`, folder });
    if (cells.slice(names.length).some(Boolean)) {
      row.fail(`this row has more cells than the header. Put quotes round a cell that holds "${header.delimiter}".`);
    }
    for (const [index, name] of names.entries()) if (name) addField(fields, name, row.with(cells[index] ?? ""));
    return row;
  };

  // A column that is named twice is reported on the header's own line.
  mappingOf(header);
  const rows: Value[] = [];
  eachRow(path, text, header.delimiter, (row) => {
    const isData = names.length < 2 || names.some((name, index) => name !== row.cells[index]);
    if (row.line > header.line && isData) rows.push(mappingOf(row));
  });
  return new Value(rows, { origin: `${path}:${header.line}`, folder });
}

/** The row and delimiter that give the most expected names, or else the most cells. The earliest wins a tie. */
function findHeader(text: string, delimiters: string[], expected: ReadonlySet<string>): Row & { delimiter: string } {
  let best = { cells: [] as string[], line: 1, delimiter: ",", score: 0 };
  for (const delimiter of delimiters) {
    const rows: Row[] = [];
    eachRow("", text, delimiter, (row) => rows.push(row), HEAD_ROWS);
    const namesIn = ({ cells }: Row): number =>
      new Set(cells.filter((cell) => USUAL_COLUMN.test(cell) || expected.has(cell.toLowerCase()))).size;
    const row = rows.find(namesIn) ?? rows.find(({ cells }) => cells.filter(Boolean).length > 1) ?? rows[0];
    const score = row ? namesIn(row) * 10_000 + row.cells.length : 0;
    if (row && score > best.score) best = { ...row, delimiter, score };
  }
  return best;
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
