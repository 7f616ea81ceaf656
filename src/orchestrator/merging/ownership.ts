import type { AgentNode } from "../../transcript/agent-node.js";
import { KINDS } from "../../transcript/kinds.js";
import type { RunState } from "../../transcript/run-state.js";
import type { Plan } from "../setup/plan.js";

interface Run {
  plan: Plan;
  state: RunState;
}

/** Children's work gathers in the root's copy, and is checked there once. */
export function verifiesAtEnd({ kind, settings }: Plan): boolean {
  return !KINDS[kind].hasAttempts && settings.verify !== undefined && settings.verifyAt === "end";
}

/** Whether the root's copy holds work that has yet to land, or did when it was given up. */
export function rootHasWork({ root, workspace }: RunState): boolean {
  const stay = workspace.stays.get(root.name);
  return stay !== undefined && (stay.active || stay.kept !== undefined);
}

/**
 * With a check, the parent or the script has a copy too, so that its edits are checked. With `--branch` the parent can
 * make none, and the script needs a copy to see what has landed.
 */
export function hasOwnCopy(node: AgentNode, { plan, state }: Run): boolean {
  if (node.spawn) return node.spawn.isolated === true;
  const { verify, branch } = plan.settings;
  if (state.kind.hasScript && (verify ?? branch) !== undefined) return true;
  const editsAreChecked = state.kind.hasParent && verify !== undefined && branch === undefined;
  return editsAreChecked || verifiesAtEnd(plan) || rootHasWork(state);
}

/** The agents through whose copies the work of `node` reaches the user, nearest first. It works in the first one's. */
export function holdersOf(node: AgentNode, run: Run): AgentNode[] {
  return node
    .lineage()
    .filter((each) => hasOwnCopy(each, run) && (each.spawn || each === node || verifiesAtEnd(run.plan)));
}

/** The commands that an agent's work is meant to pass. The user's is always one. A model's runs beside it. */
export function checksOf(node: AgentNode, run: Run): string[] {
  if (!hasOwnCopy(node, run) || node.spawn?.call?.keepsBranch) return [];
  return [...new Set([run.plan.settings.verify ?? [], node.spawn?.verify ?? []].flat())];
}

/** Those of its checks that run when it hands in its work. */
export function checksDueFor(node: AgentNode, run: Run): string[] {
  return node.spawn && verifiesAtEnd(run.plan) ? [node.spawn.verify ?? []].flat() : checksOf(node, run);
}
