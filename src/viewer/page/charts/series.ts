import type { AgentRow, LimitStep } from "../../protocol.js";
import { eachSpan } from "../run-model.js";

export type Point = [time: number, value: number];

const BUCKETS = 120;
const CACHE_BUCKETS = 40;

function bucketOf(time: number, end: number, buckets: number): number {
  return Math.min(buckets - 1, Math.floor((time / end) * buckets));
}

export function costOverTime(rows: readonly AgentRow[], end: number): Point[] {
  const spent = new Float64Array(BUCKETS);
  for (const { requests } of rows) {
    for (const [time, usd] of requests) {
      const at = bucketOf(time, end, BUCKETS);
      spent[at] = (spent[at] ?? 0) + usd;
    }
  }
  let total = 0;
  return [[0, 0], ...[...spent].map((usd, at): Point => [((at + 1) / BUCKETS) * end, (total += usd)])];
}

/** The share of prompt tokens that came from the cache, in each stretch of time that had a request. */
export function cacheOverTime(rows: readonly AgentRow[], end: number): Point[] {
  const buckets = Array.from({ length: CACHE_BUCKETS }, () => ({ all: 0, cached: 0 }));
  for (const [time, , all, cached] of rows.flatMap(({ requests }) => requests)) {
    const bucket = buckets[bucketOf(time, end, CACHE_BUCKETS)] ?? { all, cached };
    bucket.all += all;
    bucket.cached += cached;
  }
  return buckets.flatMap(({ all, cached }, at): Point[] =>
    all > 0 ? [[((at + 0.5) / CACHE_BUCKETS) * end, cached / all]] : [],
  );
}

/** The most children that were at work at once, in each stretch of time. */
export function inFlightOverTime(rows: readonly AgentRow[], end: number): Point[] {
  const changes = new Map<number, number>();
  const change = (time: number, by: number): unknown => changes.set(time, (changes.get(time) ?? 0) + by);
  for (const { marks } of rows.slice(1)) {
    eachSpan(marks, Number.POSITIVE_INFINITY, (activity, from, to) => {
      if (activity !== "model" && activity !== "tool") return;
      change(from, 1);
      change(to, -1);
    });
  }
  const times = [...changes.keys()].sort((a, b) => b - a);
  let level = 0;
  return Array.from({ length: BUCKETS }, (_, at): Point[] => {
    const until = ((at + 1) / BUCKETS) * end;
    let peak = level;
    while ((times.at(-1) ?? until) < until) {
      level += changes.get(times.pop() ?? 0) ?? 0;
      peak = Math.max(peak, level);
    }
    return [
      [(at / BUCKETS) * end, peak],
      [until, peak],
    ];
  }).flat();
}

export function concurrencyOverTime(steps: readonly LimitStep[], end: number): Point[] {
  return steps.flatMap(({ time, limits: { concurrency } }, at): Point[] =>
    // A damaged header holds no limits.
    concurrency
      ? [
          [time, concurrency],
          [steps[at + 1]?.time ?? end, concurrency],
        ]
      : [],
  );
}

export function contextByTurn({ requests }: AgentRow): Point[] {
  return requests.filter(([, , , , isTurn]) => isTurn).map(([, , tokens], at) => [at + 1, tokens]);
}
