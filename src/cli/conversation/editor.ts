import type { Key } from "node:readline";
import { plural } from "../../base/text.js";
import type { Picture } from "../terminal/redraw.js";
import { graphemesOf, widthOf } from "../terminal/width.js";
import { measurable } from "./rows.js";

/** A paste with more than this is shown by its size. */
const MAX_SHOWN = { lines: 10, characters: 1000 };

/** What the cursor passes in one step: a character, or a long paste. */
interface Cell {
  text: string;
  shown: string;
  width: number;
  isFolded?: boolean;
}

type Position = Picture["cursor"];

function cellOf(text: string, shown = measurable(text)): Cell {
  return { text, shown, width: text === "\n" ? 0 : widthOf(shown) };
}

function folded(text: string): Cell | undefined {
  const lines = text.trimEnd().split("\n").length;
  if (lines <= MAX_SHOWN.lines && text.length <= MAX_SHOWN.characters) return undefined;
  const size = lines > 1 ? plural(lines, "line") : plural(text.length, "character");
  return { ...cellOf(text, `[${size} pasted]`), isFolded: true };
}

/** A key as `Editor.press` and its callers name it, such as `ctrl-a` or `alt-left`. */
export function nameOf({ name = "", ctrl, meta }: Key): string {
  return `${ctrl ? "ctrl-" : ""}${meta && name !== "escape" ? "alt-" : ""}${name}`;
}

/** The text of the input line and the place of its cursor. It knows nothing of a terminal. */
export class Editor {
  #cells: Cell[] = [];
  #cursor = 0;
  #cut: Cell[] = [];

  get text(): string {
    return this.#cells.map(({ text }) => text).join("");
  }

  get isEmpty(): boolean {
    return this.#cells.length === 0;
  }

  replace(text: string): void {
    [this.#cells, this.#cursor] = [[], 0];
    this.insert(text);
  }

  insert(text: string): void {
    const paste = folded(text);
    if (paste) return this.#put([paste]);
    // An accent, or the rest of an emoji, comes as a key of its own and joins the character before it.
    const before = this.#cells[this.#cursor - 1];
    const start = before && !before.isFolded ? this.#remove(this.#cursor - 1)[0]?.text : "";
    this.#put(graphemesOf(start + text).map((grapheme) => cellOf(grapheme)));
  }

  /** Turns a backslash before the cursor into a new line, if there is one. */
  continueLine(): boolean {
    if (this.#cells[this.#cursor - 1]?.text !== "\\") return false;
    this.#cells[this.#cursor - 1] = cellOf("\n");
    return true;
  }

  /** Does what an editing key asks. Any other key changes nothing. */
  press(key: string): void {
    const move = this.#destinationOf(key);
    if (move !== undefined) this.#cursor = move;
    else if (key === "backspace") this.#remove(this.#step(-1));
    else if (key === "delete" || key === "ctrl-d") this.#remove(this.#step(1));
    else if (key === "ctrl-w" || key === "alt-backspace") this.#cutTo(this.#wordEdge(-1));
    else if (key === "alt-d") this.#cutTo(this.#wordEdge(1));
    else if (key === "ctrl-u") this.#cutTo(this.#lineEdge(-1));
    else if (key === "ctrl-k") this.#cutTo(this.#lineEdge(1));
    else if (key === "ctrl-y") this.#put(this.#cut);
  }

  /** Moves to the row above or below. Whether there is one. */
  moveRow(by: -1 | 1, columns: number): boolean {
    const { positions, cursor } = this.layout(columns);
    const target = positions.findLastIndex(({ row, column }) => row === cursor.row + by && column <= cursor.column);
    if (target !== -1) this.#cursor = target;
    return target !== -1;
  }

  /** The text in rows of `columns`, and each place where the cursor can be. */
  layout(columns: number): { rows: string[]; positions: Position[]; cursor: Position } {
    const rows: string[] = [];
    const positions: Position[] = [];
    let [row, column] = ["", 0];
    const endRow = (): void => {
      rows.push(row);
      [row, column] = ["", 0];
    };
    for (const [index, { text, shown, width }] of this.#cells.entries()) {
      if (column > 0 && column + this.#roomNeededAt(index, columns) > columns) endRow();
      positions.push({ row: rows.length, column });
      if (text === "\n") endRow();
      else [row, column] = [row + shown, column + width];
    }
    positions.push({ row: rows.length, column });
    return { rows: [...rows, row], positions, cursor: positions[this.#cursor] as Position };
  }

  /** At the start of a word that fits on a row, its whole width, so that it is not cut in two. */
  #roomNeededAt(index: number, columns: number): number {
    const own = this.#cells[index]?.width ?? 0;
    if (!this.#isBlank(index - 1) || this.#isBlank(index)) return own;
    let width = 0;
    for (let next = index; !this.#isBlank(next) && width <= columns; next++) width += this.#cells[next]?.width ?? 0;
    return width <= columns ? width : own;
  }

  #destinationOf(key: string): number | undefined {
    if (key === "left" || key === "ctrl-b") return this.#step(-1);
    if (key === "right" || key === "ctrl-f") return this.#step(1);
    if (["alt-b", "alt-left", "ctrl-left"].includes(key)) return this.#wordEdge(-1);
    if (["alt-f", "alt-right", "ctrl-right"].includes(key)) return this.#wordEdge(1);
    if (key === "home" || key === "ctrl-a") return this.#lineEdge(-1);
    return key === "end" || key === "ctrl-e" ? this.#lineEdge(1) : undefined;
  }

  #isBlank(index: number): boolean {
    return /^\s?$/.test(this.#cells[index]?.text ?? "");
  }

  #step(by: -1 | 1): number {
    return Math.min(this.#cells.length, Math.max(0, this.#cursor + by));
  }

  /** Where a cursor at `from` stops, if it goes on for as long as it `passes` the next cell. */
  #scan(from: number, by: -1 | 1, passes: (index: number) => boolean): number {
    let next = by < 0 ? from - 1 : from;
    while (this.#cells[next] && passes(next)) next += by;
    return by < 0 ? next + 1 : next;
  }

  #wordEdge(by: -1 | 1): number {
    const word = this.#scan(this.#cursor, by, (index) => this.#isBlank(index));
    return this.#scan(word, by, (index) => !this.#isBlank(index));
  }

  #lineEdge(by: -1 | 1): number {
    return this.#scan(this.#cursor, by, (index) => this.#cells[index]?.text !== "\n");
  }

  #put(cells: readonly Cell[]): void {
    this.#cells.splice(this.#cursor, 0, ...cells);
    this.#cursor += cells.length;
  }

  #remove(to: number): Cell[] {
    const count = Math.abs(to - this.#cursor);
    this.#cursor = Math.min(to, this.#cursor);
    return this.#cells.splice(this.#cursor, count);
  }

  #cutTo(to: number): void {
    if (to !== this.#cursor) this.#cut = this.#remove(to);
  }
}
