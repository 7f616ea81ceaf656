import { chmod, mkdir, rmdir } from "node:fs/promises";
import { messageOf, UsageError } from "../base/errors.js";
import { firstNames } from "../base/text.js";
import {
  agentIdOf,
  authorsOf,
  type Change,
  isMerged,
  type Landing,
  type MergedLanding,
  type Modes,
  type Undo,
  type WorkspaceState,
} from "../transcript/workspace-records.js";
import { BranchDraft } from "./branch.js";
import { absolute, type BytePath, foldersAbove, toText } from "./byte-paths.js";
import { bytesOf, isFolderPath, isSaved, permissionsOf, statter } from "./entries.js";
import { FileUpdate, succeeds } from "./file-update.js";
import { carriersOf, History, standing } from "./history.js";
import type { HistoryOptions, IsolationOptions } from "./options.js";
import { withPrograms } from "./programs.js";
import { Recorder } from "./recorder.js";
import { Repository } from "./repository.js";
import { SavedFiles } from "./saved-files.js";
import { restage, stillStaged } from "./staging.js";
import { UndoPlan } from "./undo-plan.js";
import { Workspace } from "./workspace.js";
import { finishWrite, writeTarget } from "./writing.js";

const NAMES_SHOWN = 20;

export interface Undone {
  /** The ids of the agents whose work was taken back. */
  agents: string[];
  /** Relative to the repository, or else to the working folder, when inside it. */
  files: string[];
}

/** Landings to take back, and landings to put back after that. Both are oldest first. */
export interface Swap {
  takeBack: readonly Landing[];
  putBack?: readonly Landing[];
  setAsideFor?: string;
}

/** The positions of `chosen`, and of the landings that they carried. */
function positionsOf(state: WorkspaceState, chosen: readonly Landing[]): number[] {
  const all = new Set(chosen);
  const isCarried = (landing: Landing): boolean =>
    !landing.undone && (carriersOf(state, landing)?.some((carrier) => all.has(carrier)) ?? false);
  return state.landings.flatMap((landing, position) => (all.has(landing) || isCarried(landing) ? position : []));
}

/** The work of `agents` that an undo takes back. Throws if it cannot be taken back by itself. */
export function workOf(state: WorkspaceState, agents: readonly string[] | undefined): Landing[] {
  const chosen = standing(state, agents);
  const stranded = chosen.find((landing) => !carriersOf(state, landing));
  if (stranded) {
    throw new UsageError(
      `The work of ${stranded.agent} went into that of ${stranded.into}, which has not been merged. Nothing was undone.`,
    );
  }
  const others = new Set(chosen.flatMap(authorsOf).filter((name) => agents && !agents.includes(name)));
  if (others.size > 0) {
    throw new UsageError(
      `Some files changed while commands of several agents ran, so whose work that is cannot be told. Nothing was undone. Name these too: ${[...others].map(agentIdOf).join(" ")}`,
    );
  }
  const all = new Set(chosen);
  return chosen.filter((landing) => !carriersOf(state, landing)?.some((carrier) => all.has(carrier)));
}

function refuseConflicts(whose: string, files: readonly string[]): void {
  if (files.length === 0) return;
  throw new UsageError(
    `The work of ${whose} conflicts with later changes to ${firstNames(files, NAMES_SHOWN)}. Nothing was undone.`,
  );
}

function updateOf({ runDir, cwd }: HistoryOptions, changes: readonly Change[]): FileUpdate {
  const contents = Object.assign(new SavedFiles(runDir), { repository: { prefix: cwd.slice(1) } });
  return new FileUpdate(
    contents,
    "",
    changes.map((change) => ({ ...change, path: change.path.slice(1) })),
  );
}

/** How folders are to be, and the permissions that merged work has on record. Folders that no landing names stay as they are. */
function modesFor(
  history: History,
  state: WorkspaceState,
  steps: readonly (readonly [Landing, Change[]])[],
  changes: readonly Change[],
): Pick<Undo, "modes" | "folders"> {
  const statOf = statter();
  const above = new Set(changes.flatMap(({ path }) => foldersAbove(path)).filter(Boolean));
  const modes = new Map<BytePath, number | null>();
  for (const folder of above) {
    const stats = statOf(folder);
    if (stats?.isDirectory()) modes.set(`${folder}/`, permissionsOf(stats) ?? null);
  }
  const folders = new Map<BytePath, number | null>();
  // An earlier undo had to leave a new folder that still held this work.
  for (const landing of state.landings) {
    for (const { path, before } of landing.undone && !isMerged(landing) ? landing.changes : [])
      if (!before && isFolderPath(path) && modes.has(path)) folders.set(path, null);
  }
  for (const [landing, own] of steps) {
    if (isMerged(landing))
      for (const [path, mode] of landing.modesBefore) modes.set(absolute(history.root, path), mode);
    for (const { path, after } of own) if (isFolderPath(path)) folders.set(path, after?.permissions ?? null);
  }
  return { modes: [...new Map([...modes, ...folders])], folders: [...folders] };
}

function reverse({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

function stagedBy(landing: Landing): Change[] {
  return isMerged(landing) ? [] : (landing.staged ?? []);
}

/** Works out the swap, and throws if anything stands in its way. */
async function plan(history: History, options: HistoryOptions, swap: Swap): Promise<Undo> {
  const { takeBack, putBack = [], setAsideFor } = swap;
  const landings = [...takeBack.toReversed(), ...putBack];
  const steps = (await history.changesOf(landings)).map((changes, at) => {
    return [landings[at] as Landing, at < takeBack.length ? changes.map(reverse) : changes] as const;
  });
  const isUnsaved = (change: Change): boolean => !isSaved(change) && !isFolderPath(change.path);
  const unsaved = new Set(steps.flatMap(([, changes]) => changes.filter(isUnsaved).map(({ path }) => path)));
  const planned = new UndoPlan(history);
  for (const [{ agent }, changes] of steps) {
    const conflicts = await planned.add(changes.filter((change) => isSaved(change) && !unsaved.has(change.path)));
    refuseConflicts(
      agent,
      conflicts.map((path) => history.display(path)),
    );
  }
  const { changes } = planned;
  await history.files.fetch(
    changes.flatMap(({ after }) => after?.id ?? []),
    history.store,
  );
  const obstacles = await updateOf(options, changes).obstacles();
  refuseConflicts(
    "the run",
    obstacles.map((path) => history.display(`/${path}`)),
  );
  if (unsaved.size > 0) {
    const names = firstNames(
      [...unsaved].map((path) => history.display(path)),
      NAMES_SHOWN,
    );
    options.warn(`Left as they are, because what they held could not be saved: ${names}.`);
  }
  const { state } = options;
  const restored = putBack.map((landing) => state.landings.indexOf(landing));
  return {
    kind: "undoing",
    changes,
    staged: [...takeBack.toReversed().flatMap(stagedBy).map(reverse), ...putBack.flatMap(stagedBy)],
    ...modesFor(history, state, steps, changes),
    landings: positionsOf(state, takeBack),
    restored,
    setAsideFor,
  };
}

function record(options: HistoryOptions, step: Parameters<HistoryOptions["record"]>[0]): void {
  if (!options.record(step)) throw new Error("The run's journal could not be written, so nothing more is undone.");
}

async function restoreFolders(folders: Modes): Promise<void> {
  const outermostFirst = folders.toSorted(([a], [b]) => (a < b ? -1 : 1));
  for (const [path, mode] of outermostFirst) if (mode !== null) await succeeds(mkdir(bytesOf(path)));
  const statOf = statter();
  for (const [path, mode] of outermostFirst.reverse()) {
    if (statOf(path)?.isDirectory()) await succeeds(mode === null ? rmdir(bytesOf(path)) : chmod(bytesOf(path), mode));
  }
}

/** The files are back whether or not this works, as when another git holds the index. */
async function restoreIndex({ env, cwd, warn }: HistoryOptions, staged: readonly Change[]): Promise<void> {
  await withPrograms(env, async (programs) => restage(await Repository.find(programs, cwd), staged)).catch(
    (error: unknown) => warn(`What the run staged could not be unstaged. ${messageOf(error)}`),
  );
}

/** Safe to repeat. */
async function carryOut(options: HistoryOptions, { changes, staged = [], modes, folders }: Undo): Promise<void> {
  const update = updateOf(options, changes);
  await update.removeHalfWritten();
  const edited = await update.write(modes.map(([path, mode]) => [path.slice(1), mode]));
  await restoreFolders(folders);
  if (staged.length > 0) await restoreIndex(options, staged);
  record(options, { kind: "undone" });
  if (edited.length === 0) return;
  const files = new SavedFiles(options.runDir);
  const meant = changes.filter(({ path }) => edited.includes(path.slice(1)));
  const names = meant.map(({ path, after }) => toText(path) + (after ? ` (see ${files.pathOf(after.id)})` : ""));
  options.warn(`Left as they are, because they were edited during an undo: ${names.join(", ")}.`);
}

async function write(options: HistoryOptions, step: Undo): Promise<void> {
  const job = (): Promise<void> => {
    record(options, step);
    return carryOut(options, step);
  };
  const paths = [...step.changes.map(({ path }) => path), ...step.folders.map(([path]) => path)];
  await (options.unwatched?.(paths, job) ?? job());
}

/** Throws what `swap` would throw, and changes nothing. */
export async function checkSwap(options: HistoryOptions, wanted: Swap): Promise<void> {
  await History.with(options, (history) => plan(history, { ...options, warn: () => undefined }, wanted));
}

/** Changes the user's files, all or nothing. Later edits stay. */
export function swap(options: HistoryOptions, wanted: Swap): Promise<void> {
  return History.with(options, async (history) => write(options, await plan(history, options, wanted)));
}

/** Finishes what a kill cut short: an undo, and the record of calls that were changing files. Not while the run is live. */
export async function recover(options: HistoryOptions): Promise<void> {
  const { state } = options;
  if (state.unfinishedUndo) await carryOut(options, state.unfinishedUndo);
  if (state.watches.size === 0) return;
  const recorder = new Recorder(options);
  await recorder.recover().finally(() => recorder.close());
}

function withWorkspace<Result>(
  options: IsolationOptions,
  job: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  return withPrograms(options.env, async (programs) => job(await Workspace.open(options, programs)));
}

/** Adds reverts to the run's branch, and gives the files that they change. */
async function revertOnBranch(workspace: Workspace, landings: readonly MergedLanding[]): Promise<string[]> {
  const { state, store } = workspace;
  if (!state.branch) return [];
  const from = state.branch.view;
  const draft = await BranchDraft.open(store, state.branch);
  let { tree } = from;
  for (const { agent, before, after, message, branchCommit } of landings.toReversed()) {
    const reverted = await store.revert(before, after, tree);
    refuseConflicts(agent, reverted.conflicts.map(toText));
    const subject = `Revert "${message.split("\n", 1)[0]}"`;
    if (branchCommit) refuseConflicts(agent, (await draft.revert(branchCommit, subject)).map(toText));
    else if (reverted.tree !== tree) await draft.add(tree, await store.changes(tree, reverted.tree), subject);
    tree = reverted.tree;
  }
  const to = store.commit(tree, [from.commit], "Undo");
  await workspace.keep(to);
  const purpose = { kind: "undo" as const, landings: positionsOf(state, landings) };
  await writeTarget(workspace, { kind: "writing", from, to, branchMove: draft.move, purpose });
  return (await store.changes(from.tree, tree)).map(({ path }) => toText(path));
}

/** What the user or another program has staged stays so, and their next commit would bring the work back. */
async function warnOfStaged(history: History, options: HistoryOptions, changes: readonly Change[]): Promise<void> {
  const inTree = changes.map((change) => ({ ...change, path: history.pathInTree(change.path) ?? "" }));
  const left = history.repository ? await stillStaged(history.repository, inTree) : [];
  if (left.length === 0) return;
  options.warn(
    `Git still has other changes staged for ${firstNames(left.map(toText), NAMES_SHOWN)}. See them with \`git diff --cached\` before you commit.`,
  );
}

/** Takes work back, newest first, all or nothing. Later edits stay. Not while the run is live. */
export async function undo(options: IsolationOptions, agents?: readonly string[]): Promise<Undone> {
  const { state } = options;
  await recover(options);
  if (state.unfinishedWrite) await withWorkspace(options, finishWrite);
  const chosen = workOf(state, agents);
  if (chosen.length === 0) return { agents: [], files: [] };
  const authors = positionsOf(state, chosen).flatMap((position) => authorsOf(state.landings[position] as Landing));
  const onBranch = state.branch ? chosen.filter(isMerged) : [];
  const inFiles = state.branch ? chosen.filter((landing) => !isMerged(landing)) : chosen;
  return History.with(options, async (history) => {
    const step = await plan(history, options, { takeBack: inFiles });
    const reverted =
      onBranch.length > 0 ? await withWorkspace(options, (opened) => revertOnBranch(opened, onBranch)) : [];
    if (inFiles.length > 0) await write(options, step);
    await warnOfStaged(history, options, step.changes);
    const files = [...reverted, ...step.changes.map(({ path }) => history.display(path))];
    return { agents: [...new Set(authors)].reverse(), files: [...new Set(files)].sort() };
  });
}
