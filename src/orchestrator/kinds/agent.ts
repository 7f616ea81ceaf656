import { UsageError } from "../../base/errors.js";
import type { Draft } from "../../transcript/jsonl.js";
import { isFinal } from "../../transcript/outcome.js";
import { type RunRecord, USER_KEY } from "../../transcript/run-records.js";
import type { RunState } from "../../transcript/run-state.js";
import type { Driver, Resumer, RunEnding, RunHandle } from "./driver.js";
import { retriesOf } from "./retries.js";

/** A run that its root leads, and that ends as the root did. A conversation is one that goes on until it is stopped. */
export class AgentDriver implements Driver {
  #run!: RunHandle;

  async begin(run: RunHandle): Promise<void> {
    this.#run = run;
  }

  isDone(): boolean {
    return !this.#run.plan.inCode.interactive || this.#run.halt !== undefined;
  }

  async finish(): Promise<RunEnding> {
    const { halt, state } = this.#run;
    const { root, agents, workspace } = state;
    // A halt that came too late to keep anyone from ending changes nothing.
    if (halt && ([...agents.values()].some(({ status }) => !isFinal(status)) || workspace.activeStay(root.name)))
      return halt;
    const { status = "failed", cause = null, error = null } = root.outcome ?? {};
    return { status, cause, reason: error };
  }
}

/** The record that gives the parent a follow-up, whether or not it had ended. */
export function followUp(state: RunState, text: string): Draft<RunRecord> {
  const about = { key: USER_KEY + state.lastRecord, agentId: state.root.id };
  return isFinal(state.root.status)
    ? { type: "continue", ...about, background: false, message: text }
    : { type: "message", ...about, text };
}

export const agentResumer: Resumer = {
  records(state, { prompt, limit }) {
    if (limit !== undefined) throw new UsageError("--limit works only when the run is a map.");
    return prompt === undefined ? retriesOf(state, [state.root]) : [followUp(state, prompt)];
  },
  driver: () => new AgentDriver(),
};
