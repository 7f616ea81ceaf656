import type { AgentNode } from "../transcript/agent-node.js";
import type { RunState } from "../transcript/run-state.js";

export interface WorkflowLogLine {
  /** Milliseconds since 1970. */
  at: number;
  kind: "log" | "phase" | "warning";
  text: string;
}

/** A workflow's latest pass. Its value is the `structured_output` of its agent. */
export interface OpenedWorkflow {
  name: string;
  description: string;
  /** As its `meta` announces them. */
  phases: { title: string; detail?: string | undefined }[];
  /** Null for a function given in code. */
  script: { file: string; source: string } | null;
  args: unknown;
  /** Counts from 1, and goes up when a workflow that had ended is resumed. */
  pass: number;
  log: WorkflowLogLine[];
}

/** Nothing if the agent is no workflow. The log is given from line `from` on. */
export function workflowOf({ workflows }: RunState, { id }: AgentNode, from = 0): OpenedWorkflow | undefined {
  const flow = workflows.get(id);
  if (!flow) return undefined;
  const { meta, script, args } = flow.pass;
  const log = flow.log.slice(from).map(({ at, kind, text }) => ({ at, kind, text }));
  return {
    name: meta.name,
    description: meta.description,
    phases: meta.phases ?? [],
    script,
    args,
    pass: flow.passes,
    log,
  };
}
