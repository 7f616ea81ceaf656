// Runs the same workflow scripts in Claude Code and in brood, and then large ones in brood alone. Build first.
import { parseArgs } from "node:util";
import { installPeers } from "../peer-package.js";
import { spreadOf } from "../results.js";
import { judge } from "../verdict.js";
import { SHAPES } from "./scripts.js";
import { runTrial } from "./trial.js";

const PEER = "Claude Code";
const PEER_RUNS = 7;
const GOALS = { cpuToPeer: 0.2, memoryToPeer: 0.5, largeMiB: 500, largeCpuRatio: 12 };

async function timed(contender, items) {
  const figures = await runTrial(contender, { shape: "pipeline", items });
  const { agentRequests, wallSeconds, cpuSeconds, peakMiB } = figures;
  console.log(
    `${contender}, ${agentRequests} agents: ${wallSeconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(peakMiB)} MiB`,
  );
  return figures;
}

const PARTS = {
  async peer() {
    installPeers();
    const [theirs, ours] = [[], []];
    for (let run = 0; run < PEER_RUNS; run++) {
      theirs.push(await timed(PEER, 300));
      ours.push(await timed("brood", 300));
    }
    const median = (runs, figure) => spreadOf(runs.map((figures) => figures[figure])).median;
    judge(`CPU, to ${PEER}`, median(ours, "cpuSeconds") / median(theirs, "cpuSeconds"), GOALS.cpuToPeer);
    judge(`Memory, to ${PEER}`, median(ours, "peakMiB") / median(theirs, "peakMiB"), GOALS.memoryToPeer);
  },

  async mend() {
    installPeers();
    for (const [shape, { stages, mending }] of Object.entries(SHAPES)) {
      const { items, failing, goal } = mending;
      const toMend = async (contender) => (await runTrial(contender, { shape, items, failing })).agentRequests;
      console.log(`To mend one agent of ${items * stages} in ${shape}, ${PEER} sent ${await toMend(PEER)} requests.`);
      judge("brood's requests", await toMend("brood"), goal);
    }
  },

  async scale() {
    const small = await timed("brood", 1000);
    const large = await timed("brood", 10_000);
    judge("MiB", large.peakMiB, GOALS.largeMiB);
    judge("CPU, for ten times the items", large.cpuSeconds / small.cpuSeconds, GOALS.largeCpuRatio);
  },
};

const { positionals } = parseArgs({ allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) await PARTS[name]();
