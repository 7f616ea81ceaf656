// What brood aims for, and whether a run of the benchmark shows it.
import { BROOD, BROOD_WITH_ITEMS } from "./contenders.js";
import { FIGURES, medianOf } from "./results.js";

/**
 * @typedef {object} Verdict
 * @property {string} workload
 * @property {string} measure
 * @property {number} most
 * @property {number} [value]
 * @property {boolean} [isUpperBound] The peer was ended early, so the true ratio is lower.
 * @property {"met" | "missed" | "not judged"} verdict
 */

const named = ({ contenders }, name) => contenders.find((each) => each.name === name);

/** Against whichever peer that finished has the lowest median of this figure. */
function ofBestPeer(figure, most, { name } = BROOD) {
  return (result) => {
    const finished = result.contenders.filter(({ isPeer, figures }) => isPeer && figures);
    const [best] = finished.toSorted((a, b) => medianOf(a, figure) - medianOf(b, figure));
    const subject = name === BROOD.name ? FIGURES[figure].label : `${FIGURES[figure].label} of ${name}`;
    return {
      measure: `${subject} / best peer's${best ? ` (${best.name})` : ""}`,
      most,
      value: medianOf(named(result, name), figure) / medianOf(best, figure),
    };
  };
}

function cpuOfPeer(name, most) {
  return (result) => {
    const peer = named(result, name);
    const peerSeconds = peer?.atLimit?.cpuSeconds ?? medianOf(peer, "cpuSeconds");
    const value = medianOf(named(result, BROOD.name), "cpuSeconds") / peerSeconds;
    return { measure: `CPU / that of ${name}`, most, value, isUpperBound: Boolean(peer?.atLimit) };
  };
}

function ofIdeal(most) {
  return (result) => ({
    measure: `wall time / the ideal ${result.idealSeconds} s`,
    most,
    value: medianOf(named(result, BROOD.name), "wallSeconds") / result.idealSeconds,
  });
}

const peakMemory = (most) => (result) => ({
  measure: "peak memory, MiB",
  most,
  value: medianOf(named(result, BROOD.name), "peakMiB"),
});

const worstStall = (most) => (result) => ({
  measure: "main thread's worst stall, ms",
  most,
  value: result.worstStallMs,
});

const LEAN = [
  ofBestPeer("cpuSeconds", 0.4),
  cpuOfPeer("deepagents", 0.2),
  cpuOfPeer("claude-agent-sdk", 0.2),
  ofBestPeer("peakMiB", 0.35),
];

const GOALS = {
  hello: [ofBestPeer("wallSeconds", 1)],
  small: [ofBestPeer("wallSeconds", 1.25)],
  wide: LEAN,
  deep: LEAN,
  swarm: [...LEAN, ofIdeal(1.15), worstStall(100)],
  cached: [ofBestPeer("billedInput", 0.88), ofBestPeer("billedInput", 0.68, BROOD_WITH_ITEMS)],
  "bill-2": [ofBestPeer("billedInput", 0.39)],
  "bill-8": [ofBestPeer("billedInput", 0.7)],
  limited: [ofIdeal(1.5)],
  scale: [peakMemory(400)],
};

/**
 * @param {import("./results.js").Result[]} results
 * @returns {Verdict[]}
 */
export function judge(results) {
  return results.flatMap((result) =>
    (GOALS[result.workload.name] ?? []).map((goal) => {
      const reading = goal(result);
      return { workload: result.workload.name, ...reading, verdict: verdictOf(reading) };
    }),
  );
}

function verdictOf({ value, most, isUpperBound }) {
  if (value <= most) return "met";
  return value > most && !isUpperBound ? "missed" : "not judged";
}
