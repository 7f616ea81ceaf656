import type { RunEvent } from "../../orchestrator/events/events.js";
import type { PreparedRun } from "../../orchestrator/hosted-run.js";
import { type Job, startJob } from "../../orchestrator/job.js";
import type { Lifetime } from "../../orchestrator/setup/lifetime.js";
import type { RunResult } from "../../runs/result.js";
import { rowOf, type SuiteResult, suiteResultOf } from "../result.js";
import type { AttemptResult } from "../suite.js";
import type { Assigned } from "./agenda.js";

export type SuiteEvent =
  | Exclude<RunEvent, RunResult | { type: "score" }>
  /** After `run_start`. `done` counts the attempts whose outcome stands from before a resume. */
  | { type: "suite_start"; name: string; attempts: number; done: number; plain: boolean }
  | ({ type: "attempt_end" } & AttemptResult)
  /** The last event. */
  | SuiteResult;

/** A `Job` whose result, and last event, is a suite's. */
export interface SuiteJob extends AsyncIterable<SuiteEvent>, Pick<Job, "send" | "stop" | "setLimits" | "answer"> {
  /** Resolves however the run ends. It rejects, with a `UsageError`, only if the run could not start. */
  readonly result: Promise<SuiteResult>;
}

export interface PreparedSuite extends PreparedRun {
  assigned: Assigned[];
}

/** Puts the events of one run in a suite's terms. */
function translator({ journal: { state, dir }, assigned }: PreparedSuite): {
  result(): SuiteResult;
  translate(event: RunEvent): SuiteEvent[];
} {
  const entries = new Map(assigned.map(({ node, entry }) => [node.id, entry]));
  const done = assigned.filter(({ needs }) => needs === "nothing").length;
  let ended: SuiteResult | undefined;
  const result = (): SuiteResult => (ended ??= suiteResultOf(state, dir, false));

  function translate(event: RunEvent): SuiteEvent[] {
    if (event.type === "run_start") {
      const { name = "", plain = false } = state.suite.record ?? {};
      return [event, { type: "suite_start", name, attempts: assigned.length, done, plain }];
    }
    if (event.type === "score") {
      const entry = entries.get(event.agentId);
      return entry ? [{ type: "attempt_end", ...rowOf(state, dir, entry) }] : [];
    }
    return [event.type === "result" ? result() : event];
  }
  return { result, translate };
}

export function startSuiteJob(signal: unknown, prepare: (lifetime: Lifetime) => Promise<PreparedSuite>): SuiteJob {
  let suite: ReturnType<typeof translator>;
  const job = startJob(signal, async (lifetime) => {
    const prepared = await prepare(lifetime);
    suite = translator(prepared);
    return prepared;
  });
  const result = job.result.then(() => suite.result());
  // Whoever only iterates hears of a refusal that way.
  result.catch(() => undefined);

  async function* translated(events: AsyncIterator<RunEvent>): AsyncGenerator<SuiteEvent> {
    for await (const event of { [Symbol.asyncIterator]: () => events }) yield* suite.translate(event);
  }
  return {
    result,
    send: (agent, text) => job.send(agent, text),
    stop: (agent) => job.stop(agent),
    setLimits: (limits) => job.setLimits(limits),
    answer: (id, decision) => job.answer(id, decision),
    [Symbol.asyncIterator]: () => translated(job[Symbol.asyncIterator]()),
  };
}
