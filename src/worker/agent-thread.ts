import module from "node:module";
import { fileURLToPath } from "node:url";
import { MessageChannel, type Worker } from "node:worker_threads";
import type { Piscina } from "piscina";
import { messageOf } from "../base/errors.js";
import type { AgentSetup, Assignment } from "../loop/agent.js";
import type { Emit } from "../loop/events.js";
import type { Host, Stop } from "../loop/host.js";
import { knownHeaders } from "../model/http/headers.js";
import type { Outcome } from "../transcript/outcome.js";
import { replyTo } from "./calls.js";
import { type FromThread, Link, type ThreadTask, type ToThread } from "./protocol.js";

const PING_EVERY_MS = 1000;
/** Counted in pings, not by the clock, so that a machine that slept does not take its threads for hung. */
const MAX_UNANSWERED_PINGS = 20;
const IDLE_MS = 5000;

/** An agent to run, and its ties to the run. */
export interface AgentJob {
  setup: AgentSetup;
  assignment: Assignment;
  host: Host;
  signal: AbortSignal;
  emit: Emit;
}

/** The thread crashed or hung. The agent's transcript is intact, and it can go on elsewhere. */
export class ThreadLost extends Error {
  /** How many agents were on the thread, and this one's place among them. */
  readonly casualties: number;
  readonly place: number;

  constructor(cause: string, casualties: number, place: number) {
    super(cause);
    this.casualties = casualties;
    this.place = place;
  }
}

let lastId = 0;

/**
 * One worker thread and the agents on it. Each thread is a piscina pool of its own: a shared pool starts all its threads
 * at the first burst of tasks, and cannot keep a suspect away from the others.
 */
export class AgentThread {
  readonly id = ++lastId;
  readonly #pool: Piscina;
  readonly #link: Link<ToThread, FromThread>;
  readonly #jobs = new Map<number, AgentJob>();
  readonly #setupIds = new Map<AgentSetup, number>();
  readonly #heartbeat = setInterval(() => this.#beat(), PING_EVERY_MS).unref();
  readonly #onClose: () => void;
  readonly #exited: Promise<unknown>;
  #connected = false;
  #unansweredPings = 0;
  #idleSince = performance.now();
  #loss: { cause: string; tickets: number[] } | undefined;

  constructor(onClose: () => void) {
    // Loaded here, so that a command which starts no agent does not pay for it.
    const Pool = module.createRequire(import.meta.url)("piscina") as typeof Piscina;
    this.#onClose = onClose;
    const compileCache = module.getCompileCacheDir?.();
    this.#pool = new Pool({
      filename: fileURLToPath(new URL("./thread.js", import.meta.url)),
      name: "run",
      minThreads: 1,
      maxThreads: 1,
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      // By default an idle thread is frozen, timers and ports with it.
      atomics: "disabled",
      recordTiming: false,
      // The host program's flags, such as --input-type, may be ones that a thread cannot start with.
      execArgv: [],
      env: compileCache ? { ...process.env, NODE_COMPILE_CACHE: compileCache } : undefined,
      // From 2,048 MB on, V8 lets a heap grow fourfold between collections; below it, twofold. Histories are not in it.
      resourceLimits: { maxYoungGenerationSizeMb: 24, maxOldGenerationSizeMb: 2000 },
    });
    this.#pool.on("error", (error) => this.#close(messageOf(error)));
    // piscina starts another thread in place of a lost one. Closing the pool ends that too.
    const worker = this.#pool.threads[0] as Worker;
    worker.on("error", (error) => this.#close(messageOf(error)));
    worker.on("exit", (code) => this.#close(`it exited with code ${code}`));
    this.#exited = new Promise((resolve) => worker.once("exit", resolve));
    const { port1, port2 } = new MessageChannel();
    this.#link = new Link(port1, (message) => this.#onMessage(message));
    this.#pool.run(port2, { name: "connect", transferList: [port2] }).then(
      () => {
        this.#connected = true;
      },
      (error: unknown) => this.#close(messageOf(error)),
    );
  }

  get load(): number {
    return this.#jobs.size;
  }

  async run(job: AgentJob): Promise<Outcome> {
    const ticket = ++lastId;
    const known = this.#setupIds.get(job.setup);
    const task: ThreadTask = {
      ticket,
      assignment: job.assignment,
      setupId: known ?? ticket,
      ...(!known && { setup: job.setup, headers: knownHeaders(job.setup.connections) }),
    };
    this.#setupIds.set(job.setup, task.setupId);
    this.#jobs.set(ticket, job);
    // piscina's own signal would give the task a whole thread, and end that thread to stop it.
    const stop = (): void => this.#link.send({ type: "stop", ticket, stop: job.signal.reason as Stop });
    if (job.signal.aborted) stop();
    job.signal.addEventListener("abort", stop);
    try {
      return (await this.#pool.run(task)) as Outcome;
    } catch (error) {
      if (!this.#loss) throw error;
      const { cause, tickets } = this.#loss;
      // A transcript has one writer, so nobody takes it up while the old thread might still write.
      await this.#exited;
      if (!this.#connected) throw new Error(`A worker thread could not start: ${cause}`);
      throw new ThreadLost(cause, tickets.length, tickets.indexOf(ticket));
    } finally {
      this.#link.drain();
      job.signal.removeEventListener("abort", stop);
      this.#jobs.delete(ticket);
      this.#idleSince = performance.now();
    }
  }

  forget(setup: AgentSetup): void {
    const setupId = this.#setupIds.get(setup);
    if (setupId && this.#setupIds.delete(setup)) this.#link.send({ type: "forget", setupId });
  }

  #onMessage(message: FromThread): void {
    this.#unansweredPings = 0;
    if (message.type === "pong") return;
    const job = this.#jobs.get(message.ticket);
    if (!job) return;
    if (message.type === "event") return job.emit(message.event);
    const { id, method, args } = message;
    const result = (job.host[method] as (...args: unknown[]) => Promise<unknown>)(...args);
    if (id !== undefined) void replyTo(id, result).then((reply) => this.#link.send({ type: "reply", reply }));
  }

  #beat(): void {
    if (this.load === 0) {
      if (performance.now() - this.#idleSince > IDLE_MS) this.#close("it was idle");
    } else if (++this.#unansweredPings > MAX_UNANSWERED_PINGS) {
      this.#close(`it stopped answering for ${(MAX_UNANSWERED_PINGS * PING_EVERY_MS) / 1000} s`);
    } else this.#link.send({ type: "ping" });
  }

  #close(cause: string): void {
    if (this.#loss) return;
    clearInterval(this.#heartbeat);
    this.#onClose();
    this.#loss = { cause, tickets: [...this.#jobs.keys()] };
    this.#pool.destroy().catch(() => undefined);
    this.#link.drain();
    this.#link.close();
  }
}
