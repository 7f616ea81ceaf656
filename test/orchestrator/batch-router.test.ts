import fc from "fast-check";
import { expect, test } from "vitest";
import { assumedInfo, costOf } from "../../src/model/catalog.js";
import { Router } from "../../src/orchestrator/batches/router.js";
import { fullOnly, rounds } from "../support/extent.js";
import { seeded } from "../support/seeded.js";

const workloads = fc.record({
  children: fc.integer({ min: 1, max: 60 }),
  model: fc.constantFrom("claude-sonnet-5-6", "claude-haiku-4-5"),
  shared: fc.constantFrom(1800, 5000, 30_000),
  own: fc.constantFrom(100, 2000, 20_000),
  result: fc.constantFrom(20, 300, 2000, 8000),
  output: fc.constantFrom(10, 100, 500, 3000),
  hitRate: fc.constantFrom(0, 0.5, 0.95),
  /** What a batch leaves of a child's own history: all of it, nothing for a direct request, or nothing at all. */
  lapses: fc.constantFrom("never", "for direct", "always"),
  seed: fc.integer({ min: 1, max: 1000 }),
});
type Workload = typeof workloads extends fc.Arbitrary<infer Value> ? Value : never;

/** The bill for ten turns of each child. All that is out comes back at once, when no child can move. */
function bill({ children, model, shared, own, result, output, hitRate, lapses, seed }: Workload, batch: boolean) {
  const info = assumedInfo(model);
  const run = {
    state: { byModel: new Map(), openPermits: new Map(), modelFor: () => model },
    sessionOf: () => ({ models: { info: () => info } }),
  };
  const router = new Router(run as never);
  const random = seeded(seed);
  const all = Array.from({ length: children }, () => ({ node: {} as never, turn: 1, last: "none", rounds: 0 }));
  const tokensAt = (turn: number) => shared + own + (turn - 1) * (result + output);
  let usd = 0;

  function answer(child: (typeof all)[0], way: string) {
    const { turn, last } = child;
    const tokens = tokensAt(turn);
    const isDirect = way === "direct";
    const hasLapsed = isDirect ? last === "all" && lapses !== "never" : lapses === "always";
    const held = (last === "direct" || last === "all") && !hasLapsed ? tokensAt(turn - 1) : usd > 0 ? shared : 0;
    const marked = { none: 0, shared }[way] ?? tokens;
    const read = isDirect || random(1000) < hitRate * 1000 ? Math.min(held, marked) : 0;
    const usage = {
      input_tokens: tokens - marked,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: marked - read,
      output_tokens: output,
    };
    usd += (costOf(info, usage) as number) * (isDirect ? 1 : 0.5);
    router.end(child.node, { usage, isLast: turn === 10 });
    Object.assign(child, { turn: turn + 1, last: way, rounds: 0 });
  }

  const out = new Map<(typeof all)[0], string>();
  while (all.some(({ turn }) => turn <= 10)) {
    let hasMoved = false;
    for (const child of all.filter((each) => each.turn <= 10 && !out.has(each))) {
      const { node, turn, last } = child;
      const sizes = { tokens: tokensAt(turn), sharedTokens: shared, isWarm: last === "direct" };
      const wish = { node, model, turn, ...sizes, priceShare: 0.5, hasTools: true };
      const choice = batch ? router.choose(wish, (until) => until !== "trials" || child.rounds < 4) : { way: "direct" };
      if (!("way" in choice)) continue;
      hasMoved = true;
      if (choice.way === "direct") answer(child, "direct");
      else out.set(child, choice.way);
    }
    if (hasMoved) continue;
    expect(out.size).toBeGreaterThan(0);
    for (const child of all) child.rounds++;
    for (const [child, way] of out) answer(child, way);
    out.clear();
  }
  return usd;
}

test("whatever they read and write, ten-turn children never cost over 1.05 of what they do directly", () => {
  fullOnly();
  const isCheapEnough = (workload: Workload) => bill(workload, true) <= 1.05 * bill(workload, false);
  fc.assert(fc.property(workloads, isCheapEnough), { seed: 18, numRuns: rounds({ quick: 25, full: 100 }) });
});
