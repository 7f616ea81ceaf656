import { BYTES_PER_TOKEN } from "../../base/text.js";
import type { AgentSetup, Assignment } from "../../loop/agent.js";
import { type BatchAnswer, Paused, type Permit, type PermitRequest, type Settlement } from "../../loop/host.js";
import type { Fault } from "../../model/faults.js";
import { providerOf } from "../../model/providers.js";
import type { BatchTerms } from "../../transcript/batch-records.js";
import type { ToolDefinition } from "../../transcript/content.js";
import type { LiveAgent, Subscribe } from "../live-agent.js";
import type { RunContext } from "../run-context.js";
import type { Batching } from "./batching.js";
import type { Choice, Postponed } from "./router.js";

/** Beyond these, a child that waits keeps its slot, or a large job would start all its children at once. */
const MAX_WAITING = 10_000;
const MAX_WAITING_WITH_FOLDER = 64;
const MAX_WITHOUT_SLOT = { contexts: MAX_WAITING, folders: MAX_WAITING_WITH_FOLDER };
/** How many rounds of trials a turn waits for. Each may take an hour. */
const MAX_ROUNDS = 4;
const RECONSIDER_MS = 1000;

const NOTICES = {
  scout: "One child runs ahead directly, to show how many turns such a child takes. The others wait for it.",
  direct:
    "Some requests go directly: with the cache, that is likely to cost less than a batch, where hits are not promised.",
  failed: "A request that failed in a batch goes directly, at the full price.",
};

/** What the children of one run have in common. */
export class Waiting {
  readonly withoutSlot = { contexts: 0, folders: 0 };
  readonly told = new Set<string>();
  readonly toolBytes = new WeakMap<ToolDefinition[], number>();
}

interface Surroundings {
  run: RunContext;
  batching: Batching;
  waiting: Waiting;
  live: ReadonlyMap<unknown, LiveAgent>;
}

/** One child's part in a run with batches: the way that each of its turns takes, and its waits. */
export class BatchedChild {
  readonly #around: Surroundings;
  readonly #agent: LiveAgent;
  readonly #hasTools: boolean;
  readonly #sharedTokens: number;
  readonly #holds: keyof typeof MAX_WITHOUT_SLOT;
  /** The permit of the turn under way. */
  #current: { permit: number; isDirect: boolean } | undefined;

  constructor(around: Surroundings, agent: LiveAgent, setup: AgentSetup, { prompt }: Assignment, hasFolder: boolean) {
    this.#around = around;
    this.#agent = agent;
    this.#hasTools = setup.tools.length > 0;
    this.#holds = hasFolder ? "folders" : "contexts";
    const { toolBytes } = around.waiting;
    if (!toolBytes.has(setup.tools)) toolBytes.set(setup.tools, Buffer.byteLength(JSON.stringify(setup.tools)));
    const shared = prompt.slice(0, prompt.findIndex((block) => block.cache_control) + 1).map(({ text }) => text);
    const bytes = Buffer.byteLength(setup.system + shared.join("")) + (toolBytes.get(setup.tools) ?? 0);
    this.#sharedTokens = setup.system ? bytes / BYTES_PER_TOKEN : 0;
  }

  /** Its last request that went in a batch, unless that came to nothing. */
  get claim(): (BatchTerms & { permit: number }) | undefined {
    const { run, batching } = this.#around;
    const claim = run.state.providerBatches.claims.get(this.#agent.node.id);
    return claim && batching.hasReply(this.#agent.node, claim.permit) ? claim : undefined;
  }

  /** The permit for a turn. `admit` takes a request through the gate. */
  async permit(request: PermitRequest, admit: (request: PermitRequest) => Promise<Permit>): Promise<Permit> {
    const { run, batching } = this.#around;
    const { node } = this.#agent;
    const { turn, model } = request;
    if (!turn) return admit(request);
    const { claim } = this;
    // What is paid for comes first, even before mail.
    if (claim?.turn === turn.number)
      return { kind: "granted", id: claim.permit, maxTokens: claim.maxTokens, batch: "out" };

    const priceShare = providerOf(model).batches?.priceShare;
    if (!priceShare || !run.plan.settings.batch) return admit(request);
    if (batching.hasFailed(node, turn.number)) {
      this.#tell(NOTICES.failed);
      return admit(request);
    }
    const { way, risk } = await this.#choose(request, turn, priceShare);
    let permit: Permit | undefined;
    try {
      const batch = way === "direct" ? undefined : { priceShare, turn: turn.number, marks: way, risk };
      permit = await admit({ ...request, batch });
      return permit;
    } finally {
      if (permit?.kind === "granted") this.#current = { permit: permit.id, isDirect: way === "direct" };
      else if (batching.router.end(node)) batching.tellNews();
    }
  }

  /** A direct request has ended. */
  settle(permit: number, settlement: Settlement): void {
    if (this.#current?.permit !== permit) return;
    if (!this.#current.isDirect) return this.#abandon();
    this.#current = undefined;
    const { batching } = this.#around;
    const reply = "fault" in settlement ? undefined : { ...settlement, isLast: settlement.stopReason === "end_turn" };
    if (batching.router.end(this.#agent.node, reply)) batching.tellNews();
  }

  async awaitBatch(permit: number, params: string | null): Promise<BatchAnswer | Fault> {
    const { run, batching } = this.#around;
    const agent = this.#agent;
    const model = run.state.openPermits.get(permit)?.model;
    if (run.state.providerBatches.claims.get(agent.node.id)?.permit !== permit)
      throw new Error(`Permit ${permit} is for no batch of this agent.`);
    if (params !== null && model && !batching.hasReply(agent.node, permit)) batching.post(permit, model, params);
    // It is not blocked, as one is that waits for other agents: its batch will end by itself.
    await this.#steppingAside((keepsSlot) => {
      if (!keepsSlot) agent.giveUpSlot();
      return agent.offTheClock<void>((wake) => batching.onEnd(permit, wake));
    });
    // A run that is pausing still lets a reply be recorded.
    await agent.regainSlot()?.catch((error: unknown) => {
      if (!(error instanceof Paused)) throw error;
    });
    this.#current = undefined;
    return batching.answerTo(agent.node, permit);
  }

  /** Its loop has ended, or was cut off. */
  close(): void {
    const { batching } = this.#around;
    this.#abandon();
    if (batching.router.leave(this.#agent.node)) batching.tellNews();
  }

  #abandon(): void {
    const { batching } = this.#around;
    const current = this.#current;
    this.#current = undefined;
    if (current && !current.isDirect) batching.withdraw(current.permit);
    else if (current && batching.router.end(this.#agent.node)) batching.tellNews();
  }

  async #choose(request: PermitRequest, turn: NonNullable<PermitRequest["turn"]>, priceShare: number): Promise<Choice> {
    const { batching, live } = this.#around;
    const agent = this.#agent;
    const wish = {
      node: agent.node,
      model: request.model,
      priceShare,
      turn: turn.number,
      tokens: turn.tokens,
      sharedTokens: this.#sharedTokens,
      isWarm: request.newInputTokens < turn.tokens,
      hasTools: this.#hasTools,
    };
    let rounds = 0;
    // A child must not keep its slot to wait for one that lacks a slot.
    const mayWait = (until: Postponed["until"]): boolean =>
      until === "trials" ? rounds < MAX_ROUNDS : !(this.#keepsSlot && live.get(until)?.isWaiting);
    for (;;) {
      const choice = batching.router.choose(wish, mayWait);
      if ("way" in choice) {
        if (choice.way === "direct") this.#tell(choice.isScouting ? NOTICES.scout : NOTICES.direct);
        return choice;
      }
      const before = batching.router.rounds;
      await this.#steppingAside((keepsSlot) => {
        const subscribe: Subscribe<void> = (wake) => {
          const timer = keepsSlot ? setTimeout(wake, RECONSIDER_MS) : undefined;
          const unsubscribe = batching.onNews(wake);
          return () => [clearTimeout(timer), unsubscribe()];
        };
        return agent.withoutSlot(subscribe, keepsSlot ? "keeping the slot" : undefined);
      });
      rounds += batching.router.rounds - before;
    }
  }

  get #keepsSlot(): boolean {
    return !this.#agent.isWaiting && this.#around.waiting.withoutSlot[this.#holds] >= MAX_WITHOUT_SLOT[this.#holds];
  }

  async #steppingAside(wait: (keepsSlot: boolean) => Promise<void>): Promise<void> {
    if (this.#keepsSlot) return wait(true);
    const { withoutSlot } = this.#around.waiting;
    withoutSlot[this.#holds]++;
    await wait(false).finally(() => withoutSlot[this.#holds]--);
  }

  #tell(message: string): void {
    const { run, waiting } = this.#around;
    if (!waiting.told.has(message)) run.emit({ type: "notice", message });
    waiting.told.add(message);
  }
}
