import { UsageError } from "../base/errors.js";
import { shellEnvironment } from "../process/environment.js";
import type { AgentNode } from "../transcript/agent-node.js";
import { ignore, type Warn } from "../transcript/jsonl.js";
import { type RunJournal, replayRun } from "../transcript/run-journal.js";
import type { RunState } from "../transcript/run-state.js";
import { agentIdOf, authorsOf } from "../transcript/workspace-records.js";
import type { ReadingOptions } from "../workspace/history.js";
import type { IsolationOptions } from "../workspace/options.js";
import type { FileStat } from "../workspace/patch.js";
import type { Undone } from "../workspace/undo.js";
import { attemptsOf, namesUnder } from "./attempts.js";
import { isRunLive, withRun } from "./run-lock.js";
import { findAgent, findRun, type StoreOptions } from "./stored-runs.js";

export type { FileStat };

/** One agent or several, each by its id, number or item. None stands for the whole run. */
export type Agents = string | readonly string[] | undefined;

export interface HistoryOptions extends StoreOptions {
  onWarning?: Warn;
}

export interface DiffOptions extends HistoryOptions {
  /** Gives each file's count of changed lines in place of the patch. */
  stat?: boolean;
  /** Gives only the files' names. */
  nameOnly?: boolean;
}

/** The names under which the work of these agents, and of those below them, landed. Nothing for the whole run. */
function chosen(state: RunState, agents: Agents): string[] | undefined {
  if (state.kind.hasAttempts)
    throw new UsageError(`Run ${state.header.id} is a suite, whose attempts work in folders of their own.`);
  const nodes = [agents ?? []].flat().map((agent) => findAgent(state, agent));
  if (nodes.length === 0 || nodes.includes(state.root)) return undefined;
  const landed = new Set(state.workspace.landings.flatMap(authorsOf));
  for (const node of nodes) {
    const holder = node.lineage().find(({ spawn }) => spawn?.isolated);
    if (holder && holder !== node && !nodes.includes(holder) && !namesUnder([node]).some((name) => landed.has(name))) {
      throw new UsageError(
        `Child ${node.number} (${node.id}) worked in the copy of child ${holder.number}, and its work is a part of that one's. Name that one.`,
      );
    }
  }
  return namesUnder(nodes);
}

/** An earlier release kept no record of what agents changed outside a copy. */
function warnOfUnrecorded(state: RunState, names: readonly string[] | undefined, warn: Warn): void {
  if ((state.header.format ?? 1) > 1) return;
  const landed = new Set(state.workspace.landings.flatMap(authorsOf));
  const isUnrecorded = (node: AgentNode): boolean =>
    Boolean(node.outcome?.filesChanged.length) &&
    (names?.includes(node.name) ?? true) &&
    !node.lineage().some(({ name }) => name !== state.root.name && landed.has(name)) &&
    !landed.has(node.name);
  if ([...state.agents.values()].some(isUnrecorded))
    warn(
      "This run is from an earlier release, which saved nothing of what agents changed outside a copy. `brood show` lists those files.",
    );
}

function readingOptions(dir: string, { header, workspace }: RunState): ReadingOptions {
  return { cwd: header.cwd, runDir: dir, env: shellEnvironment(process.env), state: workspace };
}

/** For a run that this process holds. */
function writingOptions(journal: RunJournal, warn: Warn): IsolationOptions {
  const { dir, state } = journal;
  const record: IsolationOptions["record"] = (step) => {
    journal.append({ type: "workspace", step });
    return true;
  };
  const { id: runId } = state.header;
  return {
    ...readingOptions(dir, state),
    runId,
    branch: state.workspace.branch?.name,
    verifyTimeoutMs: 0,
    record,
    warn,
  };
}

function wasCutShort({ workspace }: RunState): boolean {
  return workspace.watches.size > 0 || workspace.unfinishedUndo !== undefined;
}

/** Finishes an undo that a kill cut short, and records what the calls that it cut off had changed. */
export async function recoverHistory(journal: RunJournal, warn: Warn): Promise<void> {
  if (wasCutShort(journal.state)) await (await import("../workspace/undo.js")).recover(writingOptions(journal, warn));
}

/** Throws unless the work of `nodes` could be taken back. */
export async function checkTakeBack(journal: RunJournal, nodes: readonly AgentNode[]): Promise<void> {
  const { workspace } = journal.state;
  const theirs = nodes.flatMap((node) => Object.values(attemptsOf(journal.state, node)).flat());
  // Work that went to a branch, or into the parent's copy, is replaced there.
  if (theirs.length === 0 || workspace.branch || theirs.some(({ into }) => into !== undefined)) return;
  const { checkSwap, workOf } = await import("../workspace/undo.js");
  await checkSwap(writingOptions(journal, ignore), { takeBack: workOf(workspace, namesUnder(nodes)) });
}

async function open(run: string, agents: Agents, options: HistoryOptions): Promise<[ReadingOptions, string[]?]> {
  const { onWarning: warn = ignore } = options;
  const dir = findRun(run, options);
  let state = replayRun(dir, warn);
  if (wasCutShort(state) && !(await isRunLive(dir)))
    state = await withRun(dir, ignore, (journal) => recoverHistory(journal, warn).then(() => journal.state));
  const names = chosen(state, agents);
  warnOfUnrecorded(state, names, warn);
  return [readingOptions(dir, state), names];
}

/** The files of `diff`, with the lines that each gains and loses. */
export async function diffStat(run: string, agents?: Agents, options: HistoryOptions = {}): Promise<FileStat[]> {
  return (await import("../workspace/patch.js")).statsOf(...(await open(run, agents, options)));
}

/** A unified diff of what a run changed, or of what some agents did, merged or not. It is bytes, as `git apply` needs them. */
export async function diff(run: string, agents?: Agents, options: DiffOptions = {}): Promise<Buffer> {
  if (options.stat && options.nameOnly) throw new UsageError("Give --stat or --name-only, not both.");
  if (!options.stat && !options.nameOnly)
    return (await import("../workspace/patch.js")).diffOf(...(await open(run, agents, options)));
  const files = await diffStat(run, agents, options);
  const { statLines } = await import("../workspace/stat-lines.js");
  const lines = options.stat ? statLines(files) : files.map(({ path }) => path);
  return Buffer.from(lines.map((line) => `${line}\n`).join(""));
}

/** Takes a run's work back, or that of some agents, keeping whatever has changed since. It does all of that or nothing. */
export async function undo(run: string, agents?: Agents, options: HistoryOptions = {}): Promise<Undone> {
  const { onWarning: warn = ignore } = options;
  return withRun(findRun(run, options), warn, async (journal) => {
    const names = chosen(journal.state, agents);
    warnOfUnrecorded(journal.state, names, warn);
    const undone = await (await import("../workspace/undo.js")).undo(writingOptions(journal, warn), names);
    // A map's root only lands its children's work.
    const isAgent = (id: string): boolean => journal.state.hasModel(journal.state.agents.get(id));
    return { agents: [...new Set(undone.agents.map(agentIdOf))].filter(isAgent), files: undone.files };
  });
}
