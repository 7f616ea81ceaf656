import { setMaxListeners } from "node:events";
import { rm } from "node:fs/promises";
import { messageOf } from "../base/errors.js";
import { Lock } from "../base/lock.js";
import { waitFor } from "../base/time-limit.js";
import { realPath } from "../policy/paths.js";
import type { Written } from "../transcript/outcome.js";
import type { Stay } from "../transcript/workspace-records.js";
import { baselineOf } from "./baseline.js";
import { toText } from "./byte-paths.js";
import { provideCopy } from "./entering.js";
import { FileTools } from "./file-tools.js";
import { type AgentsWork, dropKeptBranches, type LeftWork, landTogether, submissionOf, workOf } from "./hand-in.js";
import { saveUnmerged } from "./leaving.js";
import { saveLeftOut } from "./left-out.js";
import { MergeQueue } from "./merge-queue.js";
import type { Baseline, EnteredCopy, IsolationOptions, LandResult, LeaveResult } from "./options.js";
import { Original } from "./original.js";
import { copyPaths, RunPlaces } from "./places.js";
import { surveyCopies } from "./pool.js";
import { dropProducts } from "./products.js";
import { Programs } from "./programs.js";
import { updateCopy } from "./rebase.js";
import { Submission } from "./submission.js";
import type { Withholds } from "./withholding.js";
import type { LandOptions, Work } from "./work.js";
import { Workspace } from "./workspace.js";
import { finishWrite } from "./writing.js";

export { checkRepository } from "./repository.js";
export type {
  AgentsWork,
  Baseline,
  EnteredCopy,
  IsolationOptions,
  LandOptions,
  LandResult,
  LeaveResult,
  LeftWork,
  Work,
};

const NOTHING: Written = { filesChanged: [] };
const HURRIED_REMOVAL_MS = 500;

/** A run's copies and its merge queue. It touches neither git nor the disk until it is first used. */
export class Isolation {
  readonly #options: IsolationOptions;
  readonly #programs: Programs;
  readonly #copiers: Programs;
  readonly #closing = new AbortController();
  readonly #calls = new Set<Promise<unknown>>();
  /** Each agent's latest call. Its next one waits for that, so that two never work on one copy. */
  readonly #latestCall = new Map<string, Promise<unknown>>();
  #opened: Promise<{ workspace: Workspace; queue: MergeQueue }> | undefined;
  #closed: Promise<void> | undefined;

  constructor(options: IsolationOptions) {
    this.#options = options;
    this.#programs = new Programs(options.env);
    this.#copiers = new Programs(options.env);
    setMaxListeners(0, this.#closing.signal);
  }

  /**
   * The agent's copy, made from its parent's files as they are now. An agent that holds one gets the same, untouched,
   * and one that left unmerged work gets a copy with that work.
   */
  enter(agent: string, parent: string | undefined): Promise<EnteredCopy> {
    return this.#call(agent, async (workspace) => {
      await provideCopy(workspace, agent, parent, this.#closing.signal);
      const stay = this.#stayOf(agent);
      const copy = workspace.pool.of(stay);
      const { cwd, root } = copy;
      const env = await workspace.environmentOf(copy);
      return { cwd, root, base: stay.head, mainRoot: workspace.store.repository.root, env };
    });
  }

  /** What the agent has changed in its copy, or has left on its branch. `written` is relative to the repository. */
  workOf(agent: string, written: Written = NOTHING): Promise<AgentsWork> {
    return this.#call(agent, (workspace) => workOf(workspace, agent, written));
  }

  /** Takes what the check builds out of the agent's copy. True if its work has to be read again. */
  dropProducts(agent: string, written: Written, options: LandOptions & { work: Work }): Promise<boolean> {
    return this.#abortable(agent, options.signal, (workspace, signal) =>
      dropProducts(workspace, agent, written, { ...options, signal }),
    );
  }

  /** Hands in the agent's work, which lands once however often this is called. `files` covers all that it has landed. */
  land(agent: string, options: LandOptions): Promise<LandResult> {
    return this.#abortable(agent, options.signal, async (workspace, signal, queue) => {
      const work = options.work ?? (await workOf(workspace, agent, NOTHING)).work;
      const submission = await submissionOf(workspace, agent, work, { ...options, signal });
      if (!(submission instanceof Submission)) return submission;
      queue.add([submission]);
      return submission.result;
    });
  }

  /** Tries together the work of agents that have left because it was refused alone. Gives those whose work landed. */
  landTogether(entries: readonly LeftWork[]): Promise<string[]> {
    return this.#call(undefined, (workspace, queue) => landTogether(workspace, queue, entries, this.#closing.signal));
  }

  /** Brings what has changed in the agent's target into its copy. Gives the files in which that conflicts with its work. */
  update(agent: string): Promise<string[]> {
    return this.#call(agent, (workspace) => updateCopy(workspace, agent, this.#stayOf(agent)));
  }

  /** Frees the agent's copy on proof that nothing in it would be lost, and says where unmerged work is kept. */
  leave(agent: string, written: Written = NOTHING): Promise<LeaveResult> {
    if (!this.#options.state.stays.has(agent) && !this.#latestCall.has(agent)) return Promise.resolve({});
    return this.#call(agent, (workspace) =>
      workspace.lock.run(async () => {
        await finishWrite(workspace);
        const stay = workspace.state.stays.get(agent);
        if (!stay) return {};
        const copy = workspace.pool.of(stay);
        let setAside: LeaveResult["setAside"];
        if (stay.active) {
          setAside = await saveLeftOut(workspace, agent, stay, written);
          const kept = await saveUnmerged(workspace, agent, stay);
          workspace.record({ kind: "left", agent, kept });
          if (!kept?.inCopy) workspace.pool.release(copy);
          if (!kept && stay.hasLanded) await dropKeptBranches(workspace, agent);
        }
        if (!stay.kept) return { setAside };
        const { onBranch, inCopy, files } = stay.kept;
        return {
          kept: { ...(onBranch && { branch: onBranch.name }), ...(inCopy && { path: copy.root }), files },
          setAside,
        };
      }),
    );
  }

  /**
   * An agent's copy, or the user's folder, for workers to mirror, and the tree that the copy was made from. `isTarget` if
   * others' work may be merged into it meanwhile.
   */
  original(
    agent: string | undefined,
    isTarget: () => boolean,
    withholdsIn: (root: string) => Withholds,
  ): Promise<{ original: Original; start?: string }> {
    return this.#call(agent, async (workspace) => {
      const { store, state, options, nestedRepositories } = workspace;
      if (nestedRepositories.length > 0)
        options.warn(`Workers get no nested repository, such as ${toText(nestedRepositories[0] ?? "")}.`);
      const own = new Lock();
      const lock = { run: <Result>(job: () => Promise<Result>) => (isTarget() ? workspace.lock : own).run(job) };
      const original = new Original(
        store,
        workspace.folderOf(agent),
        withholdsIn(store.repository.root),
        (message) => options.warn(message),
        lock,
      );
      return { original, start: state.activeStay(agent)?.base.tree };
    });
  }

  /** Runs the set-up and a check on an untouched copy of the user's files. */
  checkBaseline(command: string | undefined, signal: AbortSignal): Promise<Baseline> {
    return this.#abortable(undefined, signal, (workspace, either) => baselineOf(workspace, command, either));
  }

  /**
   * Ends checks and removes free copies. Those of agents that have not left stay for a resume. Once `hurry` is aborted,
   * a later run does the deleting.
   */
  close(hurry?: AbortSignal): Promise<void> {
    this.#closed ??= this.#close(hurry);
    return this.#closed;
  }

  async #close(hurry: AbortSignal | undefined): Promise<void> {
    const { runDir, state } = this.#options;
    const places = new RunPlaces(realPath(runDir));
    this.#closing.abort(new Error("The run is ending, so no more work is merged."));
    await Promise.all([this.#copiers.close(), ...this.#calls]);
    const opened = await this.#opened?.catch(() => undefined);
    await opened?.queue.idle();
    try {
      // A copy counts as free only if the journal on disk says so too.
      if (opened?.workspace.journalFailed) return;
      await rm(copyPaths.store(runDir), { recursive: true, force: true });
      await places.discard((await surveyCopies(runDir, state)).free);
      const emptied = places.emptyTrash(new FileTools(this.#programs));
      const ended = emptied.catch(() => undefined);
      if ((await waitFor(ended, HURRIED_REMOVAL_MS)) === "timeout" && (await waitFor(ended, Infinity, hurry))) return;
      await emptied;
    } catch (error) {
      this.#options.warn(`Some copies in ${places.allRuns} could not be removed. ${messageOf(error)}`);
    } finally {
      await this.#programs.close();
    }
  }

  #stayOf(agent: string): Stay {
    const stay = this.#options.state.activeStay(agent);
    if (!stay) throw new Error(`${agent} holds no copy.`);
    return stay;
  }

  async #open(): Promise<{ workspace: Workspace; queue: MergeQueue }> {
    try {
      const workspace = await Workspace.open(this.#options, this.#programs, this.#copiers);
      await finishWrite(workspace);
      return { workspace, queue: new MergeQueue(workspace) };
    } catch (error) {
      this.#opened = undefined;
      throw error;
    }
  }

  #call<Result>(
    agent: string | undefined,
    job: (workspace: Workspace, queue: MergeQueue) => Promise<Result>,
  ): Promise<Result> {
    const earlier = agent === undefined ? undefined : this.#latestCall.get(agent);
    const call = (async () => {
      this.#closing.signal.throwIfAborted();
      await earlier;
      this.#opened ??= this.#open();
      const { workspace, queue } = await this.#opened;
      workspace.checkJournal();
      return job(workspace, queue);
    })();
    const ended = call
      .catch(() => undefined)
      .then(() => {
        this.#calls.delete(ended);
        if (agent !== undefined && this.#latestCall.get(agent) === ended) this.#latestCall.delete(agent);
      });
    this.#calls.add(ended);
    if (agent !== undefined) this.#latestCall.set(agent, ended);
    return call;
  }

  /** A call whose signal also aborts on `close`. */
  async #abortable<Result>(
    agent: string | undefined,
    given: AbortSignal,
    job: (workspace: Workspace, signal: AbortSignal, queue: MergeQueue) => Promise<Result>,
  ): Promise<Result> {
    given.throwIfAborted();
    const either = new AbortController();
    const abort = (event: Event): void => either.abort((event.target as AbortSignal).reason);
    const signals = [given, this.#closing.signal];
    for (const signal of signals) signal.addEventListener("abort", abort);
    try {
      return await this.#call(agent, (workspace, queue) => job(workspace, either.signal, queue));
    } finally {
      for (const signal of signals) signal.removeEventListener("abort", abort);
    }
  }
}
