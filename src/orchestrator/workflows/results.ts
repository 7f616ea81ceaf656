// Storing the results of a script's calls, and the order in which the script gets them.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { saveOutput } from "../../tools/fit-output.js";
import { runPaths } from "../../transcript/run-paths.js";
import type { RunState } from "../../transcript/run-state.js";
import { totalTokens } from "../../transcript/usage.js";
import type { ResultRecord } from "../../transcript/workflow-records.js";
import type { TokenBudget } from "../../workflow/messages.js";

/** A larger value goes in a file, since every reader of the run holds all its records. */
const MAX_INLINE_CHARS = 2000;

export function budgetOf({ byModel }: RunState, total: number | undefined): TokenBudget {
  return { total: total ?? null, spent: [...byModel.values()].reduce((sum, { usage }) => sum + totalTokens(usage), 0) };
}

export function storeValue(runDir: string, value: unknown): Pick<ResultRecord, "value" | "valuePath"> {
  const json = JSON.stringify(value) ?? "";
  if (json.length <= MAX_INLINE_CHARS) return { value };
  const valuePath = runPaths.output(
    runDir,
    `value-${createHash("sha256").update(json).digest("hex").slice(0, 24)}.json`,
  );
  saveOutput(valuePath, json);
  return { valuePath };
}

export function valueOf({ value, valuePath }: ResultRecord): unknown {
  return valuePath === undefined ? value : JSON.parse(readFileSync(valuePath, "utf8"));
}

/** Calls that have a result, the one with the oldest record first. */
export class InRecordedOrder<Call> {
  #entries: { call: Call; result: ResultRecord }[] = [];
  #taken = 0;

  add(call: Call, result: ResultRecord): void {
    let [low, high] = [this.#taken, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#entries[middle]?.result.n ?? 0) < result.n) low = middle + 1;
      else high = middle;
    }
    this.#entries.splice(low, 0, { call, result });
  }

  take(): { call: Call; result: ResultRecord } | undefined {
    if (this.#taken < this.#entries.length) return this.#entries[this.#taken++];
    [this.#entries, this.#taken] = [[], 0];
    return undefined;
  }
}
