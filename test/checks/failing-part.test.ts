import { expect, test } from "vitest";
import { EarlyFailures, failingPart } from "../../src/checks/failing-part.js";

const RUNNERS = {
  TAP: ["ok 7 - rejects an Error: bad", "not ok 8 - adds"],
  mocha: ["  ✔ throws a TypeError: bad", "  1) adds"],
  vitest: [" ✓ a.test.js > FAIL is a word", " × a.test.js > adds 6ms"],
  pytest: ["t.py::test_ERROR PASSED [ 5%]", "t.py::test_adds FAILED [ 6%]"],
  unittest: ["test_a (t.T) raises KeyError: x ... ok", "test_adds (t.T) ... FAIL"],
  go: ["--- PASS: TestA (0.00s)", "--- FAIL: TestAdds (0.00s)"],
};

test.for(Object.entries(RUNNERS))(
  "the failure is found among what %s says has passed, wherever the output is cut",
  ([, [passed, failed]]) => {
    const before = `${passed}\n`.repeat(50);
    const output = Buffer.from(`${before}${failed}\n${before}`);
    const middle = Buffer.byteLength(before);
    for (let cut = middle - 60; cut < middle + 120; cut++) {
      const early = new EarlyFailures();
      for (let at = 0; at < cut; at += 7) early.add(output.subarray(at, Math.min(cut, at + 7)));
      const kept = early.noteOn(cut, output.subarray(cut)) + output.subarray(cut).toString();
      expect(failingPart(kept, 200).split("\n")[0], `cut at ${cut}`).toBe(failed);
    }
  },
);

test("an output in which nothing looks like a failure is shown by its end", () => {
  expect(failingPart(`${"working\n".repeat(100)}the sum is wrong\n`, 30)).toBe("…working\nthe sum is wrong");
});
