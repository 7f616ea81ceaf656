import type { Line, Span } from "../terminal/text.js";
import { measurable, wrap } from "./rows.js";
import { tableRows } from "./table.js";

const FENCE = /^\s*(```|~~~)/;
const HEADING = /^#{1,6} /;
const LIST_MARK = /^ *(?:[-*+]|\d{1,3}[.)]) +/;
const INLINE_MARKS = /(`[^`]+`|(?<![\w*/])\*\*[^\s*/](?:[^*]*[^\s*/])?\*\*(?![\w*/]))/;
/** Of a line that is still coming, so many rows may yet be wrapped in another way. */
const OPEN_ROWS = 2;
/** Text is taken in pieces of this size, which keeps the work on one endless line in proportion. */
const PIECE = /[^]{1,500}/gu;

function spansOf(row: string): Span[] {
  return row.split(INLINE_MARKS).map((text, index): Span => {
    if (index % 2 === 0) return text;
    return text.startsWith("`") ? { text, tone: "busy" } : { text: text.slice(2, -2), tone: "bold" };
  });
}

/** Turns Markdown that comes in pieces into safe rows. Code is left for the terminal to wrap, so that it copies. */
export class Prose {
  /** What has yet to be handed out of the line that is coming. */
  #rest = "";
  /** How that line starts, once some of it has been handed out. */
  #start: string | undefined;
  /** A carriage return that may be half of a line's end. */
  #held = "";
  #isInFence = false;
  /** The lines of a table, whose columns can be measured only at its end. */
  readonly #table: string[] = [];

  /** The rows that `text` completes. */
  add(text: string, columns: number): Line[] {
    const whole = this.#held + text;
    this.#held = whole.endsWith("\r") ? "\r" : "";
    const lines = measurable(whole.slice(0, whole.length - this.#held.length)).split("\n");
    return lines.flatMap((line, index) => [
      ...(line.match(PIECE) ?? []).flatMap((piece) => this.#extend(piece, columns)),
      ...(index < lines.length - 1 ? this.#endLine(columns) : []),
    ]);
  }

  /** The rows that are still coming. */
  preview(columns: number): Line[] {
    if (this.#table.length > 0) return [...this.#table.slice(-OPEN_ROWS), this.#rest];
    if (this.#rest === "") return [];
    return this.#isVerbatim ? wrap(this.#rest.slice(-OPEN_ROWS * columns), columns) : this.#styled(this.#rows(columns));
  }

  end(columns: number): Line[] {
    return [...(this.#rest === "" ? [] : this.#endLine(columns)), ...this.#endTable(columns)];
  }

  get #lineStart(): string {
    return this.#start ?? this.#rest.slice(0, 20);
  }

  get #isVerbatim(): boolean {
    return this.#isInFence || FENCE.test(this.#lineStart) || this.#lineStart.startsWith("|");
  }

  get #isInTable(): boolean {
    return !this.#isInFence && this.#lineStart.startsWith("|");
  }

  /** The later rows of a list's item line up with its text. */
  get #indent(): string {
    return " ".repeat(LIST_MARK.exec(this.#lineStart)?.[0].length ?? 0);
  }

  #rows(columns: number): string[] {
    return wrap(this.#rest, Math.max(2, columns - this.#indent.length));
  }

  #styled(rows: readonly string[]): Line[] {
    return rows.map((row, index) => {
      const text = index === 0 && this.#start === undefined ? row : this.#indent + row.trimStart();
      if (text.trim() === "") return "";
      return HEADING.test(this.#lineStart) ? [{ text, tone: "bold" }] : spansOf(text);
    });
  }

  #extend(piece: string, columns: number): Line[] {
    this.#rest += piece;
    const table = this.#isInTable ? [] : this.#endTable(columns);
    const rows = this.#isVerbatim ? [] : this.#rows(columns);
    if (rows.length <= OPEN_ROWS) return table;
    const done = this.#styled(rows.slice(0, -OPEN_ROWS));
    [this.#start, this.#rest] = [this.#lineStart, rows.slice(-OPEN_ROWS).join("")];
    return [...table, ...done];
  }

  #endTable(columns: number): Line[] {
    return this.#table.length > 0 ? tableRows(this.#table.splice(0), columns, spansOf) : [];
  }

  #endLine(columns: number): Line[] {
    if (this.#isInTable) {
      this.#table.push(this.#rest);
      this.#rest = "";
      return [];
    }
    const isFence = FENCE.test(this.#lineStart);
    const verbatim: Line = isFence ? [{ text: this.#rest, tone: "dim" }] : this.#rest;
    const lines = this.#isVerbatim ? [verbatim] : this.#styled(this.#rows(columns));
    if (isFence) this.#isInFence = !this.#isInFence;
    [this.#start, this.#rest] = [undefined, ""];
    return [...this.#endTable(columns), ...lines];
  }
}
