import { UsageError } from "../base/errors.js";
import { parseOptions } from "../config/options.js";
import type { Warn } from "../transcript/jsonl.js";
import { type Decision, decisionSchema, ROOT_ID } from "../transcript/run-records.js";
import { EventStream } from "./event-stream.js";
import type { RunEvent } from "./events.js";
import { HostedRun, type PreparedRun } from "./hosted-run.js";
import type { RunResult } from "./result.js";
import { findAgent } from "./stored-runs.js";

/** A run at work. Iterate it for events, which are kept only from then on, and only until they are read. */
export interface Job extends AsyncIterable<RunEvent> {
  /** Resolves however the run ends. It rejects, with a `UsageError`, only if the run could not start. */
  readonly result: Promise<RunResult>;
  /** Cancels one child and its children. With no argument, interrupts the whole run, which can be resumed. */
  stop(agent?: string | number): void;
  /** Answers a question, by the id in its event. */
  answer(id: string, decision: Decision): void;
}

/** What those who set a job up may count on. */
export interface Lifetime {
  /** Aborted when the job is stopped. */
  readonly signal: AbortSignal;
  /** Becomes an event; one that comes before the run has started, after `run_start`. */
  readonly warn: Warn;
  /** Has something undone when the job ends, last in first out. `refused` if it ends with a `UsageError`. */
  onEnd(cleanUp: (refused: boolean) => unknown): void;
}

/** `prepare` does all that may refuse the run. */
export function startJob(signal: unknown, prepare: (lifetime: Lifetime) => Promise<PreparedRun>): Job {
  const streams = new Set<EventStream>();
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  const outer = signal instanceof AbortSignal ? signal : undefined;
  let hosted: HostedRun | undefined;
  let ending: Parameters<EventStream["end"]>[0] | undefined;

  async function work(): Promise<RunResult> {
    const cleanUps: ((refused: boolean) => unknown)[] = [];
    const early = new Set<string>();
    const warn: Warn = (message) => (hosted ? hosted.warn(message) : early.add(message));
    let refused = false;
    try {
      const prepared = await prepare({
        signal: interruption.signal,
        warn,
        onEnd: (cleanUp) => cleanUps.unshift(cleanUp),
      });
      const run = new HostedRun(prepared, (event) => {
        for (const stream of streams) stream.push(event);
      });
      hosted = run;
      cleanUps.unshift(() => run.close());
      return await run.work(interruption.signal, early);
    } catch (error) {
      refused = error instanceof UsageError;
      throw error;
    } finally {
      hosted = undefined;
      for (const cleanUp of cleanUps) await cleanUp(refused);
    }
  }

  function end(how: NonNullable<typeof ending>): void {
    outer?.removeEventListener("abort", interrupt);
    ending = how;
    for (const stream of streams) stream.end(how);
  }

  if (outer?.aborted) interrupt();
  outer?.addEventListener("abort", interrupt);
  const result = work();
  result.then(
    () => end("done"),
    (error: unknown) => end({ error }),
  );

  return {
    result,
    stop(agent = ROOT_ID) {
      if (agent === ROOT_ID || String(agent) === "0") interrupt();
      else hosted?.tree.stop(findAgent(hosted.state, agent), "The user stopped it.");
    },
    answer: (id, decision) => void hosted?.approvals.answer(id, parseOptions(decisionSchema, decision)),
    [Symbol.asyncIterator]() {
      const stream: EventStream = new EventStream(() => streams.delete(stream));
      if (ending) stream.end(ending);
      else streams.add(stream);
      return stream;
    },
  };
}
