import type { CommonOptions } from "../orchestrator/setup/run-options.js";
import type { RunState } from "../transcript/run-state.js";
import type { Case, Suite } from "./suite.js";

/** The options that speak of tools, rights, agents or depth. None is a limit that can be changed while a run is live. */
const OF_AGENTS: readonly (keyof CommonOptions)[] = [
  "tools",
  "builtinTools",
  "mcpServers",
  "hooks",
  "permissionMode",
  "onAsk",
  "canUseTool",
  "sandbox",
  "agent",
  "agents",
  "childModel",
  "maxDepth",
  "maxTurns",
  "setup",
];
/** These say nothing while they are empty. */
const LISTS = ["allow", "ask", "deny", "addDir"] as const;

export function speaksOfAgents(options: CommonOptions): boolean {
  return OF_AGENTS.some((name) => options[name] !== undefined) || LISTS.some((name) => options[name]?.length);
}

export function hasFiles({ workspace: { folder, git, setup, files }, hidden, checks }: Case): boolean {
  const isFilled = (folder ?? git ?? setup) !== undefined || Object.keys({ ...files, ...hidden }).length > 0;
  return isFilled || checks.some(({ kind }) => kind === "file");
}

/** Whether each prompt is sent alone. A stored run whose attempts were agents goes on so, unless it is told otherwise. */
export function isPlain(suite: Suite, given: CommonOptions, chosen: boolean | undefined, stored?: RunState): boolean {
  const hadAgents = stored?.suite.record !== undefined && !stored.suite.record.plain;
  return chosen ?? suite.plain ?? !(hadAgents || suite.isForAgents || speaksOfAgents(given));
}
