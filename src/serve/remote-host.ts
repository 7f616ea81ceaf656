import { messageOf } from "../base/errors.js";
import { takeFirst } from "../base/lists.js";
import { Lock } from "../base/lock.js";
import type { LoopEvent } from "../loop/events.js";
import { type Host, type Letter, Paused, type Permit, type PermitRequest, type Settlement } from "../loop/host.js";
import { OUTPUT_TOKENS } from "../config/options.js";
import type { Fault } from "../model/faults.js";
import { acquireResource } from "../orchestrator/resources.js";
import type { Resource } from "../tools/tool.js";
import { type Reservation, type Settle, Spent } from "./allowance.js";
import type { Machine } from "./machine.js";
import { type ShippingTarget, Shipping } from "./shipping.js";

/** What a remote host needs of the worker beyond its machine. */
export interface Hosting {
  machine: Machine;
  name: string;
  /** Aborted, with the reason, when agents are to be handed back. */
  leaving: AbortSignal;
  leave: (why: string) => void;
}

/** The same for one seat, whose agents leave together since they share a folder. */
export interface SeatHosting extends Hosting {
  vacate(why: string): void;
}

/** Events that tell of no record, and so need not wait for one to be sent. */
const FLEETING: ReadonlySet<LoopEvent["type"]> = new Set(["delta", "request_start"]);

/** One agent of a run elsewhere, while it is on this worker: its `Host`, which is the run's, over the queue. */
export class RemoteHost {
  /** It stands still because the worker is leaving, and the run should send it elsewhere. */
  isHandedBack = false;
  readonly controller = new AbortController();
  readonly host: Host;
  readonly #hosting: SeatHosting;
  readonly #route: ShippingTarget;
  readonly #shipping: Shipping;
  /** All that the run hears of this agent keeps its order, though some of it waits for git. */
  readonly #lane = new Lock();
  readonly #reservations: { permit: number; settle: Settle }[] = [];
  readonly #locks: { resource: Resource; release(): void }[] = [];
  /** Why what it did could not be saved. */
  #failure: unknown;

  constructor(hosting: SeatHosting, route: ShippingTarget, transcript: string) {
    this.#hosting = hosting;
    this.#route = route;
    this.#shipping = new Shipping(route, transcript);
    this.host = {
      permit: (request) => this.#permit(request),
      responseStarted: (...args) => this.#tell("responseStarted", args),
      patience: (...args) => this.#ask("patience", args),
      settle: (permit, settlement) => this.#settle(permit, settlement),
      awaitBatch: (...args) => this.#unlessLeaving(() => this.#awaitBatch(args)),
      awaitRetry: (fault, attempt) => this.#awaitRetry(fault, attempt),
      awaitMail: (...args) => this.#wait("awaitMail", args, (letters: Letter[]) => letters.length > 0),
      runHooks: (...args) => this.#withFiles("runHooks", args),
      ask: (...args) => this.#unlessLeaving(() => this.#ask("ask", args)),
      land: (...args) => this.#withFiles("land", args, (obstacle) => obstacle !== undefined, "always"),
      objectionToCheck: (...args) => this.#unlessLeaving(() => this.#ask("objectionToCheck", args, "always")),
      lock: (resource) => this.#lock(resource),
      unlock: (resource) => this.#unlock(resource),
      watch: () => Promise.resolve(undefined),
      unwatch: () => Promise.resolve({ changed: [], complete: false }),
      startChildren: (...args) => this.#wait("startChildren", args),
      messageChild: (...args) => this.#wait("messageChild", args),
      stopChild: (...args) => this.#wait("stopChild", args),
      hasCall: (...args) => this.#ask("hasCall", args),
      listChildren: () => this.#ask("listChildren", []),
      callTool: (...args) => this.#ask("callTool", args),
    };
  }

  /** Fetches its scratch folder, and the saved outputs that its history or its task names. */
  async arrive(transcript: string, prompt: string): Promise<void> {
    await this.#shipping.scratch.arrive(transcript);
    await this.#shipping.fetchOutputsIn(transcript + prompt);
  }

  readonly emit = (event: LoopEvent): void => {
    const { peer, ticket, toRun } = this.#route;
    const tell = (): void => peer.tell("event", { ticket, event: toRun(event) });
    void this.#inTurn(FLEETING.has(event.type) ? async () => tell() : () => this.#shipping.send().then(tell));
  };

  /** Sends all that is left, and lets go of what the agent held. Throws if its work could not be saved. */
  async depart(): Promise<void> {
    // If its thread was lost, it may still be in line for money or a lock.
    this.controller.abort({ status: "paused", error: "The agent's loop has ended." });
    for (const lock of this.#locks.splice(0)) lock.release();
    for (const { settle } of this.#reservations.splice(0)) settle({ fault: "aborted", message: "", maybeBilled: true });
    await this.#inTurn(async () => {
      this.#shipping.sendOutputs();
      this.#shipping.scratch.send();
      await this.#shipping.send("always");
    });
    this.#shipping.scratch.depart();
    if (this.#failure) throw this.#failure;
  }

  /** After a failure nothing more is sent, or the run would have results without their files. */
  #inTurn(step: () => Promise<unknown>): Promise<void> {
    return this.#lane.run(async () => {
      if (this.#failure) return;
      await step().catch((error: unknown) => {
        this.#failure = error;
        this.controller.abort({ status: "paused", error: messageOf(error) });
      });
    });
  }

  #tell(method: keyof Host, args: unknown[]): void {
    const { peer, ticket } = this.#route;
    void this.#inTurn(() => this.#shipping.send().then(() => peer.tell("host", { ticket, call: { method, args } })));
  }

  #call<Answer>(method: keyof Host, args: unknown[]): Promise<Answer> {
    const { peer, ticket, toRun } = this.#route;
    return peer.ask("host", { ticket, call: { method, args: toRun(args) } }) as Promise<Answer>;
  }

  /** The run first gets all that the agent has written. */
  async #ask<Answer>(method: keyof Host, args: unknown[], files?: "if changing" | "always"): Promise<Answer> {
    await this.#inTurn(() => this.#shipping.send(files));
    if (this.#failure) throw this.#failure;
    return this.#received(await this.#call<Answer>(method, args), method === "runHooks");
  }

  async #received<Answer>(answer: Answer, isFromHooks = false): Promise<Answer> {
    await this.#shipping.fetchOutputsIn(JSON.stringify(answer) ?? "");
    return (isFromHooks ? this.#route.hooksToWorker : this.#route.toWorker)(answer);
  }

  /** For a call in which the run may read the agent's files, or change them. */
  async #withFiles<Answer>(
    method: keyof Host,
    args: unknown[],
    mayHaveChanged: (answer: Answer) => boolean = () => true,
    files: "if changing" | "always" = "if changing",
  ): Promise<Answer> {
    const answer = await this.#ask<Answer>(method, args, files);
    if (mayHaveChanged(answer)) await this.#pull();
    return answer;
  }

  async #pull(): Promise<void> {
    await this.#inTurn(async () => this.#route.replica?.sync({ pull: true }));
    if (this.#failure) throw this.#failure;
  }

  #wait<Answer>(method: keyof Host, args: unknown[], mayHaveChanged?: (answer: Answer) => boolean): Promise<Answer> {
    return this.#unlessLeaving(() => this.#withFiles(method, args, mayHaveChanged));
  }

  /** For what the agent can as well ask again on another worker. */
  #unlessLeaving<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    const { leaving } = this.#hosting;
    if (leaving.aborted) return Promise.reject(this.#handBack());
    return new Promise((resolve, reject) => {
      const leave = (): void => reject(this.#handBack());
      leaving.addEventListener("abort", leave);
      void call()
        .then(resolve, reject)
        .finally(() => leaving.removeEventListener("abort", leave));
    });
  }

  #handBack(): Paused {
    this.isHandedBack = true;
    return new Paused("Its worker is leaving.");
  }

  /** It goes ahead of files that are still being saved: the reply, which is what the run must not lose, comes after them. */
  async #permit(request: PermitRequest): Promise<Permit> {
    const { machine, leaving } = this.#hosting;
    if (request.renewal && (leaving.aborted || machine.allowance.isCapped)) return { kind: "declined" };
    if (leaving.aborted) throw this.#handBack();
    void this.#inTurn(() => this.#shipping.send());
    const permit = await this.#call<Permit>("permit", [request]);
    if (permit.kind === "mail") await this.#pull();
    if (permit.kind !== "granted") return this.#received(permit);
    // A batch goes with the run's key, so this worker's money and rates are not touched.
    if (permit.batch) return permit;
    const granted = Math.min(
      permit.maxTokens,
      Math.max(request.maxTokens, this.#hosting.machine.plan.settings.maxOutputTokens ? 0 : OUTPUT_TOKENS.long),
    );
    const { maxTokens, isCeiling } = await this.#reserve(permit.id, { ...request, maxTokens: granted });
    return { ...permit, maxTokens, isCeiling: maxTokens < granted ? isCeiling : permit.isCeiling };
  }

  /** It comes last: an agent that held the worker's money while it waited for a slot would stop whoever has that slot. */
  async #reserve(permit: number, request: PermitRequest): Promise<Reservation> {
    try {
      const reservation = await this.#hosting.machine.allowance.reserve(this, request, this.controller.signal);
      this.#reservations.push({ permit, settle: reservation.settle });
      return reservation;
    } catch (error) {
      this.#tell("settle", [permit, { fault: "aborted", message: "", maybeBilled: false }]);
      if (!(error instanceof Spent)) throw error;
      this.#hosting.leave(error.message);
      throw this.#handBack();
    }
  }

  #settle(permit: number, settlement: Settlement): void {
    takeFirst(this.#reservations, (each) => each.permit === permit)?.settle(settlement);
    if (!("fault" in settlement)) this.#hosting.machine.health.succeeded();
    this.#tell("settle", [permit, settlement]);
  }

  /** No path is rewritten, in either direction: a history must stay byte for byte as it was. */
  async #awaitBatch(args: unknown[]): ReturnType<Host["awaitBatch"]> {
    const { peer, ticket } = this.#route;
    await this.#inTurn(() => this.#shipping.send());
    if (this.#failure) throw this.#failure;
    return peer.ask("host", { ticket, call: { method: "awaitBatch", args } }) as ReturnType<Host["awaitBatch"]>;
  }

  async #awaitRetry(fault: Fault, attempt: number): Promise<void> {
    const hosting = this.#hosting;
    const isSick = hosting.machine.health.failed(fault, attempt);
    if (isSick && (await this.#route.peer.ask("mayMove", { why: fault.message }))) hosting.vacate("its API fails");
    return this.#unlessLeaving(() => this.#ask("awaitRetry", [this.#named(fault), attempt]));
  }

  /** The key and the address are this worker's, so whoever reads of the fault must know where to look. */
  #named(fault: Fault): Fault {
    return { ...fault, message: `on worker ${this.#hosting.name}: ${fault.message}` };
  }

  /**
   * Files and shells are this machine's. A command also waits for the run, which then has its start on record and has
   * not given this worker up. A change to a file waits only until the last one is saved.
   */
  async #lock(resource: Resource): Promise<void> {
    const { signal } = this.controller;
    if (resource === "shell") await this.#ask("lock", [resource]);
    else await this.#inTurn(() => this.#shipping.send());
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const giveUp = (): void => reject(new Error("The agent was stopped."));
      signal.addEventListener("abort", giveUp);
      const release = acquireResource(resource, this.#hosting.machine.shells, () => {
        signal.removeEventListener("abort", giveUp);
        resolve();
      });
      this.#locks.push({ resource, release });
    });
  }

  #unlock(resource: Resource): void {
    takeFirst(this.#locks, (lock) => lock.resource === resource)?.release();
    if (resource === "shell") this.#tell("unlock", [resource]);
  }
}
