import type { Question } from "../../index.js";
import { type CallRow, shownCall, spelledOut } from "../../runs/shown-call.js";
import type { Line, Tone } from "../terminal/text.js";

const FOLD_LINES = 12;
const FOLD_LINE_LENGTH = 240;

const LOOKS: Record<CallRow["kind"], [mark: string, tone?: Tone]> = {
  subject: ["", "bold"],
  field: [""],
  note: ["", "dim"],
  added: ["+ ", "good"],
  removed: ["- ", "bad"],
  context: ["  "],
};

function barred({ text, kind }: CallRow): Line {
  const [mark, tone] = LOOKS[kind];
  return [
    { text: "  │ ", tone: "dim" },
    { text: mark + text.replaceAll("\t", "    "), tone },
  ];
}

/** All that a call would do, behind a bar, so that nothing in it can pass for brood's own words. */
export function callLines(question: Question, whole = false): { lines: Line[]; isFolded: boolean } {
  const { rows, diff } = shownCall(question);
  const isLong = diff.length > FOLD_LINES + 1 || diff.some(({ text }) => text.length > FOLD_LINE_LENGTH);
  if (whole || !isLong) return { lines: [...rows, ...diff].map(barred), isFolded: false };
  const head = diff.slice(0, FOLD_LINES).map(({ text, kind }) => ({
    text: text.length > FOLD_LINE_LENGTH ? `${text.slice(0, FOLD_LINE_LENGTH).toWellFormed()}…` : text,
    kind,
  }));
  const note = diff.length > head.length ? `${diff.length - head.length} more lines` : "long lines are cut";
  return { lines: [...rows, ...head, { text: `[${note}]`, kind: "note" as const }].map(barred), isFolded: true };
}

/** Safe text with no line break, and nothing cut. */
export function unbroken(text: string): string {
  return spelledOut(text).replaceAll("\n", "\\n").replaceAll("\t", " ");
}
