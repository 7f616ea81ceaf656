import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { startLimit } from "../../base/time-limit.js";
import type { LoopEvent } from "../../loop/events.js";
import type { Host, PermitRequest, Stop } from "../../loop/host.js";
import { copyForkedHistory } from "../../loop/opening.js";
import { saveOutput } from "../../tools/fit-output.js";
import { LineWriter, StorageError } from "../../transcript/jsonl.js";
import type { Outcome } from "../../transcript/outcome.js";
import { runPaths } from "../../transcript/run-paths.js";
import { type AgentJob, ThreadLost } from "../../worker/agent-thread.js";
import type { CrashHistory } from "../../worker/pool.js";
import type { RunApi, WorkerApi } from "../../worker/queue/messages.js";
import { type Peer, PeerLost, type Takes } from "../../worker/queue/peer.js";
import { readScratch, type ScratchFile, writeScratch } from "../../worker/queue/scratch-files.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { WorkerLost, WorkTooLarge } from "./worker-lost.js";

/** What an agent needs of its seat. */
interface Seat {
  readonly peer: Peer<WorkerApi, RunApi>;
  readonly agents: Map<number, RemoteAgent>;
  readonly workerName: string;
  readonly finished: Promise<void>;
  hasSpareSlot: boolean;
  isLeaving: boolean;
  close(why: string): void;
}

/** A worker that does not acknowledge a stop by then is given up, so that a stop never waits out a lease. */
const STOP_MS = 3000;
/** The calls that begin work, for which an agent needs a slot. */
const WORK: ReadonlySet<keyof Host> = new Set(["permit", "lock", "callTool"]);

let lastTicket = 0;

/** One stay of an agent on a worker. It is the only writer of the agent's transcript for that time. */
export class RemoteAgent {
  readonly #run: RunContext;
  readonly #seat: Seat;
  readonly #agent: LiveAgent;
  readonly #job: AgentJob;
  readonly #path: string;
  readonly #writer: LineWriter;
  readonly #ticket = ++lastTicket;
  #hasSlot: boolean;
  #takingSlot: Promise<void> | undefined;

  constructor(run: RunContext, seat: Seat, agent: LiveAgent, job: AgentJob) {
    this.#run = run;
    this.#seat = seat;
    this.#agent = agent;
    this.#job = job;
    this.#path = runPaths.transcript(run.dir, job.assignment.name);
    this.#writer = new LineWriter(this.#path);
    this.#hasSlot = seat.hasSpareSlot;
    seat.hasSpareSlot = false;
  }

  get isWaiting(): boolean {
    return this.#agent.isWaiting;
  }

  /** Throws `WorkerLost` or `ThreadLost` if the agent must go on elsewhere. */
  async run(crashes: CrashHistory): Promise<Outcome> {
    const seat = this.#seat;
    const { signal } = this.#job;
    const stop = (): void => this.#stop(signal.reason as Stop);
    seat.agents.set(this.#ticket, this);
    this.#agent.onSlotGivenUp = () => this.#giveUpSlot();
    try {
      const ending = seat.peer.ask("run", { ...this.#task(), ticket: this.#ticket, crashes });
      if (this.#agent.isWaiting) this.#giveUpSlot();
      if (signal.aborted) stop();
      signal.addEventListener("abort", stop);
      const end = await ending;
      // An agent pauses unasked only when its transcript cannot be written, and that disk is the worker's alone.
      const isAsked = this.#run.halt !== undefined || signal.aborted;
      if (end.kind === "ended" && (end.outcome.status !== "paused" || isAsked)) return this.#inRunsTerms(end.outcome);
      if (end.kind === "ended" || end.kind === "broken") {
        const why = end.kind === "ended" ? (end.outcome.error ?? "") : end.why;
        seat.close(why);
        throw new PeerLost(why);
      }
      // A suite must not count this against the model.
      if (end.kind === "too_large") throw this.#job.assignment.headId ? new Error(end.why) : new WorkTooLarge(end.why);
      if (end.kind === "thread_lost") {
        Object.assign(crashes, end.crashes);
        throw new ThreadLost(`on ${seat.workerName}, ${end.why}`, 1, 0);
      }
      seat.isLeaving = true;
      throw new WorkerLost(`${seat.workerName} handed it back: ${end.why}`, true);
    } catch (error) {
      if (!(error instanceof PeerLost)) throw error;
      await seat.finished;
      throw new WorkerLost(`${seat.workerName} was lost: ${error.message}`, false);
    } finally {
      signal.removeEventListener("abort", stop);
      this.#leave();
    }
  }

  emit(event: LoopEvent): void {
    this.#job.emit(event);
  }

  async call(method: keyof Host, args: unknown[]): Promise<unknown> {
    const perform = (): unknown => (this.#job.host[method] as (...args: unknown[]) => unknown)(...args);
    const isRenewal = method === "permit" && (args[0] as PermitRequest).renewal;
    if (this.#hasSlot || !WORK.has(method) || isRenewal) return perform();
    // The run's slot, then the worker's, then money: in any other order, two agents could wait for each other.
    const endWork = await this.#agent.beginWork();
    try {
      await this.#agent.offTheClock<void>((resolve) => {
        this.#takeSlot().then(resolve, () => undefined);
        return () => undefined;
      });
      return perform();
    } finally {
      endWork();
    }
  }

  append(lines: readonly string[]): void {
    if (lines.length > 0) this.#storing(() => this.#writer.write(Buffer.from(`${lines.join("\n")}\n`)));
  }

  saveOutput(name: string, base64: string): void {
    if (!name.startsWith(`${this.#job.assignment.name}-`)) throw new Error(`${name} is another agent's output.`);
    this.#storing(() => saveOutput(this.#outputPath(name), Buffer.from(base64, "base64")));
  }

  readOutput(name: string): string | null {
    const path = this.#outputPath(name);
    return existsSync(path) ? readFileSync(path, "base64") : null;
  }

  saveScratch(files: readonly ScratchFile[]): void {
    const folder = this.#scratch;
    this.#storing(() => {
      try {
        writeScratch(folder, files);
      } catch (error) {
        throw new StorageError(folder, error);
      }
    });
  }

  readScratch(name: string): ScratchFile[] {
    return readScratch(this.#outputPath(name));
  }

  get #scratch(): string {
    return this.#outputPath(runPaths.scratchName(this.#job.assignment.name));
  }

  #task(): Omit<Takes<WorkerApi, "run">, "ticket" | "crashes"> {
    const { setup: whole, emit } = this.#job;
    copyForkedHistory(whole.runDir, this.#job.assignment, emit);
    const { runDir: _dir, connections: _keys, env: _env, policy: ofSetup, ...setup } = whole;
    const { environment, fork: _fork, ...assignment } = this.#job.assignment;
    const { mode, allow, ask, deny, checks, scopes, readOnly, sandbox, sandboxAsks, copy } =
      environment?.policy ?? ofSetup;
    return {
      setup: {
        ...setup,
        hostedTools: [...setup.hostedTools],
        hookEvents: [...setup.hookEvents],
        withheld: [...setup.withheld],
      },
      assignment,
      policy: { mode, allow, ask, deny, checks, scopes, readOnly, sandbox, sandboxAsks, copy },
      transcript: existsSync(this.#path) ? readFileSync(this.#path, "utf8") : "",
    };
  }

  /** An agent's saved outputs are here by the same names, on whichever workers it wrote them. */
  #inRunsTerms(outcome: Outcome): Outcome {
    const here = (path: string): string => this.#outputPath(basename(path));
    return {
      ...outcome,
      scratchPath: outcome.scratchPath && this.#scratch,
      reportPath: outcome.reportPath && here(outcome.reportPath),
      sources: outcome.sources.map((source) => (source.path ? { ...source, path: here(source.path) } : source)),
    };
  }

  #outputPath(name: string): string {
    return runPaths.output(this.#run.dir, name, this.#job.assignment.headId);
  }

  /** What comes after something that could not be stored must not be stored either. */
  #storing(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (error instanceof StorageError) this.#run.pause("storage", error.message);
      throw error;
    }
  }

  #stop(stop: Stop): void {
    const limit = startLimit(STOP_MS, () => this.#seat.close("it did not acknowledge a stop"));
    const done = (): void => limit.clear();
    this.#seat.peer.ask("stop", { ticket: this.#ticket, stop }).then(done, done);
  }

  #takeSlot(): Promise<void> {
    this.#takingSlot ??= this.#seat.peer.ask("takeSlot", undefined).then(() => {
      this.#takingSlot = undefined;
      this.#hasSlot = true;
      if (this.#agent.isWaiting || !this.#seat.agents.has(this.#ticket)) this.#giveUpSlot();
    });
    return this.#takingSlot;
  }

  #giveUpSlot(): void {
    if (this.#hasSlot) this.#seat.peer.tell("giveUpSlot", undefined);
    this.#hasSlot = false;
  }

  #leave(): void {
    const seat = this.#seat;
    this.#writer.close();
    this.#agent.onSlotGivenUp = undefined;
    seat.agents.delete(this.#ticket);
    if (seat.agents.size > 0) return this.#giveUpSlot();
    seat.hasSpareSlot = this.#hasSlot;
    this.#hasSlot = false;
    if (seat.isLeaving) seat.close("its worker is draining");
  }
}
