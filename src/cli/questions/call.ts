import { isRecord } from "../../base/records.js";
import type { Question } from "../../index.js";
import { type Line, safeText, type Tone } from "../terminal/text.js";

const FOLD_LINES = 12;
const FOLD_LINE_LENGTH = 240;

interface Passage {
  text: string;
  mark?: string;
  tone?: Tone;
  /** The text of a file, which is not what makes a call dangerous. All else is always shown whole. */
  folds?: boolean;
}

function fieldsOf(input: Record<string, unknown>): Passage[] {
  return Object.entries(input).map(([name, value]) => ({
    text: `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  }));
}

function passagesOf({ toolName, input }: Question): Passage[] {
  if (!isRecord(input)) return [{ text: JSON.stringify(input ?? null) }];
  const change = (text: unknown, mark: string, tone: Tone): Passage[] =>
    text === "" ? [] : [{ text: String(text).replace(/\n$/, ""), mark, tone, folds: true }];
  if (toolName === "Bash") {
    // The description is the model's own account of the command, and no ground for allowing it.
    const { command, description: _description, ...rest } = input;
    return [{ text: String(command), tone: "bold" }, ...fieldsOf(rest)];
  }
  if (toolName !== "Write" && toolName !== "Edit") return fieldsOf(input);
  const { file_path, content = "", old_string = "", new_string = content, replace_all } = input;
  return [
    { text: `${String(file_path)}${replace_all ? " (every match)" : ""}`, tone: "bold" },
    ...change(old_string, "- ", "bad"),
    ...change(new_string, "+ ", "good"),
  ];
}

/** All that a call would do, behind a bar, so that nothing in it can pass for brood's own words. */
export function callLines(question: Question, whole = false): { lines: Line[]; isFolded: boolean } {
  let isFolded = false;
  const barred = (text: string, tone: Tone | undefined): Line => [
    { text: "  │ ", tone: "dim" },
    { text, tone },
  ];
  const lines = passagesOf(question).flatMap(({ text, mark = "", tone, folds }) => {
    const all = safeText(text).replaceAll("\t", "    ").split("\n");
    const isLong = all.length > FOLD_LINES + 1 || all.some(({ length }) => length > FOLD_LINE_LENGTH);
    if (whole || !folds || !isLong) return all.map((line) => barred(mark + line, tone));
    isFolded = true;
    const head = all.slice(0, FOLD_LINES).map((line) => line.slice(0, FOLD_LINE_LENGTH).toWellFormed());
    const note = all.length > head.length ? `${all.length - head.length} more lines` : "long lines are cut";
    return [...head.map((line) => barred(mark + line, tone)), barred(`[${note}]`, "dim")];
  });
  return { lines, isFolded };
}

/** Safe text with no line break, and nothing cut. */
export function unbroken(text: string): string {
  return safeText(text).replaceAll("\n", "\\n").replaceAll("\t", " ");
}
