import { join } from "node:path";
import { fillItem, namesItem } from "../base/fill-item.js";
import type { NewLanding, Snapshot, Write } from "../transcript/workspace-records.js";
import { BranchDraft } from "./branch.js";
import { type BytePath, toText } from "./byte-paths.js";
import { checkSnapshot } from "./checking.js";
import { modesOf } from "./file-update.js";
import type { LandResult } from "./options.js";
import { rebaseCopy } from "./rebase.js";
import { removedTests } from "./removed-tests.js";
import { setsToTry } from "./sets-to-try.js";
import type { Change, Merge } from "./store.js";
import type { Submission } from "./submission.js";
import type { Target, View, Workspace } from "./workspace.js";
import { writeTarget } from "./writing.js";

/** A file that is edited without pause, or an ignored one in the way, would otherwise be tried for ever. */
const MAX_TIMES_OVERTAKEN = 3;

type Failure = Extract<LandResult, { kind: "failed" }>;

/** One submission, merged on top of the target and of the links before it. */
interface Link {
  submission: Submission;
  before: Snapshot;
  after: Snapshot;
  changes: Change[];
}

export function mergedResult(workspace: Workspace, agent: string, target: Target): LandResult {
  const { root } = workspace.folderOf(target);
  return { kind: "merged", files: workspace.state.mergedFiles(agent).map((file) => join(root, file)) };
}

export function conflictResult(workspace: Workspace, agent: string, paths: readonly BytePath[]): LandResult {
  const { root } = workspace.folderOf(agent);
  return { kind: "conflict", files: paths.map((path) => join(root, toText(path))) };
}

/** One attempt to land a batch that shares a target and its checks. Those that it leaves waiting go into the next. */
export class Round {
  constructor(
    private readonly workspace: Workspace,
    private readonly target: Target,
    private readonly view: View,
    private readonly signal: AbortSignal,
  ) {}

  async run(batch: readonly Submission[]): Promise<void> {
    const chain = await this.#mergeInTurn(batch);
    const { passing, failure } = await this.#bisect(chain);
    if (passing > 0 && !(await this.#land(chain.slice(0, passing)))) return;
    const culprit = chain[passing];
    if (!culprit || !failure) return;
    await this.#sendBack(culprit.submission, culprit.before, { tree: culprit.after.tree, conflicts: [] }, failure);
  }

  /** Lands the largest set of these changes that passes, and so on with the rest. What is left is refused for good. */
  async runTogether(batch: readonly Submission[]): Promise<void> {
    const fitting = (await this.#chainOf(batch)).map(({ submission }) => submission);
    let failure: Failure = { kind: "failed", command: "", output: "", timedOut: false };
    for (const set of setsToTry(fitting)) {
      const chain = await this.#chainOf(set);
      const { after } = chain.at(-1) ?? {};
      if (!after || after.tree === this.view.snapshot.tree || this.workspace.refusedTrees.has(after.tree)) continue;
      const commands = set.flatMap(({ options }) => options.verify.map((command) => fillItem(command, options.item)));
      const result = await this.#check(after, [...new Set(commands)]);
      if (!result) {
        await this.#land(chain);
        return;
      }
      failure = result;
      // Each further try could take as long.
      if (result.timedOut) break;
    }
    for (const submission of batch) submission.finish(failure);
  }

  /** Each merged on top of those before it. One that conflicts is left out. */
  async #chainOf(submissions: readonly Submission[]): Promise<Link[]> {
    const chain: Link[] = [];
    for (const submission of submissions) {
      const { link } = await this.#merge(submission, chain);
      if (link) chain.push(link);
    }
    return chain;
  }

  async #merge(
    submission: Submission,
    chain: readonly Link[],
  ): Promise<{ before: Snapshot; merged: Merge; link?: Link }> {
    this.signal.throwIfAborted();
    const { store } = this.workspace;
    const { base, work, options } = submission;
    const before = chain.at(-1)?.after ?? this.view.snapshot;
    const merged = await store.merge(base, before.tree, work);
    if (merged.conflicts.length > 0) return { before, merged };
    const after = store.commit(merged.tree, [before.commit, work.commit], options.message);
    return {
      before,
      merged,
      link: { submission, before, after, changes: await store.changes(before.tree, merged.tree) },
    };
  }

  /** Work that is refused on top of other unchecked work waits, since the fault may lie with that. */
  async #mergeInTurn(batch: readonly Submission[]): Promise<Link[]> {
    const chain: Link[] = [];
    for (const submission of batch) {
      const { agent, base, work } = submission;
      if (work === base) {
        await this.#checkUnchanged(submission);
        continue;
      }
      const { before, merged, link } = await this.#merge(submission, chain);
      const refusal = link
        ? await this.#check(link.after, submission.itemChecks)
        : conflictResult(this.workspace, agent, merged.conflicts);
      if (link && !refusal) chain.push(link);
      else if (refusal && chain.length === 0) await this.#sendBack(submission, before, merged, refusal);
    }
    return chain;
  }

  async #checkUnchanged(submission: Submission): Promise<void> {
    const failure = await this.#check(this.view.snapshot, submission.itemChecks);
    submission.finish(
      failure ? { ...failure, isUnchanged: true } : mergedResult(this.workspace, submission.agent, this.target),
    );
  }

  /** How many links pass together, and how the next one fails. */
  async #bisect(chain: readonly Link[]): Promise<{ passing: number; failure: Failure | undefined }> {
    const commands = chain[0]?.submission.options.verify.filter((command) => !namesItem(command)) ?? [];
    let passing = 0;
    let failing = chain.length + 1;
    let failure: Failure | undefined;
    for (let count = chain.length; count > passing; count = Math.floor((passing + failing) / 2)) {
      const result = await this.#check((chain[count - 1] as Link).after, commands);
      if (result) [failing, failure] = [count, result];
      else passing = count;
    }
    return { passing, failure };
  }

  async #check(snapshot: Snapshot, commands: readonly string[]): Promise<Failure | undefined> {
    const { ok, ...result } = await checkSnapshot(this.workspace, this.view.source, snapshot, commands, this.signal);
    if (ok) return undefined;
    this.workspace.refusedTrees.add(snapshot.tree);
    return { kind: "failed", ...result };
  }

  /** False if the target has moved on in a way that matters, so that nothing was done. */
  #land(links: readonly Link[]): Promise<boolean> {
    const { workspace, target } = this;
    const submissions = links.map((link) => link.submission);
    return this.#commitTo(submissions, async () => {
      const branchView = target === undefined ? workspace.state.branch?.view : undefined;
      if (branchView && branchView.commit !== this.view.snapshot.commit) return false;
      if (workspace.targetFor(target) !== target) return false;
      const write = await this.#planWrite(links);
      await workspace.keep(write.to);
      const obstacles = await writeTarget(workspace, write);
      for (const { submission, changes } of links) {
        const blocked = obstacles.filter((path) => changes.some((change) => change.path === path));
        if (obstacles.length === 0) submission.finish(mergedResult(workspace, submission.agent, target));
        else if (blocked.length > 0 && ++submission.timesOvertaken === MAX_TIMES_OVERTAKEN) {
          submission.finish(conflictResult(workspace, submission.agent, blocked));
        }
      }
      return obstacles.length === 0;
    });
  }

  async #planWrite(links: readonly Link[]): Promise<Write> {
    const { store, state, options } = this.workspace;
    const { root } = this.workspace.folderOf(this.target);
    const draft = this.target === undefined && state.branch ? await BranchDraft.open(store, state.branch) : undefined;
    const landings: NewLanding[] = [];
    for (const { submission, before, after, changes } of links) {
      const { agent, work } = submission;
      const { message } = submission.options;
      const added = changes.length > 0 ? await draft?.add(before.tree, changes, message) : undefined;
      if (added?.mixed.length) {
        const files = added.mixed.map(toText).join(", ");
        options.warn(`The commit of ${agent} also holds your uncommitted work in ${files}, which it builds on.`);
      }
      const files = changes.map(({ path }) => toText(path));
      const modesBefore = draft ? [] : await modesOf(root, changes);
      const branchCommit = added?.commit;
      const removed = await removedTests(store, before.tree, after.tree, changes);
      const facts = { files, modesBefore, branchCommit, ...(removed.length > 0 && { removedTests: removed }) };
      landings.push({ agent, message, before: before.tree, after, work, ...facts });
    }
    const from = this.view.snapshot;
    const to = links.at(-1)?.after ?? from;
    return {
      kind: "writing",
      into: this.target,
      from,
      to,
      branchMove: draft?.move,
      purpose: { kind: "land", landings },
    };
  }

  /** Leaves the agent's copy holding `merged` on top of `base`, for the agent to put right. */
  async #sendBack(submission: Submission, base: Snapshot, merged: Merge, result: LandResult): Promise<void> {
    await this.#commitTo([submission], async () => {
      await rebaseCopy(this.workspace, submission.agent, submission.work, base, merged);
      submission.finish(result);
      return true;
    });
  }

  /** Runs `job` under the lock, unless one of the submissions has been withdrawn by then. */
  #commitTo(submissions: readonly Submission[], job: () => Promise<boolean>): Promise<boolean> {
    return this.workspace.lock.run(async () => {
      if (!submissions.every((submission) => submission.waiting)) return false;
      for (const submission of submissions) submission.setCommitted(true);
      try {
        return await job();
      } finally {
        for (const submission of submissions) submission.setCommitted(false);
      }
    });
  }
}
