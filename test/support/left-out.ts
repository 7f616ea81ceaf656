import type { Reporter } from "vitest/node";

/** `.ci/run` sets it. Without it the tests run in their quick form. */
export const IS_FULL = process.env.FULL_TESTS === "1";
export const LEFT_OUT = "only with FULL_TESTS=1";

/** Says what the quick form left out. */
export const leftOutReporter: Reporter = {
  onTestRunEnd(files) {
    if (IS_FULL) return;
    const lines = files.flatMap(({ relativeModuleId, children }) => {
      const results = [...children.allTests()].map((test) => test.result());
      const { length } = results.filter((result) => result.state === "skipped" && result.note === LEFT_OUT);
      return length > 0 ? [`  ${relativeModuleId}: ${length} of ${results.length}\n`] : [];
    });
    const list = lines.length > 0 ? `, and left out these tests:\n${lines.sort().join("")}` : ".\n";
    process.stdout.write(`This was the quick form. It makes fewer kills and random runs${list}`);
    process.stdout.write("`FULL_TESTS=1 npm test` runs everything, as .ci/run does.\n");
  },
};
