import { oneLine } from "../../base/text.js";
import { safeText } from "./text.js";

const NARROW_THROUGHOUT = /^[ -~\u00b7\u2026\u2500-\u257f]*$/;
const NO_WIDTH = /^[\p{Mn}\p{Me}\p{Cf}]+$/u;
/** East Asian scripts, full-width forms, and emoji. */
const WIDE =
  /[\u1100-\u115f\u2329\u232a\u2e80-\ua4cf\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{16fe0}-\u{1b2ff}\u{1f200}-\u{1f2ff}\u{20000}-\u{3fffd}\p{Emoji_Presentation}]|\ufe0f/u;

let segmenter: Intl.Segmenter | undefined;

function* cellsOf(text: string): Iterable<{ segment: string; width: number }> {
  segmenter ??= new Intl.Segmenter();
  for (const { segment } of segmenter.segment(text))
    yield { segment, width: NO_WIDTH.test(segment) ? 0 : WIDE.test(segment) ? 2 : 1 };
}

/** The columns that a terminal gives to one line of safe text. */
export function widthOf(text: string): number {
  if (NARROW_THROUGHOUT.test(text)) return text.length;
  return [...cellsOf(text)].reduce((sum, { width }) => sum + width, 0);
}

function keep(text: string, columns: number, end: "start" | "end"): string {
  if (NARROW_THROUGHOUT.test(text)) return end === "start" ? text.slice(0, columns) : text.slice(text.length - columns);
  const cells = [...cellsOf(text)];
  let kept = "";
  let left = columns;
  for (const { segment, width } of end === "start" ? cells : cells.reverse()) {
    left -= width;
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
