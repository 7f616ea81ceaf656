import { UsageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { rowOf, wereAnswersHidden } from "../suite/result.js";
import { againstFirst, type ComparedSide, compareSuites } from "../suite/statistics/compare.js";
import { summarize } from "../suite/statistics/summary.js";
import { groupBy } from "../suite/statistics/tally.js";
import type { AttemptResult } from "../suite/suite.js";
import type { AgentNode } from "../transcript/agent-node.js";
import type { RunRecord } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import type { AttemptEntry } from "../transcript/suite-records.js";
import type { AgentDetail, SuiteUpdate, AttemptScore } from "./protocol.js";

const REASON_CHARS = 300;

type Figures = Pick<SuiteUpdate, "variants" | "comparisons">;

function comparisonOf(baseline: ComparedSide, candidate: ComparedSide): Figures["comparisons"][number] {
  try {
    const { verdict, sentence } = compareSuites(baseline, candidate);
    return { verdict, sentence };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { verdict: "cannot_tell", sentence: error.message };
  }
}

function figuresOf(results: AttemptResult[]): Figures {
  const sides = [...groupBy(results, ({ variant }) => variant)].map(([label, attempts]) => ({ label, attempts }));
  return {
    // The page shows no list of flaky cases, which can be as long as the suite.
    variants: summarize(results).map((variant) => ({ ...variant, flaky: [] })),
    comparisons: againstFirst(sides).map((pair) => comparisonOf(...pair)),
  };
}

/** A suite's attempts and figures. Records only mark what is stale, and that is worked out when a page asks. */
export class SuiteFeed {
  readonly #state: RunState;
  readonly #dir: string;
  /** Positions among the attempts, by the key of the agent's `spawn`. */
  #places = new Map<string, number>();
  #results: (AttemptResult | undefined)[] = [];
  #figures: Figures | undefined;

  constructor(state: RunState, dir: string) {
    this.#state = state;
    this.#dir = dir;
  }

  /** Takes a record that the state has applied. */
  apply(record: RunRecord): void {
    if (record.type === "suite") this.#places = new Map(record.attempts.map(({ key }, place) => [key, place]));
    // What paused attempts have cost is in the figures.
    if (record.type === "suite" || record.type === "run_end" || record.type === "resume") {
      this.#results = [];
      this.#figures = undefined;
    }
    const place = "agentId" in record ? this.#placeOf(this.#state.agents.get(record.agentId)?.head) : undefined;
    if (place === undefined) return;
    // The figures leave out what is pending, so its turns do not change them.
    if (record.type !== "score" && this.#results[place]?.outcome === "pending") return;
    this.#results[place] = undefined;
    this.#figures = undefined;
  }

  update(isWhole: boolean): SuiteUpdate {
    const entries = this.#entries;
    this.#figures ??= figuresOf(entries.map((_, place) => this.#resultAt(place)));
    const places = isWhole ? entries.map(({ id, variant, repeat }) => ({ id, variant, repeat })) : undefined;
    return { ...this.#figures, answersHidden: wereAnswersHidden(this.#state), places };
  }

  verdictOf(node: AgentNode): AttemptScore | undefined {
    const place = this.#placeOf(node);
    if (place === undefined) return undefined;
    const { outcome, reason } = this.#resultAt(place);
    return { place, outcome, reason: reason && oneLine(reason, REASON_CHARS) };
  }

  scoreOf(node: AgentNode): AgentDetail["score"] {
    const place = this.#placeOf(node);
    if (place === undefined) return undefined;
    const { reason, checks, final_answer } = this.#resultAt(place);
    return { reason, checks, final_answer };
  }

  get #entries(): readonly AttemptEntry[] {
    return this.#state.suite.record?.attempts ?? [];
  }

  #placeOf(node: AgentNode | undefined): number | undefined {
    return node?.spawn && this.#places.get(node.spawn.key);
  }

  #resultAt(place: number): AttemptResult {
    return (this.#results[place] ??= rowOf(this.#state, this.#dir, this.#entries[place] as AttemptEntry));
  }
}
