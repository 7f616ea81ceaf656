import { RunOverError } from "../../base/errors.js";
import { type CommonOptions, type Job, type RunEvent, type RunResult, resume, run } from "../../index.js";
import { LIMIT_NAMES } from "../../runs/limits.js";
import { ROOT_ID } from "../../transcript/run-records.js";

export interface Listener {
  onEvent(event: RunEvent): void;
  /** A job has ended, by a pause or a stop. */
  onResult(result: RunResult): void;
  /** A job has broken down after its start. */
  onFault(error: unknown): void;
}

/** One run, through the jobs that take it up in turn: the first message starts one, and a pause ends it. */
export class Link {
  runId: string | undefined;
  readonly #listener: Listener;
  readonly #name: string | undefined;
  #options: CommonOptions;
  #job: Job | undefined;
  #jobEnd: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor({ name, ...options }: CommonOptions & { name?: string }, runId: string | undefined, listener: Listener) {
    this.#options = { ...options, interactive: true };
    this.#name = name;
    this.runId = runId;
    this.#listener = listener;
  }

  get job(): Job | undefined {
    return this.#job;
  }

  get options(): CommonOptions {
    return this.#options;
  }

  /** Has the next job start with these. */
  prefer(options: CommonOptions): void {
    this.#options = { ...this.#options, ...options };
  }

  /** Resolves once the run is at work, and rejects if it is refused. */
  start(prompt: string | undefined, more: CommonOptions = {}): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    const options = { ...this.#options, ...more };
    const job = this.runId
      ? resume(this.runId, { ...options, prompt })
      : run({ ...options, name: this.#name, prompt: prompt ?? "" });
    this.#job = job;
    return new Promise((resolve, reject) => {
      this.#jobEnd = this.#follow(job, resolve).catch(reject);
    });
  }

  /** Gives the parent a message, whether or not the run is at work. */
  async send(text: string): Promise<void> {
    while (this.#job) {
      const jobEnd = this.#jobEnd;
      try {
        await this.#job.send(ROOT_ID, text);
        return;
      } catch (error) {
        if (!(error instanceof RunOverError)) throw error;
        await jobEnd;
      }
    }
    await this.start(text);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.stop();
  }

  /** Ends the job. The next message starts another. */
  async stop(): Promise<void> {
    await this.#job?.stop();
    await this.#jobEnd;
  }

  async #follow(job: Job, onStart: () => void): Promise<void> {
    let hasStarted = false;
    try {
      for await (const event of job) {
        if (event.type === "run_start") {
          [this.runId, hasStarted] = [event.runId, true];
          // The run keeps its limits from here on. Given again, they would undo a change made while it was live.
          this.prefer(Object.fromEntries(LIMIT_NAMES.map((name) => [name, undefined])));
          onStart();
        }
        this.#listener.onEvent(event);
      }
      const result = await job.result;
      this.#job = undefined;
      this.#listener.onResult(result);
    } catch (error) {
      await job.stop();
      this.#job = undefined;
      if (!hasStarted) throw error;
      this.#listener.onFault(error);
    }
  }
}
