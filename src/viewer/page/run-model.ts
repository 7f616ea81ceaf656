import {
  type AgentRow,
  type Mark,
  type Phase,
  PHASES,
  type RunSummary,
  type RunUpdate,
  type SuiteUpdate,
} from "../protocol.js";
import { largest, sum, type Tone, toneOfRow } from "./format.js";

export interface RunModel {
  run: RunSummary;
  /** By number. */
  rows: AgentRow[];
  suite?: Required<SuiteUpdate>;
}

export function updated(model: RunModel | undefined, { run, rows: changed, suite: news }: RunUpdate): RunModel {
  const suite = news && { ...news, places: news.places ?? model?.suite?.places ?? [] };
  if (model && changed.length === 0) return { run, rows: model.rows, suite };
  const rows = [...(model?.rows ?? [])];
  for (const row of changed) rows[row.number] = row;
  return { run, rows, suite };
}

/** An address names an agent by its id or its number. */
export function agentNamed(rows: readonly AgentRow[], name: string | undefined): AgentRow | undefined {
  return name === undefined ? undefined : rows.find(({ id, number }) => id === name || String(number) === name);
}

/** An attempt that a resume of its suite ran again or left out. */
export function isSuperseded(suite: RunModel["suite"], { type, parent, verdict }: AgentRow): boolean {
  return Boolean(suite?.places.length) && parent === 0 && type === "attempt" && !verdict;
}

export function eachSpan(marks: Mark[], now: number, visit: (phase: Phase, from: number, to: number) => void): void {
  marks.forEach(([from, phase], index) => {
    if (phase) visit(phase, from, marks[index + 1]?.[0] ?? now);
  });
}

/** Requests with no time between them share a mark, so the one in flight began no earlier than the last reply. */
export function presentPhase({ marks, requests }: Pick<AgentRow, "marks" | "requests">): Mark {
  const [since = 0, phase = null] = marks.at(-1) ?? [];
  return [Math.max(since, requests.at(-1)?.[0] ?? 0), phase];
}

export function timeByPhase(rows: readonly AgentRow[], now: number): Record<Phase, number> {
  const times = { queued: 0, model: 0, tool: 0, waiting: 0 };
  for (const { marks } of rows) eachSpan(marks, now, (phase, from, to) => (times[phase] += to - from));
  return times;
}

/** From its start to its end, without the queue. */
export function timeOf(row: AgentRow, now: number): number {
  const times = timeByPhase([row], now);
  return sum(PHASES.map((phase) => times[phase])) - times.queued;
}

export function contextOf({ requests }: AgentRow): number {
  return largest(requests.map(([, , tokens, , isTurn]) => (isTurn ? tokens : 0)));
}

export function cacheShare(rows: readonly AgentRow[]): number {
  const total = (column: 2 | 3): number => sum(rows.map(({ requests }) => sum(requests.map((each) => each[column]))));
  return total(3) / (total(2) || 1);
}

/** The statuses in groups, in the order in which they need a person. */
export const GROUPS: Record<Tone, string> = {
  bad: "failed",
  warn: "stopped",
  busy: "active",
  idle: "queued",
  good: "completed",
};
const URGENCY = Object.keys(GROUPS);

/** Smaller values come first. */
const SORT_KEYS: Record<string, (row: AgentRow, now: number) => number> = {
  status: (row) => URGENCY.indexOf(toneOfRow(row)),
  number: ({ number }) => number,
  turns: ({ turns }) => -turns,
  time: (row, now) => -timeOf(row, now),
  context: (row) => -contextOf(row),
  cost: ({ costUsd }) => -(costUsd ?? 0),
};

export interface Line {
  row: AgentRow;
  depth: number;
  children: number;
  /** False for an agent that is listed only because one below it matches. */
  matches: boolean;
}

export interface Arrangement {
  /** A key, with a minus before it for the reverse order. */
  sort?: string;
  show?: string;
  filter?: string;
}

function matcher({ show, filter = "" }: Arrangement): (row: AgentRow) => boolean {
  const terms = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (row) => {
    const { number, id, label, type, model, status, reason, verdict } = row;
    if (show && (number === 0 || GROUPS[toneOfRow(row)] !== show)) return false;
    if (terms.length === 0) return true;
    const text = [`#${number}`, label, type, model, status, reason, verdict?.outcome, verdict?.reason]
      .join(" ")
      .toLowerCase();
    return terms.every((term) => text.includes(term) || term === id);
  };
}

/** The tree as lines. Siblings are sorted; by status, a parent goes where the worst of those below it would. */
export function arrange({ run, rows }: RunModel, how: Arrangement, folded: ReadonlySet<number>): Line[] {
  const { sort = "status" } = how;
  const name = sort.replace("-", "");
  const keyOf = Object.hasOwn(SORT_KEYS, name) ? SORT_KEYS[name] : undefined;
  const keys = rows.map((row) => keyOf?.(row, run.elapsedMs) ?? 0);
  const matches = rows.map(matcher(how));
  const listed = [...matches];
  const children = new Map<number, AgentRow[]>();
  // A child's number is above its parent's, so going backwards meets every child first.
  for (const row of rows.toReversed()) {
    if (row.parent === null || !listed[row.number]) continue;
    listed[row.parent] = true;
    if (name === "status") keys[row.parent] = Math.min(keys[row.parent] ?? 0, keys[row.number] ?? 0);
    if (!children.has(row.parent)) children.set(row.parent, []);
    children.get(row.parent)?.push(row);
  }
  const direction = sort.startsWith("-") ? -1 : 1;
  const compare = (a: AgentRow, b: AgentRow): number =>
    direction * ((keys[a.number] ?? 0) - (keys[b.number] ?? 0)) || a.number - b.number;
  const lines: Line[] = [];
  function add(row: AgentRow, depth: number): void {
    const below = children.get(row.number) ?? [];
    lines.push({ row, depth, children: below.length, matches: matches[row.number] ?? false });
    if (!folded.has(row.number)) for (const child of below.sort(compare)) add(child, depth + 1);
  }
  if (rows[0] && listed[0]) add(rows[0], 0);
  return lines;
}
