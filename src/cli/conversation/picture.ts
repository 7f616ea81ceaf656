import { formatDuration, formatUsd, oneLine } from "../../base/text.js";
import { frameLines, markOf, type Size } from "../progress/frame.js";
import type { Picture } from "../terminal/redraw.js";
import type { Line } from "../terminal/text.js";
import { cellText, widthOf } from "../terminal/width.js";
import type { InputLine } from "./input-line.js";
import type { Progress } from "./progress.js";
import type { Questions } from "./questions.js";
import { toned } from "./rows.js";

/** What a terminal that is made smaller pushes off its top can never be erased, so the tree stays modest. */
const LARGEST_TREE = { columns: 110, rows: 18 };
const MAX_WAITING_SHOWN = 3;

export interface ViewState {
  /** The end of the reply that is coming. */
  reply: Line[];
  endsInGap: boolean;
  /** Nothing while no job is at work. */
  progress: Progress | undefined;
  waiting: readonly string[];
  questions: Questions;
  input: InputLine;
  hint: string;
  costUsd: number | null;
}

function workLines(progress: Progress | undefined, size: Size, now: number): Line[] {
  if (!progress || size.rows < 1) return [];
  if (progress.hasChildrenAtWork) return frameLines(progress.round, size, now);
  if (!progress.isInTurn) return [];
  const { activity, startedAt = now } = progress.board.root;
  const text = ` ${formatDuration(now - startedAt)}  ${cellText(activity) || "starting"}`;
  return [[markOf("running", now), { text, tone: "dim" }]];
}

function waitingLines(waiting: readonly string[]): Line[] {
  const more = waiting.length - MAX_WAITING_SHOWN;
  return [
    ...waiting
      .slice(0, MAX_WAITING_SHOWN)
      .map((text): Line => [{ text: "waiting: ", tone: "warn" }, oneLine(text, 300)]),
    ...(more > 0 ? [toned(`and ${more} more messages`, "warn")] : []),
  ];
}

function footerLine({ hint, costUsd }: ViewState, columns: number): Line {
  const cost = costUsd ? formatUsd(costUsd) : "";
  const left = `  ${hint}`;
  const gap = columns - widthOf(left) - cost.length;
  return toned(cost && gap >= 2 ? left + " ".repeat(gap) + cost : left, "dim");
}

/** All that is below the scrollback. The input line gets its rows first, then a question, and the tree what is left. */
export function pictureOf(view: ViewState, { columns, rows }: Size, now: number): Picture {
  const { reply, endsInGap, progress, waiting, questions } = view;
  const inputSize = { columns, rows: Math.max(1, Math.floor(rows / 3)) };
  const input = questions.hasKeyboard
    ? questions.input.picture(inputSize, questions.prompt)
    : view.input.picture(inputSize);
  const top = reply.length === 0 && endsInGap ? [] : [...reply, ""];
  const pending = waitingLines(waiting);
  const free = rows - input.lines.length - top.length - pending.length - 2;
  const question = questions.panel({ columns, rows: free - 2 });
  // Half of the screen is for what has been said.
  const share = Math.min(LARGEST_TREE.rows, Math.ceil(rows / 2));
  const room = Math.min(share, free - (question.length && question.length + 1));
  const work = workLines(progress, { columns: Math.min(columns, LARGEST_TREE.columns), rows: room }, now);
  const above = [...top, ...work, ...pending, ...(question.length > 0 && work.length > 0 ? [""] : []), ...question];
  const lines = [...above, toned("─".repeat(columns), "dim"), ...input.lines, footerLine(view, columns)];
  return { lines, cursor: { row: above.length + 1 + input.cursor.row, column: input.cursor.column } };
}
