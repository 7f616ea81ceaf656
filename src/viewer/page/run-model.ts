import type { AgentRow, Mark, Activity, RunSummary, RunUpdate, SuiteUpdate } from "../protocol.js";
import { largest } from "./format.js";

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

export function eachSpan(
  marks: Mark[],
  now: number,
  visit: (activity: Activity, from: number, to: number) => void,
): void {
  marks.forEach(([from, activity], index) => {
    if (activity) visit(activity, from, marks[index + 1]?.[0] ?? now);
  });
}

/** Requests with no time between them share a mark, so the one in flight began no earlier than the last reply. */
export function presentActivity({ marks, requests }: Pick<AgentRow, "marks" | "requests">): Mark {
  const [since = 0, activity = null] = marks.at(-1) ?? [];
  return [Math.max(since, requests.at(-1)?.[0] ?? 0), activity];
}

export function timeByActivity(rows: readonly AgentRow[], now: number): Record<Activity, number> {
  const times = { queued: 0, model: 0, tool: 0, waiting: 0 };
  for (const { marks } of rows) eachSpan(marks, now, (activity, from, to) => (times[activity] += to - from));
  return times;
}

/** Its running time, as `brood show` gives it, when the run's clock says `now`. */
export function timeOf({ runningMs, runningAt }: AgentRow, now: number): number {
  return runningMs + Math.max(0, now - (runningAt ?? now));
}

export function contextOf({ requests }: AgentRow): number {
  return largest(requests.map(([, , tokens, , isTurn]) => (isTurn ? tokens : 0)));
}
