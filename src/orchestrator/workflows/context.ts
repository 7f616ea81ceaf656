import type { Agent } from "../../loop/agent.js";
import type { Draft } from "../../transcript/jsonl.js";
import type { ResultRecord, WorkflowState } from "../../transcript/workflow-records.js";
import type { Delegation } from "../delegation.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Tree } from "../tree.js";

/** What a call came to, before it is recorded. */
export type CallResult = Omit<Draft<ResultRecord>, "type" | "agentId" | "call" | "budget" | "valuePath">;

/** The files as a script's own calls see them: the user's, or with a check the root's copy. */
export interface ScriptFolder {
  /** Stands where an agent would before the hooks, the rules and the tools. It has no model. */
  caller: Agent;
  /** Runs `work` on files that hold all that has landed. What it `mayChange` is then checked and merged. */
  use<Result>(work: (caller: Agent) => Promise<Result>, mayChange: boolean): Promise<Result>;
}

/** One workflow at work in a run. */
export interface WorkflowContext {
  run: RunContext;
  tree: Tree;
  agent: LiveAgent;
  delegation: Delegation;
  flow: WorkflowState;
  folder: ScriptFolder;
}

/** Names a question about a call. The caller's name holds the pass, so that an answer is for one running of the call. */
export function questionKeyOf(caller: Agent, key: string): string {
  return `${caller.assignment.name}-call-${key}`;
}
