/** Rows of fields. A line break at the end of the text starts no row. */
export function parseCsv(text) {
  if (text === "") return [];
  const field = /(?:"((?:[^"]|"")*)"|(?!")([^,\r\n]*))(,|\r?\n|$)/y;
  const rows = [[]];
  for (;;) {
    const match = field.exec(text);
    if (!match) throw new SyntaxError("A quoted field is not closed.");
    const [, quoted, bare, ending] = match;
    rows.at(-1).push(bare ?? quoted.replaceAll('""', '"'));
    if (ending === ",") continue;
    if (field.lastIndex === text.length) return rows;
    rows.push([]);
  }
}
