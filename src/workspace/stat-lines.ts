import { plural } from "../base/text.js";
import type { FileStat } from "./patch.js";

const MAX_BAR_WIDTH = 40;

/** What `git diff --stat` would print for these files. */
export function statLines(files: readonly FileStat[]): string[] {
  if (files.length === 0) return [];
  const rows = files.map(({ path, from, added, removed }) => ({
    name: from === null ? path : `${from} => ${path}`,
    count: added === null ? "Bin" : String(added + (removed ?? 0)),
    added: added ?? 0,
    removed: removed ?? 0,
  }));
  type Row = (typeof rows)[number];
  const max = (of: (row: Row) => number): number => rows.reduce((most, row) => Math.max(most, of(row)), 0);
  const total = (side: "added" | "removed"): number => rows.reduce((sum, row) => sum + row[side], 0);
  const [nameWidth, countWidth] = [max(({ name }) => name.length), max(({ count }) => count.length)];
  const scale = Math.min(1, MAX_BAR_WIDTH / max(({ added, removed }) => added + removed));
  const bar = (sign: string, lines: number): string => sign.repeat(Math.ceil(lines * scale));
  const totals = [
    `${plural(files.length, "file")} changed`,
    ...(total("added") > 0 ? [`${plural(total("added"), "insertion")}(+)`] : []),
    ...(total("removed") > 0 ? [`${plural(total("removed"), "deletion")}(-)`] : []),
  ];
  return [
    ...rows.map(({ name, count, added, removed }) =>
      ` ${name.padEnd(nameWidth)} | ${count.padStart(countWidth)} ${bar("+", added)}${bar("-", removed)}`.trimEnd(),
    ),
    ` ${totals.join(", ")}`,
  ];
}
