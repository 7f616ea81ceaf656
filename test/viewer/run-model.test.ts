import { expect, test } from "vitest";
import { presentPhase } from "../../src/viewer/page/run-model.js";

test("a request that follows another at once is timed from its own start", () => {
  expect(presentPhase({ marks: [[200, "model"]], requests: [[5000, 0, 0, 0, true]] })).toEqual([5000, "model"]);
  expect(presentPhase({ marks: [[6000, "model"]], requests: [[5000, 0, 0, 0, true]] })).toEqual([6000, "model"]);
});
