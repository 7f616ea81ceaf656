// What agents and their states are called, in the terminal and in the viewer. The page bundles this, so it imports no schema.
import { labelOf } from "../base/item.js";
import { oneLine } from "../base/text.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { AgentStatus } from "../transcript/outcome.js";

const MAX_TASK_CHARS = 200;

/** What a person knows an agent by: the number that commands take, and its item or task. */
export function agentLabel(agent: { number: number; item?: string | null; description: string }): string {
  return agent.number === 0
    ? "root"
    : `#${agent.number} ${oneLine(labelOf(agent.item ?? agent.description), MAX_TASK_CHARS)}`;
}

/** An agent's item or task, on one line. */
export function taskOf({ id, item, spawn }: AgentNode): string {
  return oneLine(labelOf(item ?? spawn?.description ?? id), MAX_TASK_CHARS);
}

/** What the score of a suite's attempt says. */
export type AttemptWord = "passed" | "failed" | "errored" | "steered" | "unscored" | "pending";
export type StatusWord = AgentStatus | AttemptWord | "killed";

/**
 * To scripts a killed run is `paused`, as it resumes like one, but a person should learn that nobody paused it. An
 * attempt that completed may have failed its checks, so its outcome stands in for its status.
 */
export function statusWord(
  { status, cause }: { status: AgentStatus; cause: Cause | null },
  { isRoot, outcome }: { isRoot: boolean; outcome?: AttemptWord | undefined },
): StatusWord {
  if (isRoot && cause === "killed") return "killed";
  return outcome && outcome !== "pending" && status !== "paused" ? outcome : status;
}

export type Mood = "bad" | "warn" | "busy" | "idle" | "good";

const MOODS: Partial<Record<StatusWord, Mood>> = {
  completed: "good",
  passed: "good",
  running: "busy",
  waiting: "busy",
  queued: "idle",
  pending: "idle",
  unscored: "idle",
  paused: "warn",
  killed: "warn",
  cancelled: "warn",
  errored: "warn",
  steered: "warn",
};

export function moodOf(word: StatusWord): Mood {
  return MOODS[word] ?? "bad";
}

export function countByStatus(nodes: readonly { status: AgentStatus }[]): string {
  const counts = new Map<AgentStatus, number>();
  for (const { status } of nodes) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].map(([status, count]) => `${count} ${status}`).join(", ");
}
