import { getOrAdd } from "../../base/lists.js";
import type { AgentNode } from "../../transcript/agent-node.js";
import type { BatchTerms } from "../../transcript/batch-records.js";
import { readRunRecords } from "../../transcript/run-journal.js";
import { CACHE_MS, cachedTokens, promptTokens, type Usage } from "../../transcript/usage.js";
import type { RunContext } from "../run-context.js";
import { Habits, HitRate } from "./experience.js";
import { cheapest, costsOf, directCostOf, type Hits, type Outlook, type Way } from "./prices.js";

/** What may be lost in finding out how often batches hit the cache: shares of a job's usual cost, and of its sure saving. */
const TRIAL_SHARE = { ofCost: 0.02, ofSaving: 0.5 };
/** A small job of children this short has too little to take a share of, so this many of its requests may always try. */
const SHORT = { turns: 3, trials: 16 };
/** A scout that has got this far has shown that its kind works long. */
const SCOUT_TURNS = 12;
/** No model caches a shorter prefix. */
const MIN_CACHED_TOKENS = 512;
const WARM_MS = CACHE_MS["5m"] - 30_000;

/** A child's next turn. Its sizes are estimates. */
export interface Wish {
  node: AgentNode;
  model: string;
  priceShare: number;
  turn: number;
  tokens: number;
  sharedTokens: number;
  /** The cache still holds its last request, if that went directly. */
  isWarm: boolean;
  hasTools: boolean;
}

export type Choice = { way: Way; risk?: BatchTerms["risk"]; isScouting?: true };
/** A better choice can be made once that child has had its say, or once trials have come back. */
export type Postponed = { until: AgentNode | "trials" };

/** Children that are taken to be alike. */
class Cohort {
  readonly habits = new Habits();
  readonly members = new Set<AgentNode>();
  /** It runs ahead alone, and directly. Until it has shown how its kind works, no way can be priced. */
  scout: AgentNode | undefined;
  isScouted = false;
  /** It writes what all share to a cache that has gone cold, for the others to read. */
  leader: AgentNode | undefined;
  warmUntil = 0;
  /** Tokens that the API counts for each one estimated. */
  scale = 1;
  /** What so many children may risk in trials. */
  readonly stake = { usd: 0, children: 0 };
  trials = 0;
  riskedUsd = 0;
}

interface UnderWay extends Choice {
  turn: number;
  estimate?: number;
}

/**
 * Chooses for each turn between a batch and a direct request. A batch halves every price, but one that misses the cache
 * pays for the whole prompt again, where a direct request would read it for a twentieth.
 */
export class Router {
  /** How often all the trials that were out have come back. */
  rounds = 0;
  readonly #run: RunContext;
  readonly #cohorts = new Map<string, Cohort>();
  readonly #hits = { shared: new HitRate(), history: new HitRate() };
  readonly #underWay = new Map<AgentNode, UnderWay>();
  readonly #last = new WeakMap<AgentNode, Outlook["last"] & { turn: number; cached: number }>();
  #trialsOut = 0;

  constructor(run: RunContext) {
    this.#run = run;
    if (run.state.byModel.size + run.state.openPermits.size > 0) this.#recall();
  }

  /** `mayWait` says whether the child can be kept waiting for that. A choice must be followed by `end`. */
  choose(wish: Wish, mayWait: (until: Postponed["until"]) => boolean): Choice | Postponed {
    const { node, turn } = wish;
    const cohort = this.#cohortOf(node);
    cohort.members.add(node);
    const isScouting = wish.hasTools && !cohort.isScouted;
    if (isScouting && (cohort.scout ??= node) !== node && mayWait(cohort.scout)) return { until: cohort.scout };
    const choice: Choice | Postponed = isScouting
      ? { way: "direct", isScouting }
      : this.#price(wish, cohort, mayWait("trials"));
    if ("until" in choice) return choice;
    const isCold = choice.way === "direct" && !wish.isWarm && Date.now() > cohort.warmUntil;
    if (isCold && (cohort.leader ??= node) !== node && mayWait(cohort.leader)) return { until: cohort.leader };
    this.#begin(node, { ...choice, turn, estimate: wish.tokens });
    return choice;
  }

  /** The request that was chosen has its reply, or will get none. Whether that may move a child that was postponed. */
  end(node: AgentNode, reply?: { usage: Usage; isLast: boolean }): boolean {
    const request = this.#underWay.get(node);
    if (!request) return false;
    this.#underWay.delete(node);
    const cohort = this.#cohortOf(node);
    const { way, risk, turn } = request;
    const [wasScouted, wasLeader] = [cohort.isScouted, cohort.leader === node];
    if (wasLeader) cohort.leader = undefined;
    const isHit = reply && this.#learn(node, cohort, request, reply);
    if (risk) {
      if (--this.#trialsOut === 0) this.rounds++;
      cohort.riskedUsd -= !reply ? risk.ifMissed : isHit ? risk.ifMissed - risk.ifHit : 0;
    }
    if (reply && way === "direct") cohort.warmUntil = Date.now() + WARM_MS;
    if (reply && (reply.isLast || turn >= SCOUT_TURNS)) cohort.isScouted = true;
    return wasLeader || wasScouted !== cohort.isScouted || (risk !== undefined && this.#trialsOut === 0);
  }

  /** The child's loop has ended. Whether others were waiting for it. */
  leave(node: AgentNode): boolean {
    const cohort = this.#cohortOf(node);
    if (cohort.scout !== node || cohort.isScouted) return false;
    cohort.isScouted = true;
    return true;
  }

  #cohortOf(node: AgentNode): Cohort {
    const { agentType, scope, call } = node.spawn ?? {};
    const key = [this.#run.state.modelFor(node), agentType, node.depth, scope, call?.phase].join("\n");
    return getOrAdd(this.#cohorts, key, () => new Cohort());
  }

  #begin(node: AgentNode, request: UnderWay): void {
    this.end(node);
    this.#underWay.set(node, request);
    if (!request.risk) return;
    const cohort = this.#cohortOf(node);
    this.#trialsOut++;
    cohort.trials++;
    cohort.riskedUsd += request.risk.ifMissed;
  }

  #bound(side: -1 | 1): Hits {
    return { shared: this.#hits.shared.bound(side), history: this.#hits.history.bound(side) };
  }

  #outlookOf({ node, model, priceShare, turn, tokens, sharedTokens, isWarm, hasTools }: Wish, cohort: Cohort): Outlook {
    const last = this.#last.get(node);
    const shared = sharedTokens * cohort.scale;
    // A history that has shrunk was compacted, and the cache has none of it.
    const isCached = last && last.promptTokens <= tokens && (last.way !== "direct" || isWarm);
    return {
      model: this.#run.sessionOf(node).models.info(model),
      priceShare,
      sharedTokens: shared < MIN_CACHED_TOKENS ? 0 : shared,
      last: isCached ? last : { way: "none", promptTokens: 0 },
      turns: cohort.habits.expect(turn, turn === 1 ? tokens * cohort.scale : tokens, hasTools),
    };
  }

  /** The way that is cheapest at the lowest likely hit rate or, as a trial, the one that would be at the highest. */
  #price(wish: Wish, cohort: Cohort, mayWait: boolean): Choice | Postponed {
    const outlook = this.#outlookOf(wish, cohort);
    const low = this.#bound(-1);
    const atWorst = costsOf(outlook, low);
    const [hoped, safe] = [cheapest(costsOf(outlook, this.#bound(1))), cheapest(atWorst)];
    if (hoped === safe || hoped === "direct") return { way: safe };

    const lossAt = (hit: number): number =>
      Math.max(0, costsOf(outlook, low, { shared: hit, history: hit })[hoped] - atWorst[safe]);
    const risk = { ifHit: lossAt(1), ifMissed: lossAt(0) };
    const { stake, members } = cohort;
    if (wish.turn === 1 || stake.children === 0) {
      const usual = directCostOf(outlook);
      stake.usd += usual * TRIAL_SHARE.ofCost + (usual - atWorst[safe]) * TRIAL_SHARE.ofSaving;
      stake.children++;
    }
    const isAffordable = cohort.riskedUsd + risk.ifMissed <= (members.size * stake.usd) / stake.children;
    const isShort = wish.turn - 1 + outlook.turns.length <= SHORT.turns && cohort.trials < SHORT.trials;
    if (isAffordable || isShort) return { way: hoped, risk };
    // A child whose history is in the cache would lose that by waiting.
    const waits = safe === "direct" && mayWait && this.#trialsOut > 0 && outlook.last.way !== "direct";
    return waits ? { until: "trials" } : { way: safe };
  }

  /** Whether the request read from the cache all that it could have. */
  #learn(node: AgentNode, cohort: Cohort, request: UnderWay, reply: { usage: Usage; isLast: boolean }): boolean {
    const { way, turn, estimate } = request;
    const { usage, isLast } = reply;
    const [tokens, read] = [promptTokens(usage), usage.cache_read_input_tokens];
    const last = this.#last.get(node);
    this.#last.set(node, { way, turn, promptTokens: tokens, cached: cachedTokens(usage) });
    cohort.habits.add(turn, usage.output_tokens, Math.max(0, tokens - (last?.promptTokens ?? tokens)), isLast);
    if (turn === 1 && estimate && tokens > 0) cohort.scale = tokens / estimate;
    if (way === "direct" || cachedTokens(usage) === 0) return false;
    this.#hits.shared.add(read > 0);
    const couldReadHistory = way === "all" && (last?.way === "all" || last?.way === "direct");
    if (!couldReadHistory || last.promptTokens > tokens) return read > 0;
    // Early in a child's life, what it shares is nearly all of its history, and must not pass for it.
    const isHit = read >= last.cached;
    this.#hits.history.add(isHit);
    return isHit;
  }

  /** Learns again what earlier processes of the run did, so that a resume repeats neither scouts nor trials. */
  #recall(): void {
    const { state, dir } = this.#run;
    const begun = new Map<AgentNode, number>();
    for (const record of readRunRecords(dir, () => undefined)) {
      if (record.type !== "permit" && record.type !== "settle") continue;
      const node = state.agents.get(record.agentId);
      if (!node?.parent || record.model !== node.model) continue;
      const turn = this.#underWay.get(node)?.turn ?? (this.#last.get(node)?.turn ?? 0) + 1;
      if (record.type === "permit") {
        const { batch } = record;
        begun.set(node, record.n);
        this.#begin(node, batch ? { way: batch.marks, risk: batch.risk, turn: batch.turn } : { way: "direct", turn });
      } else if (begun.get(node) === record.permit) {
        const isLast = node.status === "completed" && turn === node.outcome?.turns;
        this.end(node, promptTokens(record.usage) > 0 ? { usage: record.usage, isLast } : undefined);
      }
    }
    const out = new Set([...state.providerBatches.open.values()].flatMap(({ permits }) => permits));
    for (const [node, permit] of begun) if (!out.has(permit)) this.end(node);
    for (const cohort of this.#cohorts.values()) cohort.warmUntil = 0;
  }
}
