import type { Size } from "../progress/frame.js";
import type { Picture } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import { Editor } from "./editor.js";
import type { History } from "./history.js";
import type { Input } from "./keys.js";

const PROMPT = "> ";
const DIRECTIONS = new Map<string, -1 | 1>([
  ["up", -1],
  ["ctrl-p", -1],
  ["down", 1],
  ["ctrl-n", 1],
]);

/** The line that is always there: an editor, with a history above its first row. */
export class InputLine {
  readonly editor = new Editor();
  readonly #history: History | undefined;
  #prompt = PROMPT;

  constructor(history?: History) {
    this.#history = history;
  }

  /** The message, if `input` sends one. */
  take(input: Input, columns: number): string | undefined {
    if (input.kind !== "key") this.editor.insert(input.text);
    else if (input.name !== "return") this.#press(input.name, columns);
    else if (!this.editor.continueLine()) return this.#submit();
    return undefined;
  }

  clear(): void {
    this.editor.replace("");
    this.#history?.rewind();
  }

  /** The rows around the cursor that fit in `size`. */
  picture({ columns, rows: most }: Size, prompt = PROMPT): Picture {
    this.#prompt = prompt;
    const { rows, cursor } = this.editor.layout(columns - prompt.length);
    const first = Math.max(0, Math.min(cursor.row - Math.floor(most / 2), rows.length - most));
    const markOf = (index: number): string => (index > 0 ? "" : first > 0 ? "…" : prompt).padEnd(prompt.length);
    return {
      lines: rows.slice(first, first + most).map((row, index): Line => [{ text: markOf(index), tone: "bold" }, row]),
      cursor: { row: cursor.row - first, column: cursor.column + prompt.length },
    };
  }

  #press(key: string, columns: number): void {
    const { editor } = this;
    const by = DIRECTIONS.get(key);
    if (!by) return editor.press(key);
    const entry = editor.moveRow(by, columns - this.#prompt.length) ? undefined : this.#history?.step(by, editor.text);
    if (entry !== undefined) editor.replace(entry);
  }

  #submit(): string | undefined {
    const { text } = this.editor;
    this.clear();
    if (text.trim() === "") return undefined;
    this.#history?.add(text);
    return text;
  }
}
