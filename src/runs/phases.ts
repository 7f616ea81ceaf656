// How a workflow's agents are grouped, in the terminal and in the viewer. The page bundles this, so it imports no schema.
import type { AgentStatus } from "../transcript/outcome.js";

export interface Phased {
  phase: string | null;
  status: AgentStatus;
}

/** The agents that one workflow started under one title. */
export class Phase<Agent extends Phased> {
  readonly title: string;
  readonly workflow: Agent;
  readonly members: Agent[] = [];
  /** The members and all below them, whose figures add up to the phase's. */
  readonly team: Agent[] = [];

  constructor(title: string, workflow: Agent) {
    this.title = title;
    this.workflow = workflow;
  }

  /** That of the member which says most of it: one at work, or else one that fell short. */
  get status(): AgentStatus {
    const statuses = new Set(this.members.map(({ status }) => status));
    if (statuses.has("running") || statuses.has("waiting")) return "running";
    const unfinished = (["paused", "queued"] as const).find((status) => statuses.delete(status));
    if (unfinished) return unfinished;
    statuses.delete("completed");
    const wasCancelled = statuses.delete("cancelled");
    return statuses.size > 0 ? "failed" : wasCancelled ? "cancelled" : "completed";
  }
}

export interface Phases<Agent extends Phased> {
  /** In the order in which they began. */
  all: Phase<Agent>[];
  /** Of each member. */
  of: Map<Agent, Phase<Agent>>;
}

/** `agents` has each parent before its children. */
export function groupByPhase<Agent extends Phased>(
  agents: readonly Agent[],
  parentOf: (agent: Agent) => Agent | undefined,
): Phases<Agent> {
  const phases: Phases<Agent> = { all: [], of: new Map() };
  const byWorkflow = new Map<Agent, Map<string, Phase<Agent>>>();
  const teams = new Map<Agent | undefined, Phase<Agent>>();
  for (const agent of agents) {
    const parent = parentOf(agent);
    let phase = teams.get(parent);
    if (agent.phase && parent) {
      const byTitle = byWorkflow.get(parent) ?? new Map<string, Phase<Agent>>();
      phase = byTitle.get(agent.phase) ?? new Phase(agent.phase, parent);
      byWorkflow.set(parent, byTitle.set(agent.phase, phase));
      if (phase.members.push(agent) === 1) phases.all.push(phase);
      phases.of.set(agent, phase);
    }
    if (!phase) continue;
    phase.team.push(agent);
    teams.set(agent, phase);
  }
  return phases;
}
