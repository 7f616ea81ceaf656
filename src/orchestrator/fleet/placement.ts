import { messageOf } from "../../base/errors.js";
import type { Judgement } from "../../checks/judgement.js";
import { Paused } from "../../loop/host.js";
import type { Outcome } from "../../transcript/outcome.js";
import type { AgentJob } from "../../worker/agent-thread.js";
import type { CrashHistory } from "../../worker/pool.js";
import type { FolderOffer, Needs, WorkerApi } from "../../worker/queue/messages.js";
import { PeerLost, type Takes } from "../../worker/queue/peer.js";
import type { Original } from "../../workspace/original.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import { RemoteAgent } from "./remote-agent.js";
import type { Seat } from "./seat.js";
import type { Seating } from "./seating.js";

/** A check that brings down its worker is not tried on the whole fleet. */
const MAX_WORKERS_FOR_A_CHECK = 5;

/** A folder here, and what a worker needs to know to mirror it. */
export interface Site {
  needs: Needs;
  /** Called for each seat. */
  describe(): Promise<{ original: Original; folder: FolderOffer }>;
}

/** Keeps a folder on some worker for as long as it is needed: on another, if the first is lost. */
export class Placement {
  readonly #run: RunContext;
  readonly #seating: Seating;
  readonly #site: Site;
  #released = new AbortController();
  #seat: Seat | undefined;
  #opening: Promise<Seat> | undefined;

  constructor(run: RunContext, seating: Seating, site: Site) {
    this.#run = run;
    this.#seating = seating;
    this.#site = site;
  }

  /** The seat, once a worker has the folder ready. Rejects if `signal` aborts or the run pauses first. */
  ready(signal: AbortSignal): Promise<Seat> {
    signal.throwIfAborted();
    if (!this.#opening && this.#seat?.isUsable) return Promise.resolve(this.#seat);
    if (!this.#opening) {
      const opening = this.#open(this.#released.signal).finally(() => {
        if (this.#opening === opening) this.#opening = undefined;
      });
      this.#opening = opening;
    }
    const opening = this.#opening;
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort);
      void opening.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
    });
  }

  async run(agent: LiveAgent, job: AgentJob, crashes: CrashHistory): Promise<Outcome> {
    const seat = await agent.whileClockStands(this.ready(agent.signal));
    return new RemoteAgent(this.#run, seat, agent, job).run(crashes);
  }

  /** Runs one of a suite's checks on the files as they are here now. */
  async judge(request: Takes<WorkerApi, "judge">, signal: AbortSignal): Promise<Judgement> {
    const abort = (): void => this.release();
    signal.addEventListener("abort", abort);
    try {
      for (let workers = 1; ; workers++) {
        const seat = await this.ready(signal);
        try {
          if (!seat.hasSpareSlot) await seat.peer.ask("takeSlot", undefined);
          seat.hasSpareSlot = true;
          return await seat.peer.ask("judge", request);
        } catch (error) {
          if (!(error instanceof PeerLost) || workers === MAX_WORKERS_FOR_A_CHECK) throw error;
        }
      }
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  /** Gives the seat back. Another is taken if the folder is needed again. */
  release(): void {
    this.#released.abort(new Error("The seat is no longer needed."));
    this.#released = new AbortController();
    this.#opening = undefined;
    this.#seat?.close("its work is done");
  }

  async #open(released: AbortSignal): Promise<Seat> {
    for (;;) {
      // Two workers must never save to one folder.
      await this.#seat?.finished;
      const seat = await this.#seating.take(released);
      this.#seat = seat;
      if (released.aborted) seat.close("it is not needed");
      const { original, folder } = await this.#site.describe().catch((error: unknown) => {
        seat.close("the files could not be read");
        throw new Paused(`The files could not be made ready for a worker: ${messageOf(error)}`);
      });
      const opened = await seat.open(original, folder, this.#site.needs);
      if (!opened) continue;
      if (!opened.setupProblem) return seat;
      seat.close("its set-up failed");
      throw new Error(opened.setupProblem);
    }
  }
}
