import type { AgentSetup, Assignment } from "../../loop/agent.js";
import type { Gate } from "../admission/gate.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Session } from "../setup/session.js";
import { BatchedChild, Waiting } from "./batched-child.js";
import { Batching } from "./batching.js";

/** All that a hosted run needs of batches. Only a run that has them loads this. */
export interface Batches {
  forChild(agent: LiveAgent, setup: AgentSetup, assignment: Assignment, hasFolder: boolean): BatchedChild;
  /** `cancels` if the user wants none of the batches that are out. */
  close(cancels: boolean): Promise<void>;
}

export function openBatches(
  run: RunContext,
  sessions: readonly Session[],
  gate: Gate,
  live: ReadonlyMap<unknown, LiveAgent>,
): Batches {
  const batching = new Batching(run, sessions, gate, () => live.values());
  const around = { run, batching, live, waiting: new Waiting() };
  batching.begin();
  return {
    forChild: (...child) => new BatchedChild(around, ...child),
    close(cancels) {
      batching.isCancelled = cancels;
      return batching.close();
    },
  };
}
