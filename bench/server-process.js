// The scripted server's own process; server.js is the other end.
import { startScriptedServer } from "brood/testing";
import { contenderNamed } from "./contenders.js";
import { ScriptedModel } from "./model.js";

const CACHE_WRITE_PRICE = 1.25;
const CACHE_READ_PRICE = 0.1;

const { workload, contenderName, project } = JSON.parse(process.argv[2]);
const model = new ScriptedModel(workload, contenderNamed(contenderName).dialect, project);
const providers = workload.way && (await import("../test/support/providers/index.js"));
const extraModels = providers?.SERVED_MODELS;
const server = await startScriptedServer({
  script: model.script,
  keepRequests: false,
  extraModels,
  ...workload.server,
});
const way = providers?.WAYS[workload.way];
const front = way && (await providers.startFront(way.protocol, server, { keepRequests: false }));
const cpuAtStart = process.cpuUsage();

/** @returns {import("./server.js").Audit} */
function audit() {
  const { requests, usage } = server.totals();
  const { user, system } = process.cpuUsage(cpuAtStart);
  return {
    answered: model.answered,
    refused: requests - model.answered,
    billedInput:
      usage.input_tokens +
      CACHE_WRITE_PRICE * usage.cache_creation_input_tokens +
      CACHE_READ_PRICE * usage.cache_read_input_tokens,
    peakInFlight: server.peakInFlight,
    serverCpuSeconds: (user + system) / 1e6,
    problems: [...server.invalid, ...server.tooLong, ...model.problems],
  };
}

process.on("message", () => process.send(audit()));
process.on("disconnect", () => process.exit());
process.send(way ? way.env(front.url) : server.env);
