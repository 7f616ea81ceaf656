import { copyFileSync, renameSync, rmSync } from "node:fs";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import type { AgentRecordOf } from "../../transcript/agent-records.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Agent } from "../agent.js";
import { writeOpening } from "../opening.js";
import { type AgentStart, openAgent } from "../run-agent.js";
import { tidyScratch } from "../scratch.js";
import { changeOfPrompt, type Earlier, obstacleTo, promptIn, readEarlier } from "./earlier.js";
import { replayCalls } from "./replay-calls.js";

const ignore = (): undefined => undefined;

async function withAgent<Value>(
  start: AgentStart,
  path: string,
  work: (agent: Agent) => Promise<Value>,
): Promise<Value> {
  const agent = openAgent(start, path, ignore);
  try {
    return await work(agent);
  } finally {
    agent.transcript.close();
    await agent.processes.close();
    tidyScratch(agent.policy.scratchDir as string);
  }
}

/**
 * Gives an agent that has not begun the turns of an earlier one, if it would be told all the same things, and if `claim`
 * then agrees. Its loop has only the report left to review. Otherwise this says why not, and leaves it just its opening.
 */
export async function takeOver(
  start: AgentStart,
  earlier: Earlier,
  origin: Pick<AgentRecordOf<"reused">, "run" | "agent">,
  claim: () => boolean,
): Promise<string | undefined> {
  const path = runPaths.transcript(start.setup.runDir, start.assignment.name);
  const change = await withAgent(start, path, async (agent) => {
    await writeOpening(agent, ignore);
    return changeOfPrompt(agent, earlier, promptIn(readAgentRecords(path, ignore)) as AgentRecordOf<"user">);
  });
  if (change) return change;

  // The turns appear whole or not at all.
  const draft = `${path}.partial`;
  try {
    copyFileSync(path, draft);
    const difference = await withAgent(start, draft, async (agent) => {
      const found = await replayCalls(agent, earlier);
      if (!found) agent.transcript.append({ type: "reused", ...origin });
      return found;
    });
    if (difference) return difference;
    if (!claim()) return "another child has taken its report";
    renameSync(draft, path);
    return undefined;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Whether each call of the agent with that name in this run is known to give the same result if `caller` makes it now. */
export async function readsTheSame(caller: Agent, name: string): Promise<boolean> {
  const { setup, host, signal, policy, env } = caller;
  const earlier = readEarlier(setup.runDir, name);
  if (!earlier || obstacleTo(earlier)) return false;
  const assignment = { ...caller.assignment, name: `${name}-again`, environment: { policy, env }, isolated: false };
  const draft = `${runPaths.transcript(setup.runDir, assignment.name)}.partial`;
  rmSync(draft, { force: true });
  return withAgent({ setup, assignment, host, signal }, draft, async (agent) => {
    for (const record of earlier.records.slice(0, 2))
      agent.transcript.copy(record.type === "user" ? { ...record, folder: policy.cwd } : record);
    return (await replayCalls(agent, earlier, false)) === undefined;
  }).finally(() => rmSync(draft, { force: true }));
}
