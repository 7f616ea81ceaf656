import { join } from "node:path";

/** Where a run keeps its files. */
export const runPaths = {
  runs: (home: string): string => join(home, "runs"),
  run: (home: string, runId: string): string => join(home, "runs", runId),
  /** Holds only the lock of a name. */
  name: (home: string, digest: string): string => join(home, "names", digest),
  journal: (dir: string): string => join(dir, "run.jsonl"),
  log: (dir: string): string => join(dir, "brood.log"),
  /** The name marks it as a place of secrets, since it may hold any file of the user's. */
  history: (dir: string): string => join(dir, "brood-history"),
  /** Requests that wait for a batch, and replies that wait for their agents. */
  batches: (dir: string): string => join(dir, "batches"),
  agents: (dir: string): string => join(dir, "agents"),
  transcript: (dir: string, agentName: string): string => join(dir, "agents", `${agentName}.jsonl`),
  transcriptForHooks: (dir: string, agentName: string): string => join(dir, "for-hooks", `${agentName}.jsonl`),
  /** In a suite, each attempt and its children have a folder of their own, named after the agent that heads it. */
  outputs: (dir: string, headId = ""): string => join(dir, "outputs", headId),
  output: (dir: string, name: string, headId?: string): string => join(runPaths.outputs(dir, headId), name),
  scratchName: (agentName: string): string => `${agentName}-scratch`,
  scratch: (dir: string, agentName: string, headId?: string): string =>
    runPaths.output(dir, runPaths.scratchName(agentName), headId),
  /** Ignored files that an agent wrote in its copy, and that are not merged. */
  leftOut: (dir: string, agentName: string): string => join(dir, "left-out", agentName),
  report: (dir: string, agentName: string, turns: number, headId?: string): string =>
    runPaths.output(dir, `${agentName}-report-${turns}.md`, headId),
};
