import { readdirSync } from "node:fs";
import { join } from "node:path";
import { resumeSuite, runSuite, type SuiteDefinition, type SuiteOptions, type SuiteResult } from "brood";
import { recordsOf, scene } from "../support/scene.js";

/** A scene that runs and resumes suites. A string names a file in its working folder. */
export async function suiteScene(...args: Parameters<typeof scene>) {
  const base = await scene(...args);
  const { cwd, home, options } = base;
  const located = (suite: string | SuiteDefinition) => (typeof suite === "string" ? join(cwd, suite) : suite);
  return {
    ...base,
    suite: (suite: string | SuiteDefinition, more: Partial<SuiteOptions> = {}) =>
      runSuite({ suite: located(suite), ...options, ...more }),
    again: (more: Partial<SuiteOptions> = {}) => resumeSuite("last", { ...options, ...more }).result,
    prompts: () => base.server.requests.map(({ prompt }) => prompt),
    journal: () => recordsOf(join(home, "runs", readdirSync(join(home, "runs"))[0] as string, "run.jsonl")),
    workspaceOf: ({ session_id, cases }: SuiteResult, index: number) =>
      join(home, "workspaces", session_id, cases[index]?.agent_id as string),
  };
}

export const asking = (id: string, more: Record<string, unknown> = {}) => ({
  id,
  prompt: id,
  target: "right",
  ...more,
});
export const outcomes = ({ cases }: SuiteResult) => cases.map(({ outcome }) => outcome);
export const bash = (command: string) => ({ name: "Bash", input: { command } });
export const read = (file_path: string) => ({ name: "Read", input: { file_path } });
