import { isDeepStrictEqual } from "node:util";
import { namesItem } from "../base/fill-item.js";
import { Round } from "./round.js";
import type { Submission } from "./submission.js";
import type { Target, Workspace } from "./workspace.js";
import { finishWrite } from "./writing.js";

/** Lands work one batch at a time. Whatever arrives during a round joins the next. */
export class MergeQueue {
  readonly #workspace: Workspace;
  #submissions: Submission[] = [];
  #draining: Promise<void> | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  add(submissions: readonly Submission[]): void {
    this.#submissions = this.#submissions.concat(submissions);
    this.#draining ??= Promise.resolve().then(() => this.#drain());
  }

  /** Resolves when no round is under way. */
  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    for (;;) {
      this.#submissions = this.#submissions.filter((submission) => submission.waiting);
      const first = this.#submissions[0];
      if (!first) break;
      await this.#runRound(first);
    }
    this.#draining = undefined;
  }

  #targetOf({ agent }: Submission): Target {
    return this.#workspace.targetFor(this.#workspace.state.stays.get(agent)?.parent);
  }

  /** Only work with the same checks shares a batch, so that none is refused by a check that is not its own. */
  #batchWith(first: Submission, target: Target): Submission[] {
    const { verify } = first.options;
    const peers = this.#submissions.filter(
      (other) => other.waiting && other.group === first.group && this.#targetOf(other) === target,
    );
    if (first.group) return peers;
    // With no check to share, a batch would only keep each waiting for the others.
    if (verify.length > 0 && verify.every(namesItem)) return [first];
    return peers.filter((other) => isDeepStrictEqual(other.options.verify, verify));
  }

  async #runRound(first: Submission): Promise<void> {
    const workspace = this.#workspace;
    const target = this.#targetOf(first);
    const withdrawal = new AbortController();
    let batch = [first];
    try {
      await workspace.lock.run(() => finishWrite(workspace));
      const view = await workspace.view(target);
      batch = this.#batchWith(first, target);
      // What is being checked includes the withdrawn work, so the others start again without it.
      for (const submission of batch) submission.result.catch(() => withdrawal.abort());
      const round = new Round(workspace, target, view, withdrawal.signal);
      await (first.group ? round.runTogether(batch) : round.run(batch));
    } catch (error) {
      if (!withdrawal.signal.aborted) for (const submission of batch) submission.fail(error);
    }
  }
}
