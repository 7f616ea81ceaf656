import { namesItem } from "../base/fill-item.js";
import type { Written } from "../transcript/outcome.js";
import type { MergeQueue } from "./merge-queue.js";
import type { LandResult } from "./options.js";
import { mergeBaseOf } from "./replacing.js";
import { conflictResult, mergedResult } from "./round.js";
import { Submission } from "./submission.js";
import { basedOnIgnored, type LandOptions, readCopy, Work } from "./work.js";
import type { Workspace } from "./workspace.js";

export interface LeftWork extends LandOptions {
  agent: string;
  work: Work;
}

export interface AgentsWork {
  /** Undefined for an agent that has left with nothing on a branch. */
  work: Work | undefined;
  /** Ignored files that it wrote, and that are no part of its work. */
  leftOut: string[];
}

export async function workOf(workspace: Workspace, agent: string, written: Written): Promise<AgentsWork> {
  const stay = workspace.state.stays.get(agent);
  if (!stay) throw new Error(`${agent} holds no copy.`);
  const kept = stay.kept?.onBranch;
  if (!stay.active && !kept) return { work: undefined, leftOut: [] };
  const { work, leftOut } = kept
    ? { work: await Work.between(workspace.store, kept.base, kept.work.tree), leftOut: [] }
    : await workspace.lock.run(() => readCopy(workspace, agent, stay, written));
  return { work: await basedOnIgnored(workspace, agent, stay, work, written), leftOut };
}

/** What to queue, or the answer if there is nothing to merge. */
export async function submissionOf(
  workspace: Workspace,
  agent: string,
  work: Work | undefined,
  options: LandOptions,
  group?: symbol,
): Promise<Submission | LandResult> {
  const { store, state } = workspace;
  const stay = state.stays.get(agent);
  if (stay?.active && stay.conflict && stay.conflict.tree === work?.tree)
    return conflictResult(workspace, agent, stay.conflict.files);
  // A check of its own item says whether its task is done, and doing nothing is no way round that.
  if (work?.changes.length === 0 && options.item !== undefined && options.verify.some(namesItem))
    return new Submission(agent, work.base, work.base, options, group);
  if (!work || work.changes.length === 0) return mergedResult(workspace, agent, workspace.targetFor(stay?.parent));
  const marked = await store.filesWithMarkers(work.base.tree, work.tree);
  if (marked.length > 0) return conflictResult(workspace, agent, marked);
  const base = await mergeBaseOf(workspace, agent, work.base);
  return new Submission(agent, base, store.commit(work.tree, [base.commit], options.message), options, group);
}

/** For an agent whose work has all landed. A branch that somebody has moved or checked out stays. */
export async function dropKeptBranches({ state, store }: Workspace, agent: string): Promise<void> {
  for (const { name, tip } of state.keptBranches.get(agent) ?? []) {
    const found = await store.repository.branch(name);
    if (found?.tip === tip && !found.checkedOut)
      await store.repository.git(["update-ref", "-d", `refs/heads/${name}`, tip]);
  }
}

/** Gives the agents whose work landed. */
export async function landTogether(
  workspace: Workspace,
  queue: MergeQueue,
  entries: readonly LeftWork[],
  closing: AbortSignal,
): Promise<string[]> {
  const { state } = workspace;
  const group = Symbol();
  const submissions: Submission[] = [];
  for (const { agent, ...options } of entries) {
    const signal = AbortSignal.any([options.signal, closing]);
    const submission = await submissionOf(workspace, agent, options.work, { ...options, signal }, group);
    if (submission instanceof Submission) submissions.push(submission);
  }
  queue.add(submissions);
  const results = await Promise.allSettled(submissions.map(({ result }) => result));
  const landed = submissions.filter(({ agent }) => !state.stays.get(agent)?.kept?.onBranch).map(({ agent }) => agent);
  for (const agent of landed) await dropKeptBranches(workspace, agent);
  const fault = results.find(
    (result, index) => result.status === "rejected" && !submissions[index]?.options.signal.aborted,
  );
  if (fault) throw (fault as PromiseRejectedResult).reason;
  return landed;
}
