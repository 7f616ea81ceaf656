import { formatDuration, formatTokens, formatUsd } from "../../base/text.js";
import type { AgentStatus } from "../../index.js";
import { countByStatus } from "../../runs/result.js";
import { kindOf } from "../../transcript/kinds.js";
import { branches } from "../terminal/branches.js";
import { fellShort, toneOf } from "../terminal/format.js";
import type { Line, Span } from "../terminal/text.js";
import { cellText, clip, padEnd, widthOf } from "../terminal/width.js";
import { batchesLine } from "./batches.js";
import { type AgentRow, type Board, runningMsOf } from "./board.js";

export interface Size {
  columns: number;
  rows: number;
}

/** What a frame shows: a board, or a part of one. */
export type Standing = Omit<Board, "row" | "apply">;

export const FRAME_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MARKS: Partial<Record<AgentStatus, string>> = { completed: "✓", queued: "·", waiting: "…", paused: "‖" };
/** Further apart than this, the eye loses the line between a name and its figures. */
const MAX_COLUMNS = 140;
const FIGURES_WIDTH = 23;
/** Narrower terminals get no figures. */
const MIN_COLUMNS_FOR_FIGURES = 56;

export function markOf(status: AgentStatus, now: number): Span {
  const spinner = SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);
  return { text: status === "running" ? spinner : (MARKS[status] ?? "✗"), tone: toneOf(status) };
}

/** At most `room` children: failures and those at work, with their ancestors, and then the latest to complete. */
function chooseRows(children: readonly AgentRow[], room: number): AgentRow[] {
  const chosen = new Set<AgentRow>();
  function take(rows: readonly AgentRow[], upTo: number): void {
    for (const row of rows) {
      if (chosen.size >= upTo) return;
      const missing: AgentRow[] = [];
      for (let next = row; next.parent && !chosen.has(next); next = next.parent) missing.push(next);
      if (chosen.size + missing.length <= upTo) for (const member of missing) chosen.add(member);
    }
  }
  const having = (status: AgentStatus): AgentRow[] => children.filter((row) => row.status === status);
  const failures = children.filter(({ status }) => fellShort(status));
  // However many have failed, half of the room is for work in progress.
  take(failures, Math.ceil(room / 2));
  take(having("running"), room);
  take(failures, room);
  take(having("waiting"), room);
  if (chosen.size < room) take(having("completed").reverse(), room);
  const rank = ({ status }: AgentRow): number => (fellShort(status) ? 0 : status === "completed" ? 2 : 1);
  return [...chosen].sort((a, b) => rank(a) - rank(b) || a.number - b.number);
}

function figuresOf(row: AgentRow, now: number): string {
  const { tokens, costUsd } = row;
  const ms = runningMsOf(row, now);
  const time = ms === undefined ? "" : formatDuration(ms);
  if (tokens === 0) return time && time.padStart(7);
  return time.padStart(7) + formatTokens(tokens).padStart(7) + (costUsd === null ? "" : formatUsd(costUsd).padStart(9));
}

function totalsLine(board: Standing, columns: number, now: number): Line {
  const { children, ended, start } = board;
  const count = (what: string, test: (status: AgentStatus) => boolean): string | false => {
    const found = children.reduce((sum, { status }) => sum + Number(test(status)), 0);
    return found > 0 && `${found} ${what}`;
  };
  const cost = formatUsd(board.costUsd);
  const tokens = `${formatTokens(board.tokens)} tokens`;
  const before = [
    children.length > 0 && `${ended}/${children.length} ended`,
    board.merged > 0 && `${board.merged} merged`,
    count("failed", (status) => fellShort(status) && status !== "cancelled"),
    count("cancelled", (status) => status === "cancelled"),
    count("running", (status) => status === "running"),
    formatDuration(now - board.startedAt),
  ];
  const cap = start?.maxBudgetUsd && board.costUsd !== null ? ` of ${formatUsd(start.maxBudgetUsd)}` : "";
  const versions = [[tokens, cost + cap], [tokens, cost], [cost]].map((after) =>
    [...before, ...after].filter(Boolean).join(" · "),
  );
  const text = versions.find((version) => version.length <= columns) ?? clip(versions.at(-1) ?? "", columns);
  return [{ text, tone: "bold" }];
}

/** The agents that fit in `size`, a line each, and a count of the rest. */
export function treeLines(board: Standing, size: Size, now: number): Line[] {
  const { root, children } = board;
  const columns = Math.min(size.columns, MAX_COLUMNS);
  const top = board.start && !kindOf(board.start).hasParent ? [] : [{ node: root, guide: "" }];
  const room = size.rows - top.length;
  const shown = children.length <= room ? children : chooseRows(children, room - 1);
  const rows = [...top, ...branches(root, shown, ({ parent }) => parent)].map(({ node, guide }) => {
    const label = cellText(node.label);
    // A map has no parent for the first level to hang from.
    return { node, label, guide: top.length > 0 ? guide : guide.replace(/^.{3}/, "").padStart(guide.length - 3) };
  });

  const hasFigures = columns >= MIN_COLUMNS_FOR_FIGURES;
  const textWidth = columns - (hasFigures ? FIGURES_WIDTH : 0);
  const widest = Math.max(...rows.map(({ guide, label }) => guide.length + 2 + widthOf(label)));
  const nameWidth = Math.min(widest, Math.floor(textWidth * 0.6));
  const lines = rows.map(({ node, guide, label }): Line => {
    const indent = clip(guide, nameWidth - 2);
    const labelWidth = nameWidth - indent.length - 2;
    const activityWidth = textWidth - nameWidth - 2;
    const activity = clip(cellText(node.activity), activityWidth);
    const figures = hasFigures ? figuresOf(node, now) : "";
    return [
      { text: indent, tone: "dim" },
      markOf(node.status, now),
      ` ${padEnd(clip(label, labelWidth, "middle"), labelWidth)}  `,
      { text: figures ? padEnd(activity, activityWidth) : activity, tone: fellShort(node.status) ? "bad" : "dim" },
      clip(figures, FIGURES_WIDTH),
    ];
  });

  if (shown.length < children.length) {
    const visible = new Set(shown);
    const rest = children.filter((row) => !visible.has(row));
    lines.push([{ text: clip(`and ${rest.length} more: ${countByStatus(rest)}`, columns), tone: "dim" }]);
  }
  return lines.slice(0, Math.max(0, size.rows));
}

/** One picture of a live run: its totals, and the tree below them. It never exceeds `size`. */
export function frameLines(board: Standing, { columns, rows }: Size, now: number): Line[] {
  const top = [totalsLine(board, columns, now), ...batchesLine(board, columns, now)].slice(0, Math.max(1, rows));
  return [...top, ...(columns < 12 ? [] : treeLines(board, { columns, rows: rows - top.length }, now))];
}
