import type { Snapshot, Stay } from "../transcript/workspace-records.js";
import { toText } from "./byte-paths.js";
import type { Merge } from "./store.js";
import type { Workspace } from "./workspace.js";
import { writeTarget } from "./writing.js";

/** Leaves the agent's copy, which holds `work`, holding `merged` on top of `base`. Hold the workspace's lock. */
export async function rebaseCopy(
  workspace: Workspace,
  agent: string,
  work: Snapshot,
  base: Snapshot,
  merged: Merge,
): Promise<void> {
  const stay = workspace.state.activeStay(agent);
  const ownHead = stay && (await workspace.pool.of(stay).ownHead());
  const to = workspace.store.commit(merged.tree, [base.commit, work.commit], `Work of ${agent}, rebased`);
  await workspace.keep(to);
  const purpose = { kind: "rebase", base, conflicts: merged.conflicts, work, ownHead } as const;
  await writeTarget(workspace, { kind: "writing", into: agent, from: work, to, purpose });
}

/** Brings a copy up to date with its target, keeping the agent's work. Gives the files that conflict. */
export function updateCopy(workspace: Workspace, agent: string, stay: Stay): Promise<string[]> {
  const { store } = workspace;
  return workspace.lock.run(async () => {
    const { snapshot } = await workspace.viewWhileLocked(workspace.targetFor(stay.parent));
    const base = stay.replaces ?? stay.base;
    if (snapshot.tree === base.tree) return [];
    const { tree } = await workspace.pool.of(stay).folder.read();
    // A conflict that the agent has yet to look at would pass for settled.
    if (tree === stay.conflict?.tree) return [];
    const work = store.commit(tree, [base.commit], `Work of ${agent}`);
    const merged = await store.merge(base, snapshot.tree, work);
    await rebaseCopy(workspace, agent, work, snapshot, merged);
    return merged.conflicts.map(toText);
  });
}
