import { UsageError } from "../../base/errors.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { Draft } from "../../transcript/jsonl.js";
import { isFinal } from "../../transcript/outcome.js";
import type { RunRecord } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";
import type { PassRecord } from "../../transcript/workflow-records.js";
import { AgentDriver } from "./agent.js";
import type { Resumer, Resumption } from "./driver.js";

/** The records that have a workflow run from its top again, keeping what still holds. `changes` replace its script or args. */
export function newPass(state: RunState, node: AgentNode, changes: Resumption["workflow"] = {}): Draft<RunRecord>[] {
  const { meta, script, args, budget } = { ...state.workflows.get(node.id)?.pass, ...changes } as Partial<PassRecord>;
  if (!meta || script === undefined)
    throw new UsageError(`Run ${state.header.id} has lost its script to damage. Give it again with --script.`);
  const about = { agentId: node.id };
  const pass = {
    type: "workflow_pass",
    ...about,
    meta,
    script,
    args,
    budget: budget ?? { total: null, spent: 0 },
  } as const;
  const key = `pass-${node.id}-${state.lastRecord}`;
  return isFinal(node.status)
    ? [pass, { type: "continue", ...about, key, background: node.parent !== undefined }]
    : [pass];
}

/** A workflow ends as its root does, which is the script. */
export const workflowResumer: Resumer = {
  records(state, { prompt, limit, workflow }) {
    if (limit !== undefined) throw new UsageError("--limit works only when the run is a map.");
    if (prompt !== undefined)
      throw new UsageError(
        "A workflow has no parent to read a follow-up. Use --script to go on with an edited script.",
      );
    return workflow || isFinal(state.root.status) ? newPass(state, state.root, workflow) : [];
  },
  driver: () => new AgentDriver(),
};
