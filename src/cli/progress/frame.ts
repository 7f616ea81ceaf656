import { formatDuration, formatTokens, formatUsd } from "../../base/text.js";
import type { AgentStatus } from "../../index.js";
import { countByStatus } from "../../runs/names.js";
import { Phase, type Phases } from "../../runs/phases.js";
import { kindOf } from "../../transcript/kinds.js";
import { totalUsd } from "../../transcript/usage.js";
import { phasedBranches } from "../terminal/branches.js";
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
export type Standing = Omit<Board, "row" | "apply" | "phases"> & { phases: Phases<AgentRow> };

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

function figuresOf({ tokens, costUsd }: Pick<AgentRow, "tokens" | "costUsd">, ms?: number): string {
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

/** What a line of the tree says, of an agent or of a phase. */
interface Entry {
  guide: string;
  status: AgentStatus;
  label: string;
  activity: string;
  figures: string;
  isPhase?: boolean;
}

function entryOf(node: AgentRow | Phase<AgentRow>, guide: string, now: number): Entry {
  const { status } = node;
  if (!(node instanceof Phase))
    return {
      guide,
      status,
      label: cellText(node.label),
      activity: node.activity,
      figures: figuresOf(node, runningMsOf(node, now)),
    };
  const { title, members, team } = node;
  const totals = {
    tokens: team.reduce((sum, row) => sum + row.tokens, 0),
    costUsd: totalUsd(team.map((row) => row.costUsd)),
  };
  return {
    guide,
    status,
    label: cellText(title),
    activity: countByStatus(members),
    figures: figuresOf(totals),
    isPhase: true,
  };
}

/** The agents and phases that fit in `room` lines. A line is left over if any agent is left out. */
function chooseNodes(
  children: readonly AgentRow[],
  phases: Phases<AgentRow>,
  room: number,
): { rows: readonly AgentRow[]; headings: Phase<AgentRow>[] } {
  if (children.length + phases.all.length <= room) return { rows: children, headings: phases.all };
  // Phases tell the most in the least room, but a script may have one for each item.
  const half = Math.floor((room - 1) / 2);
  const fitsAll = phases.all.length <= room / 2;
  const rows = chooseRows(children, fitsAll ? room - 1 - phases.all.length : half);
  const inUse = new Set(rows.map((row) => phases.of.get(row)));
  return { rows, headings: fitsAll ? phases.all : phases.all.filter((phase) => inUse.has(phase)) };
}

/** How many lines the whole tree takes, without the parent's. */
export function treeHeight({ children, phases }: Standing): number {
  return children.length + phases.all.length;
}

/** The agents that fit in `size`, a line each and under their phases, and a count of the rest. */
export function treeLines(board: Standing, size: Size, now: number): Line[] {
  const { root, children, phases } = board;
  const columns = Math.min(size.columns, MAX_COLUMNS);
  const top = board.start && !kindOf(board.start).hasParent ? [] : [{ node: root, guide: "" }];
  const parentOf = ({ parent }: AgentRow): AgentRow | undefined => parent;
  const { rows: shown, headings } = chooseNodes(children, phases, size.rows - top.length);
  const rows = [...top, ...phasedBranches(root, [...shown, ...headings], parentOf, phases)].map(({ node, guide }) =>
    // A map has no parent for the first level to hang from.
    entryOf(node, top.length > 0 ? guide : guide.slice(3), now),
  );

  const hasFigures = columns >= MIN_COLUMNS_FOR_FIGURES;
  const textWidth = columns - (hasFigures ? FIGURES_WIDTH : 0);
  const widest = Math.max(...rows.map(({ guide, label }) => guide.length + 2 + widthOf(label)));
  const nameWidth = Math.min(widest, Math.floor(textWidth * 0.6));
  const lines = rows.map(({ guide, label, isPhase, ...node }): Line => {
    const indent = clip(guide, nameWidth - 2);
    const labelWidth = nameWidth - indent.length - 2;
    const activityWidth = textWidth - nameWidth - 2;
    const activity = clip(cellText(node.activity), activityWidth);
    const figures = hasFigures ? node.figures : "";
    return [
      { text: indent, tone: "dim" },
      markOf(node.status, now),
      { text: ` ${padEnd(clip(label, labelWidth, "middle"), labelWidth)}  `, tone: isPhase ? "bold" : undefined },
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
  const top = [totalsLine(board, columns, now), ...batchesLine(board, columns)].slice(0, Math.max(1, rows));
  return [...top, ...(columns < 12 ? [] : treeLines(board, { columns, rows: rows - top.length }, now))];
}
