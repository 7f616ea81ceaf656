import { expect, test } from "vitest";
import { presentActivity } from "../../src/viewer/page/run-model.js";

test("a request that follows another at once is timed from its own start", () => {
  expect(presentActivity({ marks: [[200, "model"]], requests: [[5000, 0, 0, 0, true]] })).toEqual([5000, "model"]);
  expect(presentActivity({ marks: [[6000, "model"]], requests: [[5000, 0, 0, 0, true]] })).toEqual([6000, "model"]);
});
