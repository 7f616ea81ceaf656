import { stderr } from "../terminal/output.js";
import { aboveCursor, redraw, terminalSize } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import type { Board } from "./board.js";
import type { Display } from "./display.js";
import { FRAME_MS, frameLines, type Size, treeHeight, treeLines } from "./frame.js";

/** A taller tree tells no more, and costs more to draw. */
const MAX_ROWS = 40;
/** Left for the lines that opened the run, where the terminal is tall enough to spare them. */
const ROWS_ABOVE = 8;
/** The run gets this many times as long as a frame took, before the next is worked out. */
const REST_FACTOR = 20;

type Painter = (room: Size, now: number) => Line[];

function roomIn({ columns, rows }: Size): Size {
  // The last column and row stay empty: writing there makes some terminals wrap or scroll.
  const free = Math.max(1, rows - 1);
  return { columns: columns - 1, rows: Math.min(MAX_ROWS, Math.max(free - ROWS_ABOVE, Math.min(free, 12))) };
}

/** Repeats the last frame for a while if frames are slow to work out, as they are with tens of thousands of agents. */
function sparingly(frame: Painter): Painter {
  let last = { lines: [] as Line[], size: "", tookMs: 0, goodUntil: 0 };
  return (room, now) => {
    const size = `${room.columns}x${room.rows}`;
    if (now < last.goodUntil && size === last.size) return last.lines;
    const lines = frame(room, now);
    const tookMs = performance.now() - now;
    // One slow frame says little.
    last = { lines, size, tookMs, goodUntil: now + Math.min(tookMs, last.tookMs) * REST_FACTOR };
    return lines;
  };
}

/** Redraws `frame` at a fixed rate, however fast events come, below the lines that stay. `lasting` takes its place. */
export function redrawingDisplay(frame: Painter, lasting: Painter = () => []): Display {
  let isHidden = false;
  const paint = sparingly(frame);

  function draw(): void {
    if (isHidden || stderr.closed.aborted) return;
    const { columns, rows } = terminalSize();
    const lines = paint(roomIn({ columns, rows: rows - 1 }), performance.now());
    if (lines.length > 0) redraw(aboveCursor(["", ...lines]));
  }

  const erase = (): void => redraw();
  const timer = setInterval(draw, FRAME_MS);
  process.stderr.on("resize", erase);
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
      process.stderr.off("resize", erase);
      erase();
      for (const line of lasting(roomIn(terminalSize()), performance.now())) stderr.line(line);
    },
  };
}

/** For terminals: the tree of agents. */
export function liveDisplay(board: Board): Display {
  return redrawingDisplay(
    (room, now) => (board.start ? frameLines(board, room, now) : []),
    // A tree stays only if it is whole. For a larger one, the counts and failures that end the run say more.
    (room, now) =>
      board.children.length === 0 || treeHeight(board) >= room.rows ? [] : ["", ...treeLines(board, room, now)],
  );
}
