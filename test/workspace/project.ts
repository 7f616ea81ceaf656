import { onTestFinished } from "vitest";
import { WorkspaceState, type WorkspaceStep, workspaceRecordSchema } from "../../src/transcript/workspace-records.js";
import { Isolation, type IsolationOptions, type LandOptions } from "../../src/workspace/isolation.js";
import { tempFolder } from "../support/folders.js";
import { commitAll, write } from "../support/repository.js";

type Files = Record<string, string | Uint8Array>;

const env = { PATH: process.env.PATH ?? "", HOME: process.env.HOME ?? "", GIT_CONFIG_NOSYSTEM: "1" };

export function repository(files: Files): string {
  return commitAll(tempFolder(files));
}

/** A run in `cwd`. `start` replays the steps so far into a new process's worth of state. */
export function runIn(cwd: string, settings: Partial<IsolationOptions> = {}) {
  const runDir = settings.runDir ?? tempFolder();
  const steps: WorkspaceStep[] = [];
  const warnings: string[] = [];

  /** `dies` stops the process at a step: before it is stored, or just after. */
  function options(dies?: (step: WorkspaceStep) => "before" | "after" | undefined): IsolationOptions {
    const state = new WorkspaceState();
    for (const step of steps) state.apply(step);
    const record = (step: WorkspaceStep) => {
      const death = dies?.(step);
      const line = JSON.stringify({ n: steps.length, at: 0, type: "workspace", step });
      if (death !== "before") steps.push(workspaceRecordSchema.parse(JSON.parse(line)).step);
      state.apply(step);
      return death === undefined;
    };
    const warn = (message: string) => void warnings.push(message);
    const fixed = { cwd, runDir, runId: "r1", verifyTimeoutMs: 30_000 };
    return { ...fixed, state, record, warn, ...settings, env: { ...env, ...settings.env } };
  }

  function start(dies?: Parameters<typeof options>[0]) {
    const isolation = new Isolation(options(dies));
    onTestFinished(() => isolation.close());
    const land = (agent: string, verify: string[] = [], more: Partial<LandOptions> = {}) =>
      isolation.land(agent, { verify, message: `Work of ${agent}`, signal: new AbortController().signal, ...more });
    /** Enters a copy and writes files in it. */
    const edit = async (agent: string, files: Files = {}, parent?: string) => {
      const { root } = await isolation.enter(agent, parent);
      write(root, files);
      return root;
    };
    const finish = async (agent: string, files: Files, verify: string[] = []) => {
      await edit(agent, files);
      const result = await land(agent, verify);
      await isolation.leave(agent);
      return result;
    };
    return { isolation, land, edit, finish };
  }

  return { runDir, steps, warnings, options, start };
}
