import { existsSync } from "node:fs";
import type { Snapshot, Stay } from "../transcript/workspace-records.js";
import { takeInstalled } from "./checking.js";
import type { Copy } from "./copy.js";
import { SetupFailed } from "./installed.js";
import { withoutEarlierWork } from "./replacing.js";
import { NO_SOURCE, type SourceFolder } from "./source.js";
import type { Workspace } from "./workspace.js";

/** Sees to it that the agent holds a copy, with any work of its own that has not landed. */
export async function provideCopy(
  workspace: Workspace,
  agent: string,
  parent: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { state, pool, options } = workspace;
  const last = state.stays.get(agent);
  if (last && (last.active || last.kept?.inCopy)) {
    const { root } = pool.of(last);
    if (existsSync(root)) return last.active ? undefined : workspace.record({ kind: "returned", agent });
    options.warn(`The copy of ${agent} is gone from ${root}, so it gets a new one.`);
  }

  const since = Date.now();
  const { snapshot, head, source } = await workspace.view(workspace.targetFor(parent));
  if (options.branch !== undefined && !state.branch) {
    await workspace.lock.run(() => workspace.keep(snapshot));
    if (!state.branch) workspace.record({ kind: "branched", name: options.branch, head, view: snapshot });
  }
  const fresh = await withoutEarlierWork(workspace, agent, snapshot);
  const { base, tree } = await startingPoint(workspace, fresh ?? snapshot, last);
  const replaces = base === fresh ? snapshot : base === snapshot ? undefined : last?.replaces;
  await workspace.lock.run(() => workspace.keep(base));
  const copy = await (workspace.isBare(agent)
    ? pool.take(NO_SOURCE, base, tree)
    : takeFor(workspace, source, base, tree, signal));
  workspace.record({
    kind: "entered",
    mainRoot: workspace.store.repository.root,
    agent,
    parent,
    copy: copy.name,
    base,
    head: head ?? "",
    since,
    replaces,
  });
}

/** An agent's own children get what it has installed. One that has to mend the set-up needs a copy all the same. */
async function takeFor(
  workspace: Workspace,
  source: SourceFolder,
  base: Snapshot,
  tree: string,
  signal: AbortSignal,
): Promise<Copy> {
  const { pool, options, userFolder } = workspace;
  if (source.root !== userFolder.root) return pool.take(source, base, tree);
  return takeInstalled(workspace, source, base, signal, tree).catch((error: unknown) => {
    if (!(error instanceof SetupFailed)) throw error;
    options.warn(`${error.message} Agents get the dependencies that you have installed.`);
    return pool.take(source, base, tree);
  });
}

/** Kept work that no longer fits the target stays on its old base, and the conflict shows when it is handed in. */
async function startingPoint(
  { store }: Workspace,
  current: Snapshot,
  last: Stay | undefined,
): Promise<{ base: Snapshot; tree: string }> {
  const kept = last?.kept?.onBranch;
  if (!kept) return { base: current, tree: current.tree };
  const { tree, conflicts } = await store.merge(kept.base, current.tree, kept.work);
  return conflicts.length === 0 ? { base: current, tree } : { base: kept.base, tree: kept.work.tree };
}
