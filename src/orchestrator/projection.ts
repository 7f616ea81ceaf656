import type { AgentNode } from "../transcript/agent-node.js";
import { limitsOf } from "./limits.js";
import type { RunContext } from "./run-context.js";

const FIRST_AFTER = 3;

/** Tells what a map will cost: after a few items, and again each time that the number has doubled. */
export class Projection {
  readonly #run: RunContext;
  #ended = 0;
  #usd = 0;
  #nextAt = FIRST_AFTER;

  constructor(run: RunContext) {
    this.#run = run;
  }

  add(node: AgentNode): void {
    const { state, plan, models } = this.#run;
    if (
      state.header.kind !== "map" ||
      node.parent !== state.root ||
      node.status !== "completed" ||
      models.unpriced.length > 0
    )
      return;
    // Unconfirmed sums are left out: what an interruption cut off says nothing of the items to come.
    this.#usd += node.subtree().reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
    const total = state.root.children.length;
    if (++this.#ended < this.#nextAt) return;
    this.#nextAt *= 2;
    const ended = state.root.children.filter(({ status }) => status === "completed");
    if (ended.length === total) return;
    const spent = ended.reduce((sum, { treeUsd }) => sum + treeUsd, 0);
    const projectedUsd = spent + (this.#usd / this.#ended) * (total - ended.length);
    const { maxBudgetUsd } = limitsOf(plan.settings);
    this.#run.emit({
      type: "projection",
      ended: ended.length,
      total,
      projectedUsd,
      maxBudgetUsd,
      overBudget: projectedUsd > maxBudgetUsd,
    });
  }
}
