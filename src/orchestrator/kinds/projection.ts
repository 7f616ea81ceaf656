import { limitsOf } from "../../runs/limits.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { RunHandle } from "./driver.js";

const FIRST_AFTER = 3;

/** Unconfirmed sums are left out: they are worst cases, and say nothing of the items to come. */
export function confirmedUsd(items: readonly AgentNode[]): number {
  return items.flatMap((item) => item.subtree()).reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
}

/** Tells what a map will cost: after a few items, and again each time that the number has doubled. */
export class Projection {
  readonly #run: RunHandle;
  #ended = 0;
  #bought = 0;
  #usd = 0;
  #nextAt = FIRST_AFTER;

  constructor(run: RunHandle) {
    this.#run = run;
  }

  add(node: AgentNode): void {
    const { state, plan, models } = this.#run;
    if (
      node.parent !== state.root ||
      node.item === undefined ||
      node.status !== "completed" ||
      models.unpriced.length > 0
    )
      return;
    this.#usd += confirmedUsd([node]);
    const total = state.items.length;
    this.#ended++;
    // Reused children end first, and alone they would project nothing.
    if (node.reuse?.from || ++this.#bought < this.#nextAt) return;
    this.#nextAt *= 2;
    const ended = state.items.filter(({ status }) => status === "completed");
    if (ended.length === total) return;
    const projectedUsd = confirmedUsd(ended) + (this.#usd / this.#ended) * (total - ended.length);
    const { unconfirmedUsd } = this.#run;
    const { maxBudgetUsd } = limitsOf(plan.settings);
    this.#run.emit({
      type: "projection",
      ended: ended.length,
      total,
      projectedUsd,
      unconfirmedUsd,
      maxBudgetUsd,
      overBudget: projectedUsd + unconfirmedUsd > maxBudgetUsd,
    });
  }
}
