import type { Size } from "../progress/frame.js";
import { stderr } from "../terminal/output.js";
import { type Line, render } from "../terminal/text.js";
import { widthOf } from "../terminal/width.js";
import type { Position } from "./editor.js";
import { clipLine } from "./rows.js";

const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
/** Terminals that know these show all that is between them at once. */
const AT_ONCE = { start: "\x1b[?2026h", end: "\x1b[?2026l" };
const ERASE_ROW = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";
const CLEAR_SCREEN = "\x1b[H\x1b[2J";
/** However fast events and keys come, a frame stays for so long. */
const LEAST_FRAME_MS = 16;

export interface Picture {
  lines: Line[];
  cursor: Position;
}

const NOTHING: Picture = { lines: [""], cursor: { row: 0, column: 0 } };

function move(count: number, direction: "A" | "C"): string {
  return count > 0 ? `\x1b[${count}${direction}` : "";
}

function write(text: string): void {
  if (!stderr.closed.aborted) process.stderr.write(text);
}

/** The terminal during a conversation: lines that stay in its scrollback, and below them a picture that is redrawn. */
export class Stage {
  readonly #paint: (size: Size) => Picture;
  #unprinted: Line[] = [];
  #drawn = NOTHING;
  #drawnAs = "";
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;
  #endsInGap = false;

  constructor(paint: (size: Size) => Picture) {
    this.#paint = paint;
  }

  /** The last column and row stay empty: writing there makes some terminals wrap or scroll. */
  get size(): Size {
    const { columns, rows } = process.stderr;
    return { columns: Math.max(1, (columns || 80) - 1), rows: Math.max(1, (rows || 24) - 1) };
  }

  /** Whether the last line that stays is an empty one. */
  get endsInGap(): boolean {
    return this.#endsInGap;
  }

  open(): void {
    this.#isOpen = true;
    process.stdin.setRawMode(true);
    write(MARK_PASTES.on);
    process.stderr.on("resize", this.#draw);
    process.on("exit", this.close);
    this.refresh();
  }

  /** Leaves the terminal as it was found. The cursor is never hidden, so not even a kill can lose it. */
  readonly close = (): void => {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    process.stderr.off("resize", this.#draw);
    process.off("exit", this.close);
    this.#show(NOTHING);
    write(MARK_PASTES.off);
    if (!process.stdin.destroyed) process.stdin.setRawMode(false);
  };

  say(lines: Iterable<Line>): void {
    for (const line of lines) {
      this.#unprinted.push(line);
      this.#endsInGap = line === "";
    }
    if (this.#isOpen) this.refresh();
    else for (const line of this.#unprinted.splice(0)) stderr.line(line);
  }

  /** Sets what follows apart, with one empty line and never two. */
  gap(): void {
    if (!this.#endsInGap) this.say([""]);
  }

  refresh(): void {
    if (this.#isOpen) this.#timer ??= setTimeout(this.#draw, LEAST_FRAME_MS);
  }

  clear(): void {
    this.#show(NOTHING);
    write(CLEAR_SCREEN);
    this.#draw();
  }

  readonly #draw = (): void => {
    const { columns, rows } = this.size;
    const { lines, cursor } = this.#paint({ columns, rows });
    // What scrolled off the top could never be erased.
    const first = Math.min(cursor.row, Math.max(0, lines.length - rows));
    this.#show({
      lines: lines.slice(first, first + rows).map((line) => clipLine(line, columns)),
      cursor: { row: cursor.row - first, column: Math.min(cursor.column, columns) },
    });
  };

  /** Counted afresh each time, since a terminal rewraps what it shows when it is resized. */
  #rowsAboveCursor(): number {
    const { lines, cursor } = this.#drawn;
    const width = this.size.columns + 1;
    const heightOf = (line: Line): number => Math.max(1, Math.ceil(widthOf(render(line, false)) / width));
    return lines.slice(0, cursor.row).reduce((sum, line) => sum + heightOf(line), Math.floor(cursor.column / width));
  }

  #show(picture: Picture): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const { lines, cursor } = picture;
    const lasting = this.#unprinted.splice(0).map((line) => `${render(line, stderr.colour)}\n`);
    const rows = lines.map((line) => render(line, stderr.colour)).join("\n");
    const drawing = `${rows}\r${move(lines.length - 1 - cursor.row, "A")}${move(cursor.column, "C")}`;
    if (lasting.length === 0 && drawing === this.#drawnAs) return;
    // Erasing from the screen's very corner would make tmux copy the old picture into its scrollback.
    const erasing = `\r${move(this.#rowsAboveCursor(), "A")}${move(1, "C")}${ERASE_BELOW}\r${ERASE_ROW}`;
    write(AT_ONCE.start + erasing + lasting.join("") + drawing + AT_ONCE.end);
    [this.#drawn, this.#drawnAs] = [picture, drawing];
  }
}
