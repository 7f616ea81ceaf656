import { expect, it } from "vitest";
import { differenceInterval, type Interval, passRateInterval } from "../../src/suite/statistics/intervals.js";

/** Set COVERAGE_TRIALS for closer figures, which are then printed. */
const TRIALS = Number(process.env.COVERAGE_TRIALS ?? 400);
/** How far cases differ: from all alike, to each always passing or always failing. */
const SPREADS = [0, 0.5, 0.8, 1];
const CASE_COUNTS = [5, 10, 30, 100];
const GRID = CASE_COUNTS.flatMap((cases) =>
  [1, 3, 8].flatMap((repeats) => SPREADS.map((spread) => ({ cases, repeats, spread }))),
);

function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** The attempts at a case of the given difficulty. Over even difficulties, the chance of a pass averages `rate`. */
function drawCase(random: () => number, difficulty: number, rate: number, spread: number, repeats: number) {
  const chance = (1 - spread) * rate + (difficulty < rate ? spread : 0);
  // One repeat in ten after the first errors, so that cases differ in size.
  const tally = { passed: 0, scored: 0 };
  for (let repeat = 0; repeat < repeats; repeat++) {
    if (repeat > 0 && random() < 0.1) continue;
    tally.scored++;
    if (random() < chance) tally.passed++;
  }
  return tally;
}

function shareOf(draw: () => Interval, holds: (interval: Interval) => boolean) {
  return Array.from({ length: TRIALS }, draw).filter(holds).length / TRIALS;
}

const covers = (truth: number) => (interval: Interval) => interval.low <= truth && truth <= interval.high;

function expectAbout95(name: string, coverages: number[]) {
  const settings = coverages.length / CASE_COUNTS.length;
  for (const [index, cases] of CASE_COUNTS.entries()) {
    const own = coverages.slice(index * settings, (index + 1) * settings);
    const mean = own.reduce((sum, coverage) => sum + coverage) / settings;
    const least = Math.min(...own);
    if (process.env.COVERAGE_TRIALS) console.log(name, { cases, mean, least });
    // The lowest of many settings also carries the noise of a quick simulation.
    expect(least).toBeGreaterThan(0.88);
    expect(mean).toBeGreaterThan(0.94);
    // With fewer cases an interval may err on the wide side.
    if (cases >= 30) expect(mean).toBeLessThan(0.975);
  }
}

it("covers the true pass rate about 95% of the time", () => {
  const random = seededRandom(1);
  const coverages = GRID.flatMap(({ cases, repeats, spread }) =>
    [0.2, 0.5, 0.9].map((rate) => {
      const draw = () => Array.from({ length: cases }, () => drawCase(random, random(), rate, spread, repeats));
      return shareOf(() => passRateInterval(draw()), covers(rate));
    }),
  );
  expectAbout95("pass rate", coverages);
});

it("covers the true difference about 95% of the time", () => {
  const random = seededRandom(2);
  const coverages = GRID.flatMap(({ cases, repeats, spread }) =>
    [0, 0.1, 0.3].map((gain) => {
      const drawDifference = () => {
        const difficulty = random();
        const before = drawCase(random, difficulty, 0.5, spread, repeats);
        // Some cases are hard for one side only.
        const after = drawCase(random, random() < 0.3 ? random() : difficulty, 0.5 + gain, spread, repeats);
        return after.passed / after.scored - before.passed / before.scored;
      };
      return shareOf(() => differenceInterval(Array.from({ length: cases }, drawDifference)), covers(gain));
    }),
  );
  expectAbout95("difference", coverages);
});
