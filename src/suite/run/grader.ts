import { GRADE_SCHEMA } from "../../checks/run-checks.js";
import { DEFAULT_TYPE } from "../../config/agent-types.js";
import type { RunHandle } from "../../orchestrator/kinds/driver.js";
import type { LiveAgent } from "../../orchestrator/live-agent.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import { isFinal } from "../../transcript/outcome.js";
import { ROOT_ID } from "../../transcript/run-records.js";
import { agentOf } from "../result.js";
import { hashOf } from "./hashes.js";

export interface Grade {
  pass: boolean;
  reason: string;
}

export interface Grading {
  model: string;
  prompt: string;
  attempt: AgentNode;
  /** The attempt while it holds a slot, which it gives to the grader. */
  holder: LiveAgent | undefined;
}

/** A grade that has been paid for is not asked for again, but one that failed is. */
function graderFor(run: RunHandle, { model, prompt, attempt }: Grading): AgentNode {
  const stem = `grade-${attempt.id}-${hashOf([model, prompt])}`;
  for (let tries = 1; ; tries++) {
    const key = `${stem}-${tries}`;
    const earlier = agentOf(run.state, { key });
    if (earlier?.status === "completed") return earlier;
    if (earlier) continue;
    if (run.halt) throw new Error(run.halt.reason);
    run.tree.spawn({
      type: "spawn",
      key,
      parentId: ROOT_ID,
      description: `grade ${attempt.spawn?.description}`,
      prompt,
      agentType: DEFAULT_TYPE,
      model,
      background: false,
      outputSchema: GRADE_SCHEMA,
      scope: "grader",
    });
    return agentOf(run.state, { key }) as AgentNode;
  }
}

/** Resolves when the grader has ended, or the run has halted and it may never. */
function endOf({ tree, halting: { signal } }: RunHandle, grader: AgentNode): Promise<void> {
  return new Promise((resolve) => {
    const stopListening = tree.onEnd(grader, done);
    function done(): void {
      stopListening();
      signal.removeEventListener("abort", done);
      resolve();
    }
    signal.addEventListener("abort", done);
    if (signal.aborted) done();
  });
}

/** Has an agent with no tools answer `prompt`, so that it is budgeted, retried and recorded like any other. */
export async function grade(run: RunHandle, grading: Grading): Promise<Grade> {
  const grader = graderFor(run, grading);
  if (!isFinal(grader.status)) {
    grading.holder?.giveUpSlot();
    await endOf(run, grader);
  }
  const { status, outcome } = grader;
  if (status === "completed") return outcome?.structuredOutput as Grade;
  throw new Error(isFinal(status) ? `The grader ended as ${status}: ${outcome?.error}` : run.halt?.reason);
}
