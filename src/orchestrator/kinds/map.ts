import { UsageError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { countByStatus } from "../../runs/names.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal } from "../../transcript/outcome.js";
import { rootHasWork } from "../merging/ownership.js";
import { COMPLETED, type Driver, type Resumer, type Resumption, type RunEnding, type RunHandle } from "./driver.js";
import { Projection } from "./projection.js";
import { Reduction } from "./reduce.js";
import { retriesOf } from "./retries.js";

/** The key of the call that starts the items. */
export const ITEMS_KEY = "map";

export function checkItemLimit(limit: number | undefined): void {
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0))
    throw new UsageError(`--limit must be a whole number above 0, not ${limit}.`);
}

/** A child for each item, and no parent. The run ends as the items did that were due. */
export class MapDriver implements Driver {
  readonly #asked: Resumption;
  #run!: RunHandle;
  #projection!: Projection;
  #reduction: Reduction | undefined;
  #deferred = new Set<AgentNode>();
  #hasCheckedLast = false;

  constructor(asked: Resumption) {
    this.#asked = asked;
  }

  async begin(run: RunHandle): Promise<void> {
    this.#run = run;
    this.#projection = new Projection(run);
    await run.fleet?.checkItems();
    const { limit = Infinity, isRedo } = this.#asked;
    const left = run.state.items.filter(({ status }) => !isFinal(status));
    this.#deferred = new Set(
      isRedo ? left.filter(({ started, attempt }) => !started && attempt === 1) : left.slice(limit),
    );
    const { reduce } = run.plan.settings;
    this.#reduction = reduce === undefined ? undefined : new Reduction(run, reduce);
    this.#reduction?.dropOutdated();
  }

  defers(node: AgentNode): boolean {
    return this.#deferred.has(node);
  }

  onAgentEnd(node: AgentNode): void {
    this.#projection.add(node);
  }

  /** When the items have ended, their reports are reduced. Then the work in the root's copy is checked, and lands. */
  isDone(): boolean {
    const { state, tree, halt } = this.#run;
    if (this.#deferred.size > 0 || halt) return true;
    if (this.#reduction?.advance()) return false;
    if (this.#hasCheckedLast || !rootHasWork(state)) return true;
    this.#hasCheckedLast = true;
    if (isFinal(state.root.status)) tree.send(state.root, "", `check-${state.lastRecord}`, false);
    else tree.takeUp([state.root]);
    return false;
  }

  async finish(): Promise<RunEnding> {
    const ending = this.#endingOfItems();
    const standing = this.#reduction?.standing();
    if (!standing) return ending;
    const { node, isDone } = standing;
    if (isDone) return { ...ending, reducedBy: node?.id };
    if (this.#run.halt) return this.#run.halt;
    const reason = [ending.reason, `The reports were not reduced. ${node?.outcome?.error ?? ""}`]
      .filter(Boolean)
      .join(" ");
    return { status: "failed", cause: ending.cause ?? "reduce_failed", reason };
  }

  #endingOfItems(): RunEnding {
    const { halt, state } = this.#run;
    const { root, items, workspace } = state;
    const due = items.filter((node) => !this.#deferred.has(node));
    // A halt that came too late to keep anyone from ending changes nothing.
    if (halt && (due.some(({ status }) => !isFinal(status)) || workspace.activeStay(root.name))) return halt;
    // The root has an outcome only if all the work was checked at once.
    if (root.outcome && root.outcome.status !== "completed")
      return { status: root.outcome.status, cause: root.outcome.cause, reason: root.outcome.error };
    const failed = due.filter(({ status }) => status !== "completed");
    if (failed.length === 0) return COMPLETED;
    const reason = `${failed.length} of ${plural(due.length, "item")} did not complete: ${countByStatus(failed)}.`;
    return { status: "failed", cause: "items_failed", reason };
  }
}

export const mapResumer: Resumer = {
  records(state, { prompt, limit }) {
    if (prompt !== undefined)
      throw new UsageError(
        "A map has no parent to read a follow-up. Use `brood redo` with --prompt to run items again.",
      );
    if (!state.batches.has(ITEMS_KEY))
      throw new UsageError(`Run ${state.header.id} has lost its list of items, so it cannot be resumed.`);
    return retriesOf(state, state.items.filter(({ status }) => status !== "completed").slice(0, limit));
  },
  driver: (asked) => new MapDriver(asked),
};
