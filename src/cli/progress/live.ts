import { createLogUpdate } from "log-update";
import { eraseLines } from "../terminal/erase.js";
import { stderr } from "../terminal/output.js";
import { type Line, render } from "../terminal/text.js";
import type { Board } from "./board.js";
import type { Display } from "./display.js";
import { FRAME_MS, frameLines, type Size, treeLines } from "./frame.js";

/** A taller tree tells no more, and costs more to draw. */
const MOST_ROWS = 40;
/** Left for the lines that opened the run, where the terminal is tall enough to spare them. */
const ROWS_ABOVE = 8;

function roomIn({ columns, rows }: Size): Size {
  // The last column and row stay empty: writing there makes some terminals wrap or scroll.
  const free = Math.max(1, rows - 1);
  return { columns: columns - 1, rows: Math.min(MOST_ROWS, Math.max(free - ROWS_ABOVE, Math.min(free, 12))) };
}

/** For terminals: a tree that is redrawn at a fixed rate, however fast events come, below the lines that stay. */
export function liveDisplay(board: Board): Display {
  const stream = process.stderr;
  // A terminal that does not know its size reports zero.
  const terminal = {
    isTTY: true,
    get columns(): number {
      return stream.columns || 80;
    },
    get rows(): number {
      return stream.rows || 24;
    },
    write: (text: string): boolean => stream.write(text),
  };
  // The cursor is left on, so that not even a kill can leave the terminal without one.
  const update = createLogUpdate(terminal as NodeJS.WriteStream, { showCursor: true });
  let drawn: Line[] = [];
  let isHidden = false;

  function draw(): void {
    if (isHidden || !board.start || stderr.closed.aborted) return;
    drawn = ["", ...frameLines(board, roomIn({ ...terminal, rows: terminal.rows - 1 }), performance.now())];
    update(drawn.map((line) => render(line, stderr.colour)).join("\n"));
  }

  /** Counts the rows afresh: after a resize the terminal has rewrapped the frame, which log-update does not know. */
  function erase(): void {
    if (drawn.length > 0) eraseLines(drawn);
    update.done();
    drawn = [];
  }

  const timer = setInterval(draw, FRAME_MS);
  stream.on("resize", erase);
  return {
    say(line) {
      erase();
      stderr.line(line);
    },
    hide() {
      erase();
      isHidden = true;
      return () => {
        isHidden = false;
      };
    },
    close() {
      clearInterval(timer);
      stream.off("resize", erase);
      erase();
      // A tree stays only if it is whole. For a larger one, the counts and failures that end the run say more.
      const room = roomIn(terminal);
      if (board.children.length === 0 || board.children.length >= room.rows) return;
      for (const line of ["", ...treeLines(board, room, performance.now())]) stderr.line(line);
    },
  };
}
