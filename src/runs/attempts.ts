import type { AgentNode } from "../transcript/agent-node.js";
import type { RunState } from "../transcript/run-state.js";
import { agentIdOf, type Landing } from "../transcript/workspace-records.js";

/** The names of every attempt of these agents, and of all below them. */
export function namesUnder(nodes: readonly AgentNode[]): string[] {
  return nodes
    .flatMap((node) => node.subtree())
    .flatMap((node) => Array.from({ length: node.attempt }, (_, at) => node.nameOf(at + 1)));
}

/** What an agent and those below it have landed, other than in each other's copies: before its last redo, and since. */
export function attemptsOf({ workspace }: RunState, node: AgentNode): { earlier: Landing[]; own: Landing[] } {
  const ids = new Set(node.subtree().map(({ id }) => id));
  const isTheirs = ({ agent, into }: Landing): boolean => ids.has(agentIdOf(agent)) && !ids.has(agentIdOf(into ?? ""));
  return {
    earlier: workspace.landings.slice(0, node.landingsBeforeRedo).filter(isTheirs),
    own: workspace.landings.slice(node.landingsBeforeRedo).filter(isTheirs),
  };
}

/** Whether a redo has brought no work, so that the earlier work still stands. */
export function keepsEarlierWork(state: RunState, node: AgentNode): boolean {
  if (node.attempt === 1) return false;
  const { earlier, own } = attemptsOf(state, node);
  return earlier.some(({ undone }) => !undone) && own.every(({ undone }) => undone);
}
