import { firstNames } from "../../base/text.js";
import type { AgentResult, RunResult } from "../../index.js";

export const GROUPS_SHOWN = 8;
const NAMES_SHOWN = 3;

/** Largest first. A thousand children tend to fail for a handful of reasons. */
export function groupsOf<Member, Key>(members: readonly Member[], keyOf: (member: Member) => Key): [Key, Member[]][] {
  const groups = new Map<Key, Member[]>();
  for (const member of members) {
    const key = keyOf(member);
    if (!groups.get(key)?.push(member)) groups.set(key, [member]);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

export function someOf(names: readonly string[], most = NAMES_SHOWN): string {
  return firstNames(names, most);
}

/** For each agent's id: the child of the parent that it is or works for, and so on down to itself. */
export function lineagesOf({ agents }: RunResult): Map<string, AgentResult[]> {
  const lineages = new Map<string, AgentResult[]>();
  for (const agent of agents)
    lineages.set(agent.id, agent.parent_id === null ? [] : [...(lineages.get(agent.parent_id) ?? []), agent]);
  return lineages;
}
