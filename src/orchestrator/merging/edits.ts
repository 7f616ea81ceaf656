import { messageOf } from "../../base/errors.js";
import type { Watched, WatchRequest } from "../../tools/tool.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal, type Outcome } from "../../transcript/outcome.js";
import { agentIdOf, isMerged, type Landing } from "../../transcript/workspace-records.js";
import { toText } from "../../workspace/byte-paths.js";
import type { HistoryOptions } from "../../workspace/options.js";
import type { Recorder } from "../../workspace/recorder.js";
import { attemptsOf } from "../../runs/attempts.js";
import type { RunContext } from "../run-context.js";

/** Ties a run's agents to the record of what they change outside any copy, which is loaded when the first does so. */
export class Edits {
  readonly #run: RunContext;
  #recorder: Promise<Recorder> | undefined;

  constructor(run: RunContext) {
    this.#run = run;
  }

  /** Undefined in a suite, whose attempts have workspaces of their own. */
  async watch(node: AgentNode, request: WatchRequest): Promise<number | undefined> {
    if (node.head) return undefined;
    return (await this.#open()).watch(node.name, { ...request, hint: `${request.hint ?? ""} ${node.item ?? ""}` });
  }

  async unwatch(id: number, goesOn?: boolean): Promise<Watched> {
    return (await this.#open()).unwatch(id, goesOn);
  }

  /** Runs a job that brood itself does to the user's files. */
  readonly unwatched: NonNullable<HistoryOptions["unwatched"]> = async (paths, job) =>
    (await this.#open()).unwatched(paths, job);

  /** An agent that is being redone gets the files without what its earlier attempts did to them directly. */
  async enter(node: AgentNode): Promise<void> {
    if (node.attempt === 1) return;
    const { earlier, own } = this.#directWorkOf(node);
    await this.#swap(node, earlier, own);
  }

  /** For an agent whose processes have ended. Adds what they changed to its outcome. */
  async leave(node: AgentNode, outcome: Outcome): Promise<Outcome> {
    await (await this.#recorder)?.unwatchAll(node.name);
    if (node.attempt > 1) {
      if (isFinal(outcome.status)) await this.#endRedo(node, outcome.status === "completed");
      outcome = { ...outcome, filesChanged: (await this.#filesOfAllAttempts(node)) ?? outcome.filesChanged };
    }
    const direct = new Set(this.#filesChangedBy(node));
    if (direct.size === 0) return outcome;
    const { filesChanged, isolation } = outcome;
    return {
      ...outcome,
      filesChanged: [...new Set([...filesChanged, ...direct])],
      ...(isolation && { isolation: { ...isolation, outsideCopy: [...direct] } }),
    };
  }

  /** A run that stops in the middle of a redo leaves the earlier work in place. */
  async close(): Promise<void> {
    for (const node of this.#run.state.agents.values()) {
      if (node.attempt > 1 && !isFinal(node.status)) await this.#endRedo(node, false);
    }
    const recorder = this.#recorder;
    this.#recorder = undefined;
    await (await recorder)?.close();
  }

  get #options(): HistoryOptions {
    const run = this.#run;
    return {
      cwd: run.plan.settings.cwd,
      runDir: run.dir,
      env: run.session.env,
      state: run.state.workspace,
      record: (step) => run.record({ type: "workspace", step }),
      warn: (message) => run.warn(message),
      unwatched: this.unwatched,
    };
  }

  #open(): Promise<Recorder> {
    this.#recorder ??= import("../../workspace/recorder.js").then(({ Recorder }) => new Recorder(this.#options));
    return this.#recorder;
  }

  #filesChangedBy({ name }: AgentNode): string[] {
    const edits = this.#run.state.workspace.edits.get(name) ?? [];
    const paths = edits.flatMap(({ undone, changes }) => (undone ? [] : changes));
    return paths.filter(({ path }) => !path.endsWith("/")).map(({ path }) => toText(path));
  }

  /** The files that differ for the work of any attempt that stands. Undefined if no earlier one left any. */
  async #filesOfAllAttempts({ id, name }: AgentNode): Promise<string[] | undefined> {
    const own = this.#run.state.workspace.landings.filter(({ agent, undone }) => !undone && agentIdOf(agent) === id);
    if (own.every(({ agent }) => agent === name)) return undefined;
    return (await import("../../workspace/patch.js")).filesChangedBy(this.#options, own);
  }

  /** An isolated agent's merged work is replaced by the merge itself. */
  #directWorkOf(node: AgentNode): ReturnType<typeof attemptsOf> {
    const { earlier, own } = attemptsOf(this.#run.state, node);
    const isDirect = (landing: Landing): boolean => !(node.spawn?.isolated && isMerged(landing));
    return { earlier: earlier.filter(isDirect), own: own.filter(isDirect) };
  }

  /** The earlier work goes for good only if the new attempt has completed, and has work to show. */
  async #endRedo(node: AgentNode, isCompleted: boolean): Promise<void> {
    const { state } = this.#run;
    const { earlier, own } = this.#directWorkOf(node);
    const setAside = earlier.filter(({ setAsideFor }) => setAsideFor === node.name);
    if (setAside.length === 0) return;
    if (!isCompleted || attemptsOf(state, node).own.every(({ undone }) => undone))
      return this.#swap(node, own, earlier);
    const landings = setAside.map((landing) => state.workspace.landings.indexOf(landing));
    this.#options.record({ kind: "replaced", landings });
  }

  /** Sets one side's work aside, and brings back that of the other. */
  async #swap(node: AgentNode, going: readonly Landing[], coming: readonly Landing[]): Promise<void> {
    const takeBack = going.filter(({ undone }) => !undone);
    const putBack = coming.filter(({ setAsideFor }) => setAsideFor === node.name);
    if (takeBack.length + putBack.length === 0) return;
    try {
      await (await import("../../workspace/undo.js")).swap(this.#options, {
        takeBack,
        putBack,
        setAsideFor: node.name,
      });
    } catch (error) {
      const what =
        putBack.length > 0
          ? "The work that was set aside for its redo could not be put back"
          : "Its earlier work stays";
      this.#run.emit({ type: "warning", agentId: node.id, message: `${what}. ${messageOf(error)}` });
    }
  }
}
