import { join } from "node:path";

/** Where a run keeps its files. */
export const runPaths = {
  runs: (home: string): string => join(home, "runs"),
  run: (home: string, runId: string): string => join(home, "runs", runId),
  journal: (dir: string): string => join(dir, "run.jsonl"),
  log: (dir: string): string => join(dir, "brood.log"),
  agents: (dir: string): string => join(dir, "agents"),
  transcript: (dir: string, agentName: string): string => join(dir, "agents", `${agentName}.jsonl`),
  outputs: (dir: string): string => join(dir, "outputs"),
  output: (dir: string, name: string): string => join(dir, "outputs", name),
  report: (dir: string, agentName: string, turns: number): string =>
    join(dir, "outputs", `${agentName}-report-${turns}.md`),
};
