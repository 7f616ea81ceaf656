import { EventEmitter, once } from "node:events";
import { messageOf, UsageError } from "../../base/errors.js";
import { formatUsd, oneLine, plural } from "../../base/text.js";
import type { Decision, Job, Question, RunEvent } from "../../index.js";
import { Board } from "../progress/board.js";
import { Notices } from "../progress/notices.js";
import { printWarning } from "../terminal/output.js";
import { render } from "../terminal/text.js";

/** Each has its own concurrency. */
const MAX_JOBS = 8;
const MAX_NEWS = 20;
const NEWS_LENGTH = 400;

/** A job of this server, as far as its events tell. */
export class HostedJob {
  readonly job: Job;
  /** Its questions go to the person through the client. */
  readonly asks: boolean;
  /** Gives the run's id, or rejects if the run was refused. */
  readonly started: Promise<string>;
  /** Never rejects. */
  readonly ended: Promise<void>;
  isOver = false;
  readonly #board = new Board();
  readonly #notices = new Notices(this.#board);
  readonly #questions = new Map<string, Question>();
  readonly #signals = new EventEmitter().setMaxListeners(0);
  #news: string[] = [];
  #projection: string[] = [];

  constructor(job: Job, asks: boolean) {
    this.job = job;
    this.asks = asks;
    const reading = this.#read();
    const id = once(this.#signals, "start").then(([runId]) => runId as string);
    this.started = Promise.race([id, reading.then(async () => (await job.result).session_id)]);
    this.ended = reading.catch((error: unknown) => {
      if (!this.#board.start) return;
      // The call that started it may have returned.
      printWarning(`Run ${this.#board.start.runId} broke off: ${messageOf(error)}`);
    });
  }

  /** The oldest that the person is yet to be asked. */
  get question(): Question | undefined {
    return this.asks && !this.isOver ? this.#questions.values().next().value : undefined;
  }

  get progress(): string {
    const { ended, children, costUsd } = this.#board;
    return `${ended} of ${plural(children.length, "child", "children")} ended, ${formatUsd(costUsd)}`;
  }

  /** The latest warnings and notices that no reply has carried yet. */
  takeNews(): string[] {
    return [...this.#news.splice(0), ...(this.isOver ? [] : this.#projection)];
  }

  /** Until the job ends or has a question, or `signal` is aborted. */
  async wait(signal: AbortSignal): Promise<void> {
    if (!this.isOver && !this.question) await once(this.#signals, "change", { signal }).catch(() => undefined);
  }

  async answer(id: string, decision: Decision): Promise<void> {
    // It may have been answered from a terminal meanwhile, or its agent stopped.
    await this.job.answer(id, decision).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
    });
    this.#questions.delete(id);
  }

  async #read(): Promise<void> {
    try {
      for await (const event of this.job) this.#apply(event);
    } finally {
      this.isOver = true;
      this.#signals.emit("change");
    }
  }

  #apply(event: RunEvent): void {
    const now = performance.now();
    this.#board.apply(event, now);
    // A reply's summary has the open questions, and what was denied.
    const lines = event.type === "question" || event.type === "run_start" ? [] : this.#notices.about(event, now);
    const texts = lines.map((line) => oneLine(render(line, false), NEWS_LENGTH));
    if (event.type === "projection") this.#projection = texts;
    else if (texts.length > 0) this.#news = [...this.#news, ...texts].slice(-MAX_NEWS);
    if (event.type === "run_start") this.#signals.emit("start", event.runId);
    if (event.type === "answer") this.#questions.delete(event.id);
    if (event.type === "agent_end")
      for (const [id, { agentId }] of this.#questions) if (agentId === event.agentId) this.#questions.delete(id);
    if (event.type !== "question") return;
    this.#questions.set(event.id, event);
    if (this.asks) this.#signals.emit("change");
  }
}

/** The jobs that this server hosts. When the client has gone they are interrupted, and can be resumed. */
export class Jobs {
  readonly #gone: AbortSignal;
  readonly #byId = new Map<string, HostedJob>();
  readonly #live = new Set<HostedJob>();

  constructor(gone: AbortSignal) {
    this.#gone = gone;
  }

  /** `cancelled` is the call's signal. A caller that gave up before it had the id could never stop the run. */
  async start(startJob: (signal: AbortSignal) => Job, asks: boolean, cancelled: AbortSignal): Promise<string> {
    if (this.#live.size >= MAX_JOBS)
      throw new UsageError(`${MAX_JOBS} runs are at work, which is the most. Wait for one with status, or stop one.`);
    const hosted = new HostedJob(startJob(AbortSignal.any([this.#gone, cancelled])), asks);
    this.#live.add(hosted);
    void hosted.ended.then(() => this.#live.delete(hosted));
    const id = await hosted.started;
    this.#byId.set(id, hosted);
    return id;
  }

  /** One that has ended is kept until its end has been told. */
  get(id: string): HostedJob | undefined {
    return this.#byId.get(id);
  }

  forget(id: string): void {
    if (this.#byId.get(id)?.isOver) this.#byId.delete(id);
  }

  /** A run of another process may have more rights than the server, so it takes no orders from here. */
  live(id: string): HostedJob {
    const hosted = this.#byId.get(id);
    if (hosted && !hosted.isOver) return hosted;
    throw new UsageError(`Run ${id} is not at work in this server. If it has ended, resume continues it.`);
  }
}
