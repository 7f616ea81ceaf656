import { createRequire } from "node:module";
import type stringWidth from "string-width";
import { oneLine } from "../../base/text.js";
import { safeText } from "./text.js";

const NARROW_THROUGHOUT = /^[ -~\u00b7\u2026\u2500-\u257f]*$/;

let segmenter: Intl.Segmenter | undefined;
let measure: typeof stringWidth | undefined;

/** What a reader takes for single characters. */
export function graphemesOf(text: string): string[] {
  return Array.from((segmenter ??= new Intl.Segmenter()).segment(text), ({ segment }) => segment);
}

/** The columns that a terminal gives to one line of safe text. */
export function widthOf(text: string): number {
  if (NARROW_THROUGHOUT.test(text)) return text.length;
  // It takes 20 ms to load, so the build puts it in a file that can be loaded on first use.
  measure ??= createRequire(import.meta.url)("#string-width").default as typeof stringWidth;
  return measure(text);
}

function keep(text: string, columns: number, end: "start" | "end"): string {
  if (NARROW_THROUGHOUT.test(text)) return end === "start" ? text.slice(0, columns) : text.slice(text.length - columns);
  const cells = graphemesOf(text);
  let kept = "";
  let left = columns;
  for (const segment of end === "start" ? cells : cells.reverse()) {
    left -= widthOf(segment);
    if (left < 0) break;
    kept = end === "start" ? kept + segment : segment + kept;
  }
  return kept;
}

/** `text` as it will be printed in a cell: on one line, and safe, since spelling out a control character widens it. */
export function cellText(text: string): string {
  return safeText(oneLine(text, 500));
}

/** One line of safe text in at most `columns`. A cut in the middle keeps the name at the end of a path. */
export function clip(text: string, columns: number, cut: "end" | "middle" = "end"): string {
  if (widthOf(text) <= columns) return text;
  if (columns < 1) return "";
  const tail = cut === "middle" ? Math.floor((columns - 1) * 0.6) : 0;
  return `${keep(text, columns - 1 - tail, "start")}…${keep(text, tail, "end")}`;
}

export function padEnd(text: string, columns: number): string {
  return text + " ".repeat(Math.max(0, columns - widthOf(text)));
}
