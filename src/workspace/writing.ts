import type { Write } from "../transcript/workspace-records.js";
import { moveBranch } from "./branch.js";
import { absolute, type BytePath, toText } from "./byte-paths.js";
import { FileUpdate } from "./file-update.js";
import type { Folder } from "./folder.js";
import type { Change } from "./store.js";
import type { Workspace } from "./workspace.js";

/**
 * Changes a target, all or nothing: the intent is recorded first, and whoever finds it unfinished carries it out.
 * Returns the files that are not as `write.from` has them, in which case nothing was done. Hold the workspace's lock.
 */
export async function writeTarget(workspace: Workspace, write: Write): Promise<BytePath[]> {
  await finishWrite(workspace);
  const changes = await fileChanges(workspace, write);
  const obstacles = await new FileUpdate(workspace.store, workspace.folderOf(write.into).root, changes).obstacles();
  // An agent's own copy is not given up on: its work is safe in `from`, and what is in the way is merged or named.
  if (obstacles.length > 0 && write.purpose.kind !== "rebase") return obstacles;
  const job = (): Promise<void> => {
    workspace.record(write);
    return carryOut(workspace, write, changes);
  };
  const { unwatched } = workspace.options;
  const paths = changes.map(({ path }) => absolute(workspace.userFolder.root, path));
  await (unwatched && write.into === undefined ? unwatched(paths, job) : job());
  return [];
}

/** Completes the write that a kill or a fault interrupted, if there is one. Hold the workspace's lock. */
export async function finishWrite(workspace: Workspace): Promise<void> {
  workspace.checkJournal();
  const write = workspace.state.unfinishedWrite;
  if (write) await carryOut(workspace, write, await fileChanges(workspace, write));
}

async function fileChanges(workspace: Workspace, write: Write): Promise<Change[]> {
  return write.branchMove ? [] : workspace.store.changes(write.from.tree, write.to.tree);
}

async function carryOut(workspace: Workspace, write: Write, changes: readonly Change[]): Promise<void> {
  const { store, state } = workspace;
  if (write.branchMove && state.branch) await moveBranch(store, state.branch.name, write.branchMove);

  const folder = workspace.folderOf(write.into);
  const stay = state.activeStay(write.into);
  const added = changes.filter(({ before }) => !before).map(({ path }) => path);
  if (stay && write.purpose.kind === "rebase") await workspace.pool.of(stay).makeRoomFor(added);
  const update = new FileUpdate(store, folder.root, changes);
  await update.removeHalfWritten();
  const edited = await update.write(write.restoreModes);
  const unwritten = new Set(edited);
  folder.track(added.filter((path) => !unwritten.has(path)));
  if (edited.length > 0) await mergeWithEdits(workspace, folder, write, unwritten);

  if (stay && write.purpose.kind === "rebase")
    await workspace.pool.of(stay).moveHead(write.purpose.base, await workspace.historyOf(write.into));
  workspace.record({ kind: "written" });
}

/** For files that were edited after the write was recorded, most likely between a kill and the resume. */
async function mergeWithEdits(workspace: Workspace, folder: Folder, write: Write, paths: Set<BytePath>): Promise<void> {
  const { store } = workspace;
  // An agent gets markers. Its old file on the new base would pass for a wish to take the others' changes back.
  const withMarkers = write.purpose.kind === "rebase";
  if (withMarkers) folder.track([...paths]);
  const { tree } = await folder.read();
  const merged = await store.merge(write.from, tree, store.commit(write.to.tree, [write.from.commit], "Wanted"));
  const conflicts = withMarkers ? [] : merged.conflicts.filter((path) => paths.delete(path));
  const changes = (await store.changes(tree, merged.tree)).filter(({ path }) => paths.has(path));
  const left = [...conflicts, ...(await new FileUpdate(store, folder.root, changes).write())];
  if (left.length === 0) return;
  workspace.options.warn(
    `Left as they are in ${folder.root}, because they were edited while brood was changing them: ` +
      `${left.map(toText).join(", ")}. What brood meant to write is in commit ${write.to.commit}.`,
  );
}
