import { resolve } from "node:path";
import { diffOf, linesIn } from "../base/diff.js";
import { isRecord } from "../base/records.js";
import type { AgentRecord } from "../transcript/agent-records.js";
import { resultText } from "../transcript/block-text.js";
import type { ToolUseBlock } from "../transcript/content.js";
import { type CallRow, diffRowsOf } from "./shown-call.js";

const FILES_REMEMBERED = 200;
const LINE_NUMBER = /^ *\d+\t/;

/** What an Edit or a Write asked for. The terminal and the viewer show the same rows. */
export interface FileDiff {
  path: string;
  /** What the rows are measured against, where that needs saying. */
  note: string;
  rows: CallRow[];
}

/** The file that a result of Read shows, if it is all there: a cut one ends in a note, which has no number. */
function wholeFileIn(result: string): string | undefined {
  const lines = linesIn(result);
  const isWhole = /^ *1\t/.test(result) && lines.every((line) => LINE_NUMBER.test(line));
  return isWhole ? `${lines.map((line) => line.replace(LINE_NUMBER, "")).join("\n")}\n` : undefined;
}

/** Shows Edit and Write as diffs. A Write does not say what it replaced, so this keeps files as the agent last saw them. */
export class FileChanges {
  readonly #known = new Map<string, string>();
  #calls: ToolUseBlock[] = [];
  #folder = "/";

  /** Nothing for any other call, or one whose input is not as it should be. */
  diffOf({ name, input }: ToolUseBlock): FileDiff | undefined {
    if (!isRecord(input) || typeof input.file_path !== "string") return undefined;
    const { file_path, content, old_string, new_string, replace_all } = input;
    const show = (note: string, diff: string[]): FileDiff => ({ path: file_path, note, rows: diffRowsOf(diff) });
    if (name === "Edit" && typeof old_string === "string" && typeof new_string === "string")
      return show(replace_all ? "every match" : "", diffOf(old_string, new_string, false));
    if (name !== "Write" || typeof content !== "string") return undefined;
    const before = this.#known.get(resolve(this.#folder, file_path));
    if (before !== undefined) return show("against what it last saw", diffOf(before, content, true));
    return show(
      "the whole file",
      linesIn(content).map((line) => `+${line}`),
    );
  }

  learn(record: AgentRecord): void {
    if (record.type === "user") this.#folder = record.folder ?? this.#folder;
    if (record.type === "reply") this.#calls = record.content.filter((block) => block.type === "tool_use");
    if (record.type !== "tool_result" || record.content[0].is_error) return;
    const { name, input } = this.#calls[record.index] ?? {};
    if (!isRecord(input) || typeof input.file_path !== "string") return;
    const path = resolve(this.#folder, input.file_path);
    const text = this.#textAfter(name, input, this.#known.get(path), resultText(record.content[0]));
    this.#known.delete(path);
    if (text !== undefined) this.#known.set(path, text);
    const [oldest = ""] = this.#known.keys();
    if (this.#known.size > FILES_REMEMBERED) this.#known.delete(oldest);
  }

  #textAfter(
    tool: string | undefined,
    input: Record<string, unknown>,
    before: string | undefined,
    result: string,
  ): string | undefined {
    if (tool === "Write") return String(input.content);
    if (tool === "Read") return input.limit || input.column ? undefined : wholeFileIn(result);
    const parts = tool === "Edit" ? before?.split(String(input.old_string)) : undefined;
    return parts && parts.length > 1 ? parts.join(String(input.new_string)) : undefined;
  }
}
