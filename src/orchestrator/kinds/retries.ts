import type { AgentNode } from "../../transcript/agent-node.js";
import type { Draft } from "../../transcript/jsonl.js";
import { isFinal } from "../../transcript/outcome.js";
import type { RunRecordOf } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";

const GO_ON = "You ended before your task was done. Go on from where you stood, and finish it.";
/** Its system prompt still names the rights that it started with. */
const TRY_AGAIN =
  "You were blocked, and the user has resumed the run. What was denied or missing may be there now, whatever you were told before. Try it again, and finish your task. If you are still blocked, say so inside <blocked></blocked>.";

/** The records that have those of `nodes` go on that ended short. */
export function retriesOf(state: RunState, nodes: readonly AgentNode[]): Draft<RunRecordOf<"continue">>[] {
  return nodes
    .filter(({ status }) => isFinal(status) && status !== "completed")
    .map(({ id, outcome }) => ({
      type: "continue",
      key: `retry-${id}-${state.lastRecord}`,
      agentId: id,
      background: false,
      message: outcome?.cause === "blocked" ? TRY_AGAIN : GO_ON,
    }));
}
