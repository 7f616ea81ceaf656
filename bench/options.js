import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { DEFAULT_WORKLOADS, WORKLOAD_NAMES, workloadNamed } from "./workloads.js";

export const USAGE = `Usage: npm run bench -- [WORKLOAD...] [options]

A workload is ${WORKLOAD_NAMES.join(", ")}, or CHILDRENxREADSxFILE_BYTES such as 40x20x6000.
The default is ${DEFAULT_WORKLOADS.join(", ")}.

  --runs N           runs of each contender (default 3)
  --json             print the results as JSON
  --alone            run brood without the peers
  --profile DIR      write a CPU profile of each thread to DIR
  --node-flag=FLAG   start the contenders with this Node flag; repeatable`;

export function parseOptions(args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      runs: { type: "string", default: "3" },
      json: { type: "boolean" },
      alone: { type: "boolean" },
      profile: { type: "string" },
      "node-flag": { type: "string", multiple: true, default: [] },
      help: { type: "boolean", short: "h" },
    },
  });
  const { runs, json, alone, profile, help } = values;
  if (!/^[1-9]\d*$/.test(runs)) throw new Error(`--runs must be a whole number from 1, not "${runs}".`);
  const profilerFlags = profile ? ["--cpu-prof", `--cpu-prof-dir=${resolve(profile)}`] : [];
  return {
    workloads: (positionals.length > 0 ? positionals : DEFAULT_WORKLOADS).map(workloadNamed),
    runs: Number(runs),
    nodeFlags: [...values["node-flag"], ...profilerFlags],
    json,
    alone,
    help,
  };
}
