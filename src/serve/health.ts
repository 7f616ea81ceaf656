import { awakeNow } from "../base/time-limit.js";
import type { Fault, FaultKind } from "../model/faults.js";
import type { Log } from "./log.js";

/** Faults of the worker's key, which no retry mends. */
const OF_THE_KEY: ReadonlySet<FaultKind> = new Set(["bad_key", "account", "forbidden", "unknown_model"]);
const OF_THE_WAY: ReadonlySet<FaultKind> = new Set(["connection", "server", "stall", "incomplete"]);
/** One request must fail so often, with no reply to any other meanwhile. */
const MAX_FAULTS = 3;
const FIRST_REST_MS = 5000;
const MAX_REST_MS = 60_000;

/**
 * Whether a worker's API answers. Nothing free can tell that it does again, so a sick worker takes one job as a trial
 * after each rest, and the rests grow.
 */
export class Health {
  readonly #log: Log;
  #faultsInARow = 0;
  #rest: { ms: number; until: number } | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  get isSick(): boolean {
    return this.#rest !== undefined;
  }

  get isResting(): boolean {
    return awakeNow() < (this.#rest?.until ?? 0);
  }

  succeeded(): void {
    if (this.#rest) this.#log("info", "Its API answers again.");
    this.#faultsInARow = 0;
    this.#rest = undefined;
  }

  /** `attempt` counts the failures of this one request. Whether its agent had better go elsewhere. */
  failed({ fault, message }: Fault, attempt: number): boolean {
    if (!OF_THE_KEY.has(fault) && !OF_THE_WAY.has(fault)) return false;
    this.#faultsInARow++;
    if (!this.#rest && (OF_THE_KEY.has(fault) || Math.min(attempt, this.#faultsInARow) >= MAX_FAULTS)) {
      this.#log("warning", `Its API fails, so it leaves jobs to workers that are well: ${message}`);
      this.#restFor(FIRST_REST_MS);
    }
    return this.isSick;
  }

  tookJob(): void {
    if (this.#rest && !this.isResting) this.#restFor(Math.min(this.#rest.ms * 2, MAX_REST_MS));
  }

  #restFor(ms: number): void {
    this.#rest = { ms, until: awakeNow() + ms };
  }
}
