import { agentIdOf, isMerged, type Snapshot } from "../transcript/workspace-records.js";
import { toText } from "./byte-paths.js";
import type { Workspace } from "./workspace.js";

/**
 * What an agent that is being redone starts from: `current` without the work of its earlier attempts. That work stays in
 * the target until the new work lands in its place. Undefined if there is none to replace.
 */
export async function withoutEarlierWork(
  { store, state, options }: Workspace,
  agent: string,
  current: Snapshot,
): Promise<Snapshot | undefined> {
  const own = state.landings.filter(isMerged).filter((landing) => agentIdOf(landing.agent) === agentIdOf(agent));
  if (own.some((landing) => landing.agent === agent)) return undefined;
  let { tree } = current;
  for (const { before, after } of own.filter(({ undone }) => !undone).reverse()) {
    const reverted = await store.revert(before, after, tree);
    if (reverted.conflicts.length > 0) {
      const files = reverted.conflicts.map(toText).join(", ");
      options.warn(`${agent} starts with its earlier work in place, which conflicts with later changes to ${files}.`);
      return undefined;
    }
    tree = reverted.tree;
  }
  return tree === current.tree ? undefined : store.commit(tree, [current.commit], "Files as brood found them");
}

/** What to merge an agent's work from, which it did on `base`. In a redo that has the earlier work, so the merge takes it out. */
export async function mergeBaseOf({ store, state }: Workspace, agent: string, base: Snapshot): Promise<Snapshot> {
  const stay = state.stays.get(agent);
  if (!stay?.replaces) return base;
  // Ignored files that the agent edited have joined `base` since.
  const added = (await store.changes(stay.base.tree, base.tree)).map(({ path, after }) => [path, after] as const);
  if (added.length === 0) return stay.replaces;
  return store.commit(await store.withEntries(stay.replaces.tree, added), [stay.replaces.commit], "With ignored files");
}
