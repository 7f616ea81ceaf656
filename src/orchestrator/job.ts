import { RunOverError, UsageError } from "../base/errors.js";
import { parseOptions } from "../config/options.js";
import type { Warn } from "../transcript/jsonl.js";
import { type Decision, ROOT_ID } from "../transcript/run-records.js";
import {
  type Answered,
  type ControlRequest,
  controlRequestSchema,
  type RunLimits,
  type Steered,
} from "../runs/control.js";
import { EventStream } from "./events/event-stream.js";
import type { RunEvent } from "./events/events.js";
import { HostedRun, type PreparedRun } from "./hosted-run.js";
import type { LimitChanges } from "../runs/limits.js";
import type { RunResult } from "../runs/result.js";
import type { Lifetime } from "./setup/lifetime.js";
import { steer } from "./steering.js";

/**
 * A run at work. Iterate it for events, which are kept only from then on, and only until they are read. Its methods wait
 * for the run to start, and reject with a `UsageError` if what they ask cannot be done, as after its end.
 */
export interface Job extends AsyncIterable<RunEvent> {
  /** Resolves however the run ends. It rejects, with a `UsageError`, only if the run could not start. */
  readonly result: Promise<RunResult>;
  /** Gives an agent a message, which it reads before its next turn. One that had ended goes on. */
  send(agent: string | number, text: string): Promise<Steered>;
  /** Cancels one child and its children. With no argument, interrupts the whole run, which can be resumed, and cancels its batches. */
  stop(agent?: string | number): Promise<void>;
  setLimits(limits: LimitChanges): Promise<RunLimits>;
  /** Answers a question, by the id in its event. */
  answer(id: string, decision: Decision): Promise<Answered>;
  /** Ends the parent's turn, with the children that it waits for. Those in the background go on. */
  interruptTurn(): Promise<void>;
  /** Has the parent's history summarised, however short it is. */
  compact(): Promise<void>;
}

/** In place of a run to host: the job was done before. */
export interface Finished {
  finished: RunResult;
}

/** `prepare` does all that may refuse the run. */
export function startJob(signal: unknown, prepare: (lifetime: Lifetime) => Promise<PreparedRun | Finished>): Job {
  const streams = new Set<EventStream>();
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  const outer = signal instanceof AbortSignal ? signal : undefined;
  let hosted: HostedRun | undefined;
  let ending: Parameters<EventStream["end"]>[0] | undefined;
  let onUnderWay = (): void => undefined;
  const underWay = new Promise<void>((resolve) => {
    onUnderWay = resolve;
  });

  function publish(event: RunEvent): void {
    for (const stream of streams) stream.push(event);
  }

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
      if ("finished" in prepared) {
        for (const message of early) publish({ type: "warning", agentId: ROOT_ID, message });
        publish(prepared.finished);
        return prepared.finished;
      }
      const run = new HostedRun(prepared, interruption.signal, publish);
      hosted = run;
      cleanUps.unshift(() => run.close());
      // The first check may take minutes.
      prepared.lock.serve = (request) => {
        const checked = parseOptions(controlRequestSchema, request);
        if (checked.type === "stop" && (checked.agent ?? ROOT_ID) === ROOT_ID) return steer(run, checked);
        throw new Error("The run is starting, or in its first check. Try again once its agents are at work.");
      };
      return await run.work(early, () => {
        prepared.lock.serve = (request) => control(request as ControlRequest);
        onUnderWay();
      });
    } catch (error) {
      refused = error instanceof UsageError;
      throw error;
    } finally {
      hosted = undefined;
      onUnderWay();
      for (const cleanUp of cleanUps) await cleanUp(refused);
    }
  }

  async function live(): Promise<HostedRun> {
    await underWay;
    if (!hosted) throw new RunOverError("The run has ended.");
    hosted.throwIfOver();
    return hosted;
  }

  async function control<Reply>(request: ControlRequest): Promise<Reply> {
    const checked = parseOptions(controlRequestSchema, request);
    // A run that is pausing may still be told to stop at once.
    const run = checked.type === "stop" && hosted?.halt ? hosted : await live();
    return (await steer(run, checked)) as Reply;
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
    send: (agent, text) => control({ type: "send", agent, text }),
    async stop(agent = ROOT_ID) {
      if (agent === ROOT_ID) {
        hosted?.cancelBatches();
        return interrupt();
      }
      await underWay;
      if (hosted && !hosted.isOver) await steer(hosted, { type: "stop", agent });
    },
    setLimits: (limits) => control({ type: "limits", limits }),
    answer: (id, decision) => control({ type: "answer", id, decision }),
    interruptTurn: async () => (await live()).tree.interruptTurn(),
    compact: async () => (await live()).tree.requestCompaction(),
    [Symbol.asyncIterator]() {
      const stream: EventStream = new EventStream(() => streams.delete(stream));
      if (ending) stream.end(ending);
      else streams.add(stream);
      return stream;
    },
  };
}
