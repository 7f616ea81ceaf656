/** @typedef {{ measure: string, value?: number, most: number, verdict: "met" | "missed" | "not judged" }} Verdict */

/**
 * Passes verdicts to `all.js`, if that started this benchmark. A missed goal makes the exit code 1.
 * @param {Verdict[]} verdicts
 */
export function recordVerdicts(verdicts) {
  for (const verdict of verdicts) process.send?.(verdict);
  if (verdicts.some(({ verdict }) => verdict === "missed")) process.exitCode = 1;
}

export function judge(measure, value, most) {
  const isMet = value <= most;
  console.log(`  ${measure}: ${Number(value.toPrecision(3))}, at most ${most}: ${isMet ? "met" : "MISSED"}`);
  recordVerdicts([{ measure, value, most, verdict: isMet ? "met" : "missed" }]);
}
