// What a run has seen of its children's requests, from which it expects the next.
import type { Turn } from "./prices.js";

/** How many standard errors a hit rate is taken to be off by, at most. */
const DOUBT = 2;
const TURNS_AHEAD = 24;
/** Of a turn that no child has reached. */
const USUALLY_GOES_ON = 0.8;

export class HitRate {
  #hits = 0;
  #tries = 0;

  add(isHit: boolean): void {
    this.#tries++;
    if (isHit) this.#hits++;
  }

  /** The ends of Wilson's interval, which are 0 and 1 before any try. */
  bound(side: -1 | 1): number {
    const [hits, tries, square] = [this.#hits, this.#tries, DOUBT ** 2];
    const spread = DOUBT * Math.sqrt((tries && (hits * (tries - hits)) / tries) + square / 4);
    return Math.min(1, Math.max(0, (hits + square / 2 + side * spread) / (tries + square)));
  }
}

interface Sums {
  replies: number;
  lastReplies: number;
  outputTokens: number;
  /** By how much the prompt had grown since the turn before. */
  growth: number;
}

/** How long alike children work, and how much they read and write in each turn. */
export class Habits {
  readonly #byTurn = new Map<number, Sums>();

  add(turn: number, outputTokens: number, growth: number, isLast: boolean): void {
    const sums = this.#byTurn.get(turn) ?? { replies: 0, lastReplies: 0, outputTokens: 0, growth: 0 };
    this.#byTurn.set(turn, sums);
    sums.replies++;
    sums.lastReplies += Number(isLast);
    sums.outputTokens += outputTokens;
    sums.growth += growth;
  }

  /** Turn number `first`, whose prompt has `promptTokens`, and those that may follow it. */
  expect(first: number, promptTokens: number, canGoOn: boolean): Turn[] {
    const turns: Turn[] = [];
    let known = this.#byTurn.get(first - 1);
    for (let turn = first, tokens = promptTokens; turns.length < TURNS_AHEAD; turn++) {
      const sums = this.#byTurn.get(turn);
      known = sums ?? known;
      const { replies = 1, outputTokens = 0, growth = 0 } = known ?? {};
      if (turn > first) tokens += growth / replies;
      const goesOn = !canGoOn ? 0 : sums ? 1 - sums.lastReplies / sums.replies : USUALLY_GOES_ON;
      turns.push({ promptTokens: tokens, outputTokens: outputTokens / replies, goesOn });
      if (goesOn === 0) break;
    }
    return turns;
  }
}
