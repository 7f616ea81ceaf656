import { firstNames } from "../../base/text.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal } from "../../transcript/outcome.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Tree } from "../tree.js";

const FILES_SHOWN = 100;

/** The repair children of the root's present turn at landing. A resume after a failure starts a new count. */
export function repairsOf(root: AgentNode): AgentNode[] {
  return root.children.filter(({ spawn }) => spawn?.repair && spawn.at >= root.continuedAt);
}

export async function awaitRepairs(tree: Tree, agent: LiveAgent): Promise<void> {
  for (const child of repairsOf(agent.node)) {
    if (!isFinal(child.status)) await agent.withoutSlot<void>((resolve) => tree.onEnd(child, resolve));
  }
}

/** `failure` says what is wrong with the whole, and `files` are those that the job has changed. */
export function startRepair({ state }: RunContext, tree: Tree, failure: string, files: readonly string[]): void {
  const round = repairsOf(state.root).length + 1;
  const prompt = [
    "Other agents have done the job below, each a part of it. Your copy holds all their work, and it cannot be merged yet.",
    `<job>\n${state.header.prompt}\n</job>`,
    `Changed so far: ${firstNames(files, FILES_SHOWN)}`,
    failure,
    "Find the cause and mend it, finishing what the job left half done. Do not take the job's changes back, weaken or remove tests, or change the check.",
  ].join("\n\n");
  tree.spawn({
    type: "spawn",
    key: `repair-${state.lastRecord}`,
    parentId: state.root.id,
    description: `Repair, round ${round}`,
    prompt,
    agentType: DEFAULT_TYPE,
    background: false,
    isolated: true,
    repair: true,
  });
}
