import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CHARTED_WORKLOADS } from "./chart.js";
import { PEERS } from "./contenders.js";
import { WORKLOAD_NAMES, workloadNamed } from "./workloads.js";

const PEER_NAMES = PEERS.map(({ name }) => name).join(", ");
const TIME_LIMIT_SECONDS = "90";

export const USAGE = `Usage: npm run bench -- [WORKLOAD...] [options]

A workload is ${WORKLOAD_NAMES.join(", ")},
or CHILDRENxREADSxFILE_BYTES such as 40x20x6000. The default is every named one.
The peers are ${PEER_NAMES}.

  --peers A,B        run only these peers
  --alone            run brood without the peers
  --runs N           runs of each contender (default: the workload's own, mostly 3)
  --time-limit N     end a peer's run after N seconds (default ${TIME_LIMIT_SECONDS})
  --json             print the results as JSON
  --from FILE        run nothing, and take the results that --json printed
  --chart FILE       also draw ${CHARTED_WORKLOADS.join(", ")} as an SVG
  --profile DIR      write a CPU profile of each thread to DIR
  --node-flag=FLAG   start the contenders with this Node flag; repeatable`;

export function parseOptions(args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      peers: { type: "string" },
      alone: { type: "boolean" },
      runs: { type: "string" },
      "time-limit": { type: "string", default: TIME_LIMIT_SECONDS },
      json: { type: "boolean" },
      from: { type: "string" },
      chart: { type: "string" },
      profile: { type: "string" },
      "node-flag": { type: "string", multiple: true, default: [] },
      help: { type: "boolean", short: "h" },
    },
  });
  const { peers, alone, json, from, chart, profile, help } = values;
  const names = positionals.length > 0 ? positionals : WORKLOAD_NAMES;
  if (alone && peers !== undefined) throw new Error("Give --alone or --peers, not both.");
  if (from && positionals.length > 0) throw new Error("--from runs nothing, so it takes no workload.");
  if (chart && !names.some((name) => CHARTED_WORKLOADS.includes(name))) {
    throw new Error(`--chart needs one of ${CHARTED_WORKLOADS.join(", ")}.`);
  }
  const profilerFlags = profile ? ["--cpu-prof", `--cpu-prof-dir=${resolve(profile)}`] : [];
  return {
    workloads: names.map(workloadNamed),
    peers: alone ? [] : peersIn(peers),
    runs: wholeNumber(values, "runs"),
    timeLimitSeconds: wholeNumber(values, "time-limit"),
    nodeFlags: [...values["node-flag"], ...profilerFlags],
    json,
    from,
    chart,
    help,
  };
}

function peersIn(list) {
  if (list === undefined) return PEERS;
  const names = list.split(",");
  const unknown = names.find((name) => !PEERS.some((peer) => peer.name === name));
  if (unknown !== undefined) throw new Error(`There is no peer "${unknown}".`);
  return PEERS.filter(({ name }) => names.includes(name));
}

function wholeNumber(values, option) {
  const value = values[option];
  if (value === undefined) return undefined;
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new Error(`--${option} must be a whole number from 1, not "${value}".`);
  return Number(value);
}
