import { ProcessScope } from "../process/scope.js";
import type { Agent } from "./agent.js";
import type { HandIn, MergeFailure } from "./host.js";

/** Has the work in the agent's copy merged, if it has a copy. Before its end, only the parent of all does that. */
export async function handIn(agent: Agent, moment: HandIn["moment"]): Promise<MergeFailure | undefined> {
  const { isolated, parentId } = agent.assignment;
  if (!isolated || (moment !== "end" && parentId !== null)) return undefined;
  if (moment === "end") {
    // Nothing that it left running may change the files while they are read.
    await agent.processes.close();
    agent.processes = new ProcessScope();
  }
  return agent.host.land({ moment, written: agent.transcript.state.written });
}
