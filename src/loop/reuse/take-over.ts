import { copyFileSync, renameSync, rmSync } from "node:fs";
import { readAgentRecords } from "../../transcript/agent-transcript.js";
import type { AgentRecordOf } from "../../transcript/agent-records.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { Agent } from "../agent.js";
import { writeOpening } from "../opening.js";
import { type AgentStart, openAgent } from "../run-agent.js";
import { changeOfPrompt, type Earlier, promptIn } from "./earlier.js";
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
