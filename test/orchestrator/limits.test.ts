import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EventStream } from "../../src/orchestrator/events/event-stream.js";
import { MinuteCaps } from "../../src/orchestrator/admission/minute-caps.js";
import { RateLimiter } from "../../src/orchestrator/admission/rate-limiter.js";
import { type Claim, rankOf, Scheduler } from "../../src/orchestrator/scheduler.js";
import { emptyUsage, totalTokens } from "../../src/transcript/usage.js";

describe("the scheduler", () => {
  test("never passes a limit, and never leaves a slot idle that someone could take", () => {
    const anyStep = fc.oneof(
      fc.record({ rank: fc.nat(2), type: fc.constantFrom("a", "b"), model: fc.constantFrom("x", "y") }),
      fc.nat(),
    );
    const cap = fc.integer({ min: 1, max: 5 });
    fc.assert(
      fc.property(fc.array(anyStep, { maxLength: 60 }), cap, cap, cap, (steps, concurrency, typeCap, modelCap) => {
        const scheduler = new Scheduler({
          concurrency,
          typeConcurrency: { a: typeCap },
          modelConcurrency: { x: modelCap },
        });
        const claims: (Claim & { held: boolean })[] = [];
        const fits = (holders: Claim[]) =>
          holders.length <= concurrency &&
          holders.filter(({ type }) => type === "a").length <= typeCap &&
          holders.filter(({ model }) => model === "x").length <= modelCap;
        for (const step of steps) {
          if (typeof step === "number")
            for (const claim of claims.splice(step % (claims.length || 1), 1)) scheduler.release(claim);
          else {
            const claim = { ...step, held: false, grant: () => void (claim.held = true) };
            claims.push(claim);
            scheduler.request(claim);
          }
          const holders = claims.filter(({ held }) => held);
          expect(fits(holders)).toBe(true);
          expect(claims.filter((claim) => !claim.held && fits([...holders, claim]))).toEqual([]);
        }
      }),
    );
  });

  test("serves one that has started, then the deepest, then in order", () => {
    const scheduler = new Scheduler({ concurrency: 1, typeConcurrency: {}, modelConcurrency: {} });
    const served: [string, Claim][] = [];
    const ranks = {
      holder: 1,
      first: rankOf(false, 1),
      second: rankOf(false, 1),
      deep: rankOf(false, 2),
      returning: rankOf(true, 1),
    };
    for (const [name, rank] of Object.entries(ranks)) {
      const claim = { rank, type: name, model: "m", grant: () => void served.push([name, claim]) };
      scheduler.request(claim);
    }
    for (const [, claim] of served) scheduler.release(claim);
    expect(served.map(([name]) => name)).toEqual(["holder", "returning", "deep", "first", "second"]);
  });
});

describe("the rate limiter", () => {
  /** Sends as many requests as it may in each round of 200 ms, to a server that admits `admitted()` at once. */
  function simulate(rounds: number, admitted: (round: number) => number) {
    let now = 0;
    const limiter = new RateLimiter(() => now);
    const sent: number[] = [];
    for (let round = 0; round < rounds; round++) {
      now += limiter.delay(0, 0) && limiter.delay(0, 0) + 1;
      const flights = [];
      while (flights.length < 64 && limiter.delay(0, 0) === 0) flights.push(limiter.begin(0));
      for (const flight of flights.slice(admitted(round))) limiter.end(flight, "limited", 1000);
      now += 200;
      for (const flight of flights.slice(0, admitted(round))) limiter.end(flight, "succeeded");
      sent.push(flights.length);
    }
    return sent;
  }

  test("settles at once on what the server admits, and seldom tries more", () => {
    const sent = simulate(300, () => 8);
    expect(sent.slice(0, 3)).toEqual([64, 8, 8]);
    expect(Math.min(...sent)).toBe(8);
    expect(sent.filter((count) => count > 8).length).toBeLessThan(8);
  });

  test("goes back up when the server admits more", () => {
    expect(simulate(200, (round) => (round < 10 ? 8 : 64)).at(-1)).toBe(64);
  });

  test("comes back quickly from a spell in which nothing was admitted", () => {
    expect(simulate(12, (round) => (round < 3 ? 0 : 64)).at(-1)).toBeGreaterThanOrEqual(32);
  });
});

test("no minute holds more requests or tokens than the user's caps, whenever a reply writes its tokens", () => {
  const anyRequest = fc.record({
    gap: fc.nat(30_000),
    input: fc.nat(2000),
    output: fc.nat(6000),
    takes: fc.nat(90_000),
    wasCut: fc.boolean(),
  });
  const anyCaps = fc.record({
    maxRpm: fc.integer({ min: 1, max: 10 }),
    maxTpm: fc.integer({ min: 3100, max: 20_000 }),
  });
  fc.assert(
    fc.property(fc.array(anyRequest, { maxLength: 40 }), anyCaps, (requests, limits) => {
      const caps = new MinuteCaps(limits);
      const sent: { at: number; until: number; tokens: number; settle?: () => void }[] = [];
      let now = 0;
      for (const { gap, input, output, takes, wasCut } of requests) {
        now += gap;
        for (;;) {
          const open = sent.filter(({ settle }) => settle).sort((a, b) => a.until - b.until);
          for (const request of open.filter(({ until }) => until <= now)) {
            request.settle?.();
            request.settle = undefined;
          }
          const fit = caps.fit({ newInputTokens: input, maxTokens: 6000, wasCut }, now);
          if ("waitMs" in fit) {
            now = Math.min(now + fit.waitMs, open.find(({ settle }) => settle)?.until ?? Infinity);
            expect(now).toBeLessThan(Infinity);
            continue;
          }
          const usage = { ...emptyUsage(), input_tokens: input, output_tokens: Math.min(output, fit.maxTokens) };
          const [use, until] = [caps.take(input + fit.maxTokens, now), now + takes];
          sent.push({ at: now, until, tokens: totalTokens(usage), settle: () => use.settle(until, { usage }) });
          break;
        }
        expect(sent.filter(({ at }) => at >= now - 60_000).length).toBeLessThanOrEqual(limits.maxRpm);
        const overlapping = sent.filter(({ until }) => until >= now - 60_000);
        expect(overlapping.reduce((sum, { tokens }) => sum + tokens, 0)).toBeLessThanOrEqual(limits.maxTpm);
      }
    }),
  );
});

test("a reader that falls far behind loses the oldest events, and is told", async () => {
  const stream = new EventStream(() => {});
  for (let index = 0; index < 600_000; index++) stream.push({ type: "agent_start", agentId: String(index) });
  stream.end("done");
  const events = [];
  for await (const event of stream) events.push(event);
  expect(events.length).toBeLessThanOrEqual(250_000);
  expect([events[0]?.type, events.at(-1)]).toEqual(["warning", { type: "agent_start", agentId: "599999" }]);
});
