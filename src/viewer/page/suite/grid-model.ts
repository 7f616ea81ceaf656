import type { AgentRow, AttemptOutcome, Place } from "../../protocol.js";

const CASES_A_SHEET = 100;
const ATTEMPTS_A_SHEET = 1500;

/** A case, with the positions of its attempts among the suite's: a list for each variant. */
export interface CaseLine {
  id: string;
  cells: number[][];
}

/** The agent of each attempt, by its position. A run that was killed as it began may lack some. */
export type Agents = (AgentRow | undefined)[];

export function caseLines(places: readonly Place[], variants: readonly string[]): CaseLine[] {
  const lines = new Map<string, CaseLine>();
  places.forEach(({ id, variant }, place) => {
    const line = lines.get(id) ?? { id, cells: variants.map(() => []) };
    lines.set(id, line);
    line.cells[variants.indexOf(variant)]?.push(place);
  });
  return [...lines.values()];
}

export function agentsByPlace(rows: readonly AgentRow[]): Agents {
  const agents: Agents = [];
  for (const row of rows) if (row.verdict) agents[row.verdict.place] = row;
  return agents;
}

export function outcomeOf(agent: AgentRow | undefined): AttemptOutcome {
  return agent?.verdict?.outcome ?? "pending";
}

/** Fewer cases go on a sheet when each has many attempts, so that the document stays small. */
export function casesPerSheet(attempts: number, cases: number): number {
  return Math.max(1, Math.min(CASES_A_SHEET, Math.floor((ATTEMPTS_A_SHEET * cases) / Math.max(1, attempts))));
}

export function lineOf(lines: readonly CaseLine[], place: number | undefined): number {
  return place === undefined ? -1 : lines.findIndex(({ cells }) => cells.some((cell) => cell.includes(place)));
}

type Wanted = (place: number) => boolean;

/** The next wanted attempt in reading order, or the one before. It goes round at the ends. */
export function along(
  lines: readonly CaseLine[],
  from: number | undefined,
  step: 1 | -1,
  isWanted: Wanted,
): number | undefined {
  const all = lines.flatMap(({ cells }) => cells.flat());
  if (step < 0) all.reverse();
  return all.slice(all.indexOf(from ?? -1) + 1).find(isWanted) ?? all.find(isWanted);
}

/** A wanted attempt of the case below or above, in the same variant if it has one. */
export function across(
  lines: readonly CaseLine[],
  from: number | undefined,
  step: 1 | -1,
  isWanted: Wanted,
): number | undefined {
  const at = lineOf(lines, from);
  const column = lines[at]?.cells.findIndex((cell) => cell.includes(from ?? -1)) ?? 0;
  const cells = lines[at + step]?.cells;
  return cells?.[column]?.find(isWanted) ?? cells?.flat().find(isWanted);
}
