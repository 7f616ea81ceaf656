import { moodOf } from "../../runs/names.js";
import { groupByPhase, Phase } from "../../runs/phases.js";
import type { AgentRow, StatusWord } from "../protocol.js";
import { isFailure } from "./format.js";
import { contextOf, type RunModel, timeOf } from "./run-model.js";

const MOODS_BY_URGENCY = ["bad", "warn", "busy", "idle", "good"];

/** How soon an agent in this state needs a person. Failures have the lowest numbers. */
export function urgencyOf(word: StatusWord): number {
  return word === "errored" ? 0.5 : MOODS_BY_URGENCY.indexOf(moodOf(word));
}

/** The chip that counts an agent. Every way of falling short counts as failed, as it does in the terminal's live tree. */
export function groupOf({ word }: AgentRow): StatusWord {
  return moodOf(word) === "bad" ? "failed" : word;
}

/** Smaller values come first. */
const SORT_KEYS: Record<string, (row: AgentRow, now: number) => number> = {
  status: ({ word }) => urgencyOf(word),
  number: ({ number }) => number,
  turns: ({ turns }) => -turns,
  time: (row, now) => -timeOf(row, now),
  tokens: ({ tokens }) => -tokens,
  context: (row) => -contextOf(row),
  cost: ({ costUsd }) => -(costUsd ?? 0),
};

/** An agent, or the heading of a phase. */
export interface Line {
  key: string;
  node: AgentRow | Phase<AgentRow>;
  depth: number;
  children: number;
  /** At any depth, of those that are listed. */
  failuresBelow: number;
  /** False for an agent that is listed only because one below it matches. */
  matches: boolean;
}

export function agentOf(line: Line | undefined): AgentRow | undefined {
  return line?.node instanceof Phase ? undefined : line?.node;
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
    const { number, id, description, type, phase, model, word, reason, verdict } = row;
    const groups = [groupOf(row), row.undone ? "undone" : ""];
    if (show && (number === 0 || !groups.includes(show))) return false;
    if (terms.length === 0) return true;
    const facts = [
      number ? `#${number}` : id,
      description,
      type,
      phase,
      model,
      word,
      ...groups,
      reason,
      verdict?.reason,
    ];
    const text = facts.join(" ").toLowerCase();
    return terms.every((term) => text.includes(term) || term === id);
  };
}

/** The tree as lines, with nothing folded. Siblings are sorted; by status, a parent goes where the worst below it would. */
export function arrange({ run, rows }: RunModel, how: Arrangement): Line[] {
  const { sort = "status" } = how;
  const name = sort.replace("-", "");
  const keyOf = Object.hasOwn(SORT_KEYS, name) ? SORT_KEYS[name] : undefined;
  const keys = rows.map((row) => keyOf?.(row, run.elapsedMs) ?? 0);
  const matches = rows.map(matcher(how));
  const listed = [...matches];
  const failures = rows.map(() => 0);
  const children = new Map<number, AgentRow[]>();
  // A child's number is above its parent's, so going backwards meets every child first.
  for (const row of rows.toReversed()) {
    const { parent, number, word } = row;
    if (parent === null || !listed[number]) continue;
    listed[parent] = true;
    failures[parent] = (failures[parent] ?? 0) + (failures[number] ?? 0) + Number(isFailure(word));
    if (name === "status") keys[parent] = Math.min(keys[parent] ?? 0, keys[number] ?? 0);
    if (!children.get(parent)?.push(row)) children.set(parent, [row]);
  }
  const direction = sort.startsWith("-") ? -1 : 1;
  const compare = (a: AgentRow, b: AgentRow): number =>
    direction * ((keys[a.number] ?? 0) - (keys[b.number] ?? 0)) || a.number - b.number;
  const phases = groupByPhase(rows, ({ parent }) => rows[parent ?? -1]);
  const lines: Line[] = [];
  function addPhase(phase: Phase<AgentRow>, depth: number): void {
    const members = phase.members.filter(({ number }) => listed[number]);
    if (members.length === 0) return;
    const failuresBelow = phase.team.filter(({ number, word }) => listed[number] && isFailure(word)).length;
    const key = `${phase.workflow.id} ${phase.title}`;
    lines.push({ key, node: phase, depth, children: members.length, failuresBelow, matches: true });
    for (const member of members.sort(compare)) add(member, depth + 1);
  }
  function add(row: AgentRow, depth: number): void {
    const { id, number } = row;
    const below = children.get(number) ?? [];
    const counts = { children: below.length, failuresBelow: failures[number] ?? 0 };
    lines.push({ key: id, node: row, depth, ...counts, matches: matches[number] ?? false });
    for (const child of below.filter((each) => !phases.of.has(each)).sort(compare)) add(child, depth + 1);
    // Phases keep the order of the script.
    if (below.some((child) => phases.of.has(child)))
      for (const phase of phases.all) if (phase.workflow === row) addPhase(phase, depth + 1);
  }
  if (rows[0] && listed[0]) add(rows[0], 0);
  return lines;
}

/** Without what is below the folded lines. */
export function unfoldedPart(lines: readonly Line[], isFolded: (line: Line) => boolean): Line[] {
  let foldDepth = Number.POSITIVE_INFINITY;
  return lines.filter((line) => {
    if (line.depth > foldDepth) return false;
    foldDepth = isFolded(line) ? line.depth : Number.POSITIVE_INFINITY;
    return true;
  });
}

/** The lines that the one at `at` is below. */
export function linesAbove(lines: readonly Line[], at: number): Line[] {
  let depth = lines[at]?.depth ?? 0;
  return lines
    .slice(0, Math.max(0, at))
    .reverse()
    .filter((line) => line.depth < depth && (depth = line.depth) >= 0);
}
