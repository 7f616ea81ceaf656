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

type Picture = (room: Size, now: number) => Line[];

function roomIn({ columns, rows }: Size): Size {
  // The last column and row stay empty: writing there makes some terminals wrap or scroll.
  const free = Math.max(1, rows - 1);
  return { columns: columns - 1, rows: Math.min(MOST_ROWS, Math.max(free - ROWS_ABOVE, Math.min(free, 12))) };
}

/** Redraws `frame` at a fixed rate, however fast events come, below the lines that stay. `lasting` takes its place. */
export function redrawingDisplay(frame: Picture, lasting: Picture = () => []): Display {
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
    if (isHidden || stderr.closed.aborted) return;
    const lines = frame(roomIn({ ...terminal, rows: terminal.rows - 1 }), performance.now());
    if (lines.length === 0) return;
    drawn = ["", ...lines];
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
      for (const line of lasting(roomIn(terminal), performance.now())) stderr.line(line);
    },
  };
}

/** For terminals: the tree of agents. */
export function liveDisplay(board: Board): Display {
  return redrawingDisplay(
    (room, now) => (board.start ? frameLines(board, room, now) : []),
    // A tree stays only if it is whole. For a larger one, the counts and failures that end the run say more.
    (room, now) =>
      board.children.length === 0 || board.children.length >= room.rows ? [] : ["", ...treeLines(board, room, now)],
  );
}
