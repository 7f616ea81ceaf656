import { rmSync } from "node:fs";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Equipment } from "../launch.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { EarlierRun } from "./earlier-run.js";
import { type Claims, Reuser } from "./reuser.js";

/** Called before a child's loop starts. */
export type Reuse = (agent: LiveAgent, equipment: Equipment) => Promise<void>;

/** It has more than its opening, perhaps from an earlier process. */
function hasBegun(path: string): boolean {
  for (const { n } of readAgentRecords(path, () => undefined)) if (n > 2) return true;
  return false;
}

/** `--reuse` in a live run. Nothing if the run that it names is of no use. */
export function openReuse(run: RunContext): Reuse | undefined {
  const earlier = EarlierRun.open(run.plan, run.dir, (message) => run.warn(message));
  if (!earlier) return undefined;
  const reuser = new Reuser(earlier);
  return async ({ node, signal }, { setup, assignment, makeHost, placement }) => {
    const path = runPaths.transcript(run.dir, node.name);
    // To redo a child is to ask for a new answer.
    if (!node.spawn || node.attempt > 1 || assignment.fork || hasBegun(path)) return;
    const claims: Claims = {
      isTaken: ({ id }) => (run.state.reused.get(`${earlier.id}/${id}`) ?? node) !== node,
      take: ({ id }) => run.record({ type: "reuse", agentId: node.id, from: { run: earlier.id, agent: id } }),
    };
    const host = makeHost();
    const why = await reuser.serve(node, { setup, assignment, host, signal }, claims).finally(() => host.close());
    if (why === undefined) return;
    run.record({ type: "reuse", agentId: node.id, why });
    // A worker writes an opening of its own, which tells of its folder.
    if (placement) rmSync(path, { force: true });
  };
}
