import type { Size } from "../progress/frame.js";
import { stderr } from "../terminal/output.js";
import { type Picture, redraw, terminalSize } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import { clipLine } from "./rows.js";

const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
const CLEAR_SCREEN = "\x1b[H\x1b[2J";
/** However fast events and keys come, a frame stays for so long. */
const MIN_FRAME_MS = 16;

/** The terminal during a conversation: lines that stay in its scrollback, and below them a picture that is redrawn. */
export class Stage {
  readonly #paint: (size: Size) => Picture;
  #unprinted: Line[] = [];
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;
  #endsInGap = false;

  constructor(paint: (size: Size) => Picture) {
    this.#paint = paint;
  }

  /** The last column and row stay empty: writing there makes some terminals wrap or scroll. */
  get size(): Size {
    const { columns, rows } = terminalSize();
    return { columns: Math.max(1, columns - 1), rows: Math.max(1, rows - 1) };
  }

  /** Whether the last line that stays is an empty one. */
  get endsInGap(): boolean {
    return this.#endsInGap;
  }

  open(): void {
    this.#isOpen = true;
    process.stdin.setRawMode(true);
    stderr.exact(MARK_PASTES.on);
    process.stderr.on("resize", this.#draw);
    process.on("exit", this.close);
    this.refresh();
  }

  /** Leaves the terminal as it was found. */
  readonly close = (): void => {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    process.stderr.off("resize", this.#draw);
    process.off("exit", this.close);
    this.#show();
    stderr.exact(MARK_PASTES.off);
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
    if (this.#isOpen) this.#timer ??= setTimeout(this.#draw, MIN_FRAME_MS);
  }

  clear(): void {
    this.#show();
    stderr.exact(CLEAR_SCREEN);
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

  #show(picture?: Picture): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    redraw(picture, this.#unprinted.splice(0));
  }
}
