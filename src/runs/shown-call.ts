import { sharedEnds } from "../base/lists.js";
import { isRecord } from "../base/records.js";
import { plural } from "../base/text.js";
import type { FileChange } from "../transcript/run-records.js";
import type { Question } from "./questions.js";

/** One line of a call, as a person is shown it. */
export interface CallRow {
  text: string;
  kind: "subject" | "field" | "note" | "added" | "removed" | "context";
}

/** All that a call would do. The terminal and the viewer show the same rows. */
export interface ShownCall {
  /** What makes a call dangerous, which is never folded. */
  rows: CallRow[];
  /** The change to a file's text. */
  diff: CallRow[];
}

/** What takes no room, reorders the text or passes for a space. The mark that colours an emoji is let be. */
const UNSEEN = /(?![\t\n ]|\ufe0f)[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
/** Padding can push the rest of a command out of sight. */
const LONG_SPACE = /[ \t]{60,}/g;
const BLANK_LINES = /\n(?:[ \t]*\n){3,}/g;
/** Of what two versions of a line share at either end. */
const SHARED_SHOWN = 60;

/** `text` with every character that a reader would miss spelled out. */
export function spelledOut(text: string): string {
  return text
    .replace(UNSEEN, (character) => {
      const code = (character.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
      return code.length > 4 ? `\\u{${code}}` : `\\u${code}`;
    })
    .replace(LONG_SPACE, ({ length }) => ` [${length} spaces] `);
}

function rowsOf(text: string, kind: CallRow["kind"]): CallRow[] {
  return spelledOut(text)
    .replace(BLANK_LINES, (run) => `\n[${run.split("\n").length - 2} blank lines]\n`)
    .split("\n")
    .map((line) => ({ text: line, kind }));
}

function fieldsOf(input: Record<string, unknown>): CallRow[] {
  return Object.entries(input).flatMap(([name, value]) =>
    // Later lines are indented, so that none passes for another field.
    rowsOf(`${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`.replaceAll("\n", "\n  "), "field"),
  );
}

/** Two versions of a long line, without the ends that they share. */
function aroundDifference(old: string, fresh: string): string[] {
  const [start = 0, end = 0] = sharedEnds(old, fresh).map((shared) =>
    shared > 2 * SHARED_SHOWN ? shared - SHARED_SHOWN : 0,
  );
  const left = (count: number): string => (count > 0 ? `[${count} unchanged characters]` : "");
  return [old, fresh].map((line) => left(start) + line.slice(start, line.length - end).toWellFormed() + left(end));
}

const KINDS: Record<string, CallRow["kind"]> = { "+": "added", "-": "removed", " ": "context" };

/** The lines of a unified diff, with long ones shortened to where they differ. */
export function diffRowsOf(diff: string[]): CallRow[] {
  const rows = diff.map((line): CallRow => {
    const kind = KINDS[line.charAt(0)];
    return kind ? { text: line.slice(1), kind } : { text: line, kind: "note" };
  });
  const removed: CallRow[] = [];
  let paired = 0;
  for (const row of rows) {
    const old = row.kind === "added" && removed[paired++];
    if (old) [old.text = "", row.text = ""] = aroundDifference(old.text, row.text);
    else if (row.kind === "removed") removed.push(row);
    else if (row.kind !== "added") removed.length = paired = 0;
    if (row.kind === "context" && row.text.length > 3 * SHARED_SHOWN)
      row.text = `${row.text.slice(0, 2 * SHARED_SHOWN).toWellFormed()}…`;
  }
  return rows.map(({ text, kind }) => ({ text: spelledOut(text), kind }));
}

function notesOn({ diff, isNew, target, problem }: FileChange): string[] {
  if (problem) return [`As the file stands, this will fail: ${problem}`];
  const count = (mark: string): string => plural(diff.filter((line) => line.startsWith(mark)).length, "line");
  return [
    ...(target ? [`A link leads to ${target}, which is the file that changes.`] : []),
    isNew ? `A new file of ${count("+")}.` : `Removes ${count("-")} and adds ${count("+")}.`,
  ];
}

export function shownCall({ toolName, input, change }: Question): ShownCall {
  if (!isRecord(input)) return { rows: rowsOf(JSON.stringify(input ?? null), "field"), diff: [] };
  if (toolName === "Bash") {
    // The description is the model's own account of the command, and no ground for allowing it.
    const { command, description: _description, ...rest } = input;
    return { rows: [...rowsOf(String(command), "subject"), ...fieldsOf(rest)], diff: [] };
  }
  if (!change) return { rows: fieldsOf(input), diff: [] };
  const path = String(input.file_path).replaceAll("\n", "\\n");
  return {
    rows: [
      ...rowsOf(`${path}${input.replace_all ? " (every match)" : ""}`, "subject"),
      ...notesOn(change).flatMap((note) => rowsOf(note, "note")),
    ],
    diff: diffRowsOf(change.diff),
  };
}
