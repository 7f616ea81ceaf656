import { UsageError } from "../base/errors.js";
import { shellEnvironment } from "../process/environment.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { Warn } from "../transcript/jsonl.js";
import { type RunJournal, replayRun } from "../transcript/run-journal.js";
import type { RunState } from "../transcript/run-state.js";
import { withRun } from "./run-lock.js";
import { findAgent, findRun, type StoreOptions } from "./stored-runs.js";

export interface HistoryOptions extends StoreOptions {
  onWarning?: Warn;
}

export interface Undone {
  /** The ids of the agents whose work was taken back. */
  agents: string[];
  /** Relative to the repository. */
  files: string[];
}

/** The names under which the work of `node` was merged: its own, or those of the isolated agents nearest below it. */
function mergersOf(node: AgentNode): string[] {
  return node.spawn?.isolated ? [node.name] : node.children.flatMap(mergersOf);
}

/** Nothing for the whole run. */
function chosen(state: RunState, agent: string | undefined): string[] | undefined {
  const node = findAgent(state, agent ?? state.root.id);
  const names = mergersOf(node);
  if (names.length > 0) return node === state.root ? undefined : names;
  const who =
    node === state.root
      ? `No child of run ${state.header.id}`
      : `Neither child ${node.number} (${node.id}) nor any child of it`;
  throw new UsageError(
    `${who} worked on a copy, and only such work is tracked. \`brood show\` lists the files that its tools changed; next time use --isolation worktree.`,
  );
}

/** A unified diff of what a run merged, or of what one child did, merged or not. It is bytes, as `git apply` needs them. */
export async function diff(run: string, agent?: string, options: HistoryOptions = {}): Promise<Buffer> {
  const state = replayRun(findRun(run, options), options.onWarning ?? (() => undefined));
  const { diffOf } = await import("../workspace/history.js");
  return diffOf(
    { cwd: state.header.cwd, env: shellEnvironment(process.env), state: state.workspace },
    chosen(state, agent),
  );
}

/** Takes back the merged work of `nodes`, or else of the whole run, in a run that this process holds. */
export async function takeBack(
  journal: RunJournal,
  nodes: readonly AgentNode[] | undefined,
  warn: Warn,
): Promise<Undone> {
  const { dir, state } = journal;
  const { cwd, id: runId } = state.header;
  if (state.workspace.landings.length === 0 && !state.workspace.unfinishedWrite) return { agents: [], files: [] };
  const record = (step: Parameters<RunState["workspace"]["apply"]>[0]): boolean => {
    journal.append({ type: "workspace", step });
    return true;
  };
  const where = { cwd, runDir: dir, runId, env: shellEnvironment(process.env), branch: state.workspace.branch?.name };
  const { undo: undoWork } = await import("../workspace/history.js");
  const undone = await undoWork(
    { ...where, verifyTimeoutMs: 0, state: state.workspace, record, warn },
    nodes?.flatMap(mergersOf),
  );
  return {
    agents: undone.agents.map((name) => name.replace(/\.\d+$/, "")),
    files: undone.files,
  };
}

/** Takes a run's merged work back, or one child's, keeping whatever has changed since. It does all of that or nothing. */
export async function undo(run: string, agent?: string, options: HistoryOptions = {}): Promise<Undone> {
  const { onWarning: warn = (): void => undefined } = options;
  return withRun(findRun(run, options), warn, (journal) => {
    const { state } = journal;
    return takeBack(journal, chosen(state, agent) && [findAgent(state, agent ?? "")], warn);
  });
}
