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

/** To scripts a killed run is `paused`, as it resumes like one. A person should learn that nobody paused it. */
export function runStatusWord({ status, cause }: { status: AgentStatus; cause: Cause | null }): AgentStatus | "killed" {
  return cause === "killed" ? "killed" : status;
}
