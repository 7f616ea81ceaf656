import { awakeNow } from "../../base/time-limit.js";
import type { Fault, FaultKind } from "../../model/faults.js";
import type { Cause } from "../../transcript/cause.js";
import type { LiveAgent } from "../live-agent.js";
import type { RunContext } from "../run-context.js";

const DOUBLINGS = 5;
const MAX_STEPPING_ASIDE = 64;
const MAX_PROBE_MS = 30_000;

/** Faults that no retry mends and that are no child's doing, with what the user can do. */
const FAULTS_OF_THE_RUN: Record<FaultKind & Cause, string> = {
  bad_key: "The API refused the key. Set one that works, and resume.",
  account: "The account cannot make the request. Add credit or lift its limit, and resume.",
  forbidden: "The key is not allowed to make the request. Use another key or model, and resume.",
  unknown_model: "The API has no such model or route. Check the model and the address, and resume.",
};

const isOfTheRun = (kind: FaultKind): kind is FaultKind & Cause => kind in FAULTS_OF_THE_RUN;

/** Decides when a failed request is tried again, and when the run has waited long enough. */
export class Recovery {
  readonly #run: RunContext;
  readonly #live: () => Iterable<LiveAgent>;
  /** Agents that have used up their retries and had no reply since, with what wakes each that is asleep. */
  readonly #parked = new Map<LiveAgent, (() => void) | undefined>();
  /** Since when nothing has succeeded and nothing else could be tried. */
  #outageSince: number | undefined;
  #parkedSinceSuccess = 0;

  constructor(run: RunContext, live: () => Iterable<LiveAgent>) {
    this.#run = run;
    this.#live = live;
  }

  succeeded(agent: LiveAgent): void {
    this.#outageSince = undefined;
    this.#parkedSinceSuccess = 0;
    this.#parked.delete(agent);
    for (const wake of this.#parked.values()) wake?.();
  }

  forget(agent: LiveAgent): void {
    this.#parked.delete(agent);
  }

  async awaitRetry(agent: LiveAgent, fault: Fault, attempt: number): Promise<void> {
    const { maxRetries, retryDelay, waitOutage } = this.#run.plan.settings;
    const patienceMs = waitOutage * 1000;
    const limited = fault.fault === "rate_limit";
    const parks = attempt > maxRetries;
    if (parks) {
      if (!this.#parked.has(agent)) this.#parkedSinceSuccess++;
      this.#parked.set(agent, undefined);
      // Its trouble may be its own, and must not hold up the queue. Once so many fail in a row, it is everyone's.
      if (this.#parkedSinceSuccess <= MAX_STEPPING_ASIDE) agent.giveUpSlot();
    }
    if (limited || (parks && this.#onlyParkedRemain())) this.#outageSince ??= awakeNow();
    const outageMs = this.#outageSince === undefined ? undefined : awakeNow() - this.#outageSince;

    if (isOfTheRun(fault.fault)) this.#run.pause(fault.fault, `${FAULTS_OF_THE_RUN[fault.fault]} (${fault.message})`);
    else if ((fault.retryAfterMs ?? 0) > patienceMs) {
      this.#run.pause(
        "outage",
        `The API asks for a wait of ${Math.ceil((fault.retryAfterMs ?? 0) / 1000)} s, longer than --wait-outage. (${fault.message})`,
      );
    } else if ((limited || parks) && outageMs !== undefined && outageMs >= patienceMs) {
      this.#run.pause(
        "outage",
        `No request has succeeded for ${Math.round(outageMs / 1000)} s of waiting (--wait-outage). Resume when the API is back. (${fault.message})`,
      );
    }
    agent.throwIfHalted();
    // The gate holds every request back for as long as the server asked.
    if (limited || (fault.retryAfterMs !== undefined && !parks)) return;

    const backoffMs = retryDelay * 1000 * 2 ** Math.min(attempt - 1, DOUBLINGS) * (1 - Math.random() / 2);
    if (!parks) return this.#sleep(agent, backoffMs);
    // However many other requests succeed, one that keeps failing is not sent more often than the backoff allows.
    const probeMs = Math.min(
      MAX_PROBE_MS,
      Math.max(backoffMs, patienceMs / 10),
      Math.max(1, patienceMs - (outageMs ?? 0)) + (outageMs === undefined ? backoffMs : 0),
    );
    await Promise.all([this.#sleep(agent, Math.min(backoffMs, probeMs)), this.#sleep(agent, probeMs, true)]);
  }

  #onlyParkedRemain(): boolean {
    return [...this.#live()].every((agent) => agent.isWaiting || this.#parked.has(agent));
  }

  #sleep(agent: LiveAgent, ms: number, untilSuccess = false): Promise<void> {
    return agent.offTheClock((wake) => {
      if (untilSuccess) this.#parked.set(agent, wake);
      const timer = setTimeout(wake, ms);
      return () => clearTimeout(timer);
    });
  }
}
