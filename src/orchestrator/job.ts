import { ROOT_ID } from "../transcript/run-records.js";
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
  stop(agent?: string): void;
}

/** `prepare` does all that may refuse the run. Its signal is aborted if the job is stopped meanwhile. */
export function startJob(signal: unknown, prepare: (signal: AbortSignal) => Promise<PreparedRun>): Job {
  const streams = new Set<EventStream>();
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  const outer = signal instanceof AbortSignal ? signal : undefined;
  let hosted: HostedRun | undefined;
  let ending: Parameters<EventStream["end"]>[0] | undefined;

  async function work(): Promise<RunResult> {
    const prepared = await prepare(interruption.signal);
    try {
      const run = new HostedRun(prepared, (event) => {
        for (const stream of streams) stream.push(event);
      });
      hosted = run;
      if (interruption.signal.aborted) run.interrupt();
      interruption.signal.addEventListener("abort", () => hosted?.interrupt());
      return await run.work();
    } finally {
      hosted?.close();
      hosted = undefined;
      prepared.journal.close();
      prepared.unlock();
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
      if (agent === ROOT_ID) interrupt();
      else hosted?.tree.stop(findAgent(hosted.state, agent), "The user stopped it.");
    },
    [Symbol.asyncIterator]() {
      const stream: EventStream = new EventStream(() => streams.delete(stream));
      if (ending) stream.end(ending);
      else streams.add(stream);
      return stream;
    },
  };
}
