import { existsSync } from "node:fs";
import { messageOf } from "../base/errors.js";
import type { Kept, Snapshot, Stay } from "../transcript/workspace-records.js";
import { BranchDraft } from "./branch.js";
import { toText } from "./byte-paths.js";
import type { Workspace } from "./workspace.js";

/** Saves what the agent's copy holds that has not landed. Undefined is proof that the copy can be reset. */
export async function saveUnmerged(workspace: Workspace, agent: string, stay: Stay): Promise<Kept | undefined> {
  const { store, pool, options } = workspace;
  const copy = pool.of(stay);
  if (!existsSync(copy.root)) return undefined;
  const kept: Kept = { inCopy: false, files: [] };
  try {
    const { tree, nestedRepositories } = await copy.folder.read();
    if (tree !== stay.base.tree) {
      // The work as it was handed in is of more use than conflict markers that the agent never touched.
      const { base, work } =
        stay.conflict?.tree === tree
          ? stay.conflict
          : { base: stay.base, work: store.commit(tree, [stay.base.commit], `Unmerged work of ${agent}`) };
      kept.files = (await store.changes(base.tree, work.tree)).map(({ path }) => toText(path));
      await workspace.keep(work);
      kept.onBranch = { ...(await putOnBranch(workspace, agent, stay.head, base, work)), base, work };
    }
    const beyondTree = [...nestedRepositories, ...(await copy.editsIn(workspace.nestedRepositories))];
    kept.files = kept.files.concat(beyondTree.map(toText));
    const usersOwn = (await workspace.historyOf(agent))?.refs.map(({ id }) => id) ?? [];
    kept.inCopy = beyondTree.length > 0 || (await copy.hasSideCommits([...stay.knownCommits, ...usersOwn]));
  } catch (error) {
    options.warn(`The copy of ${agent} stays in ${copy.root}, since git cannot save it. ${messageOf(error)}`);
    kept.inCopy = true;
  }
  return kept.onBranch || kept.inCopy ? kept : undefined;
}

/**
 * Makes a branch of the commit `head`, or of the run's branch, and what changed from `base` to `work`. It never moves
 * one, as the user may have built on it. One that holds this work already is from before a kill.
 */
async function putOnBranch(
  { store, options, state }: Workspace,
  agent: string,
  head: string,
  base: Snapshot,
  work: Snapshot,
): Promise<{ name: string; tip: string }> {
  const { repository } = store;
  const start = state.branch && (await repository.branch(state.branch.name));
  const draft = await BranchDraft.on(store, start?.tip ?? (head || undefined));
  const { commit } = await draft.add(base.tree, await store.changes(base.tree, work.tree), `Unmerged work of ${agent}`);
  const stem = `brood-${options.runId}/${agent.replace(/[^\w.-]|\.(?![\w-])|^\.|\.(?=lock$)/g, "_")}`;
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-again-${number}`;
    const found = await repository.branch(name);
    if (!found) {
      await repository.unlock(`refs/heads/${name}`);
      await repository.moveBranch(name, undefined, commit);
    }
    if (!found || (await store.changes(found.tip, commit)).length === 0) return { name, tip: found?.tip ?? commit };
  }
}
