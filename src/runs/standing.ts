// How a run and its agents stand. The result, the terminal and the viewer all ask here.
import type { AgentNode } from "../transcript/agent-node.js";
import type { Cause } from "../transcript/cause.js";
import type { AgentStatus, Outcome } from "../transcript/outcome.js";
import type { RunState } from "../transcript/run-state.js";
import { agentIdOf, authorsOf, type Landing } from "../transcript/workspace-records.js";
import { approvalReason } from "./questions.js";

/** A run with no `run_end` is running if a process holds it, and was killed if none does. */
export function runStanding(
  { end, questions }: RunState,
  live: boolean,
): { status: AgentStatus; cause: Cause | null; reason: string | null } {
  // Questions can be answered after the pause that they caused.
  if (end?.cause === "approval") return { ...end, reason: approvalReason(questions.open.size) };
  if (end) return end;
  if (live) return { status: "running", cause: null, reason: null };
  return { status: "paused", cause: "killed", reason: "The process that hosted the run ended without finishing it." };
}

/** The root stands for the run, unless it is a parent at work. */
export function agentStanding(
  state: RunState,
  { status, outcome, parent }: AgentNode,
  live: boolean,
): { status: AgentStatus; cause: Cause | null; error: string | null } {
  if (!parent && (state.end || !live || !state.kind.hasParent)) {
    const run = runStanding(state, live);
    return { status: run.status, cause: run.cause, error: run.reason };
  }
  const { cause = null, error = null } = outcome?.status === status ? outcome : {};
  return { status, cause, error: cause === "approval" && !live ? approvalReason(state.questions.open.size) : error };
}

/** By the agent's id. Work that a redo has only set aside is left out. */
export function landingsByAgent({ workspace }: RunState): Map<string, Landing[]> {
  const landings = new Map<string, Landing[]>();
  for (const landing of workspace.landings) {
    for (const id of landing.setAsideFor ? [] : authorsOf(landing).map(agentIdOf))
      if (!landings.get(id)?.push(landing)) landings.set(id, [landing]);
  }
  return landings;
}

export function isUndone(outcome: Outcome | undefined, landings: readonly Landing[] = []): boolean {
  return outcome?.filesChanged.length !== 0 && (landings.at(-1)?.undone ?? false);
}
