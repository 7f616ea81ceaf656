import type { Line, Tone } from "../terminal/text.js";

const NUMBER_WIDTH = 4;
const INDENT = " ".repeat(NUMBER_WIDTH + 2);
const FOLD_LINES = 10;
const FOLD_LINE_LENGTH = 300;

export function heading(record: number | undefined, title: string, facts = "", tone: Tone = "bold"): Line {
  return [
    { text: `${String(record ?? "").padStart(NUMBER_WIDTH)}  `, tone: "dim" },
    { text: title.replaceAll("\n", " "), tone },
    { text: facts && `  ${facts.replaceAll("\n", " ")}`, tone: "dim" },
  ];
}

/** Indented, so that nothing which a model or a file says can pass for a record's heading. */
export function body(text: string, tone?: Tone): Line[] {
  const lines = text.trim() ? text.trimEnd().split(/\r?\n/) : [];
  return lines.map((line) => [{ text: line && INDENT + line, tone }]);
}

export function shorten(line: string): string {
  const more = line.length - FOLD_LINE_LENGTH;
  return more > 0 ? `${line.slice(0, FOLD_LINE_LENGTH).toWellFormed()}… [${more} more characters]` : line;
}

/** The first of `lines`, and how many more there are. */
export function foldedLines(
  lines: readonly string[],
  most: number,
  toneOf?: (line: string) => Tone | undefined,
): Line[] {
  const shown = lines.length > most + 1 ? lines.slice(0, most) : lines;
  const more = lines.length - shown.length;
  return [
    ...shown.map((line): Line => [{ text: line && INDENT + shorten(line), tone: toneOf?.(line) }]),
    ...body(more > 0 ? `[${more} more lines; --json has them all]` : "", "dim"),
  ];
}

export function folded(text: string): Line[] {
  return foldedLines(text.trim() ? text.trimEnd().split(/\r?\n/) : [], FOLD_LINES);
}
