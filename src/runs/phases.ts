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
    if (this.members.some(({ status }) => status === "running" || status === "waiting")) return "running";
    const statuses = new Set(this.members.map(({ status }) => status));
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

/** Takes a run's agents one by one, each after its parent. */
export class PhaseIndex<Agent extends Phased> implements Phases<Agent> {
  readonly all: Phase<Agent>[] = [];
  readonly of = new Map<Agent, Phase<Agent>>();
  readonly #byWorkflow = new Map<Agent, Map<string, Phase<Agent>>>();
  /** Of the agents below a member. */
  readonly #teams = new Map<Agent, Phase<Agent>>();

  add(agent: Agent, parent: Agent | undefined): void {
    if (!parent) return;
    const phase = agent.phase ? this.#phase(agent.phase, parent) : (this.of.get(parent) ?? this.#teams.get(parent));
    if (!phase) return;
    phase.team.push(agent);
    if (agent.phase) phase.members.push(agent);
    (agent.phase ? this.of : this.#teams).set(agent, phase);
  }

  #phase(title: string, workflow: Agent): Phase<Agent> {
    const byTitle = this.#byWorkflow.get(workflow) ?? new Map<string, Phase<Agent>>();
    const known = byTitle.get(title);
    if (known) return known;
    const phase = new Phase(title, workflow);
    this.#byWorkflow.set(workflow, byTitle.set(title, phase));
    this.all.push(phase);
    return phase;
  }
}

export function groupByPhase<Agent extends Phased>(
  agents: readonly Agent[],
  parentOf: (agent: Agent) => Agent | undefined,
): Phases<Agent> {
  const index = new PhaseIndex<Agent>();
  for (const agent of agents) index.add(agent, parentOf(agent));
  return index;
}
