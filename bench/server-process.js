// The scripted server's own process; server.js is the other end.
import { startScriptedServer } from "brood/testing";
import { ScriptedModel } from "./model.js";

const { workload, project } = JSON.parse(process.argv[2]);
const model = new ScriptedModel(workload, project);
const server = await startScriptedServer({ script: model.script, keepRequests: false, ...workload.server });

process.on("message", () =>
  process.send({
    answered: model.answered,
    refused: server.totals().requests - model.answered,
    problems: [...server.invalid, ...server.tooLong, ...model.problems],
  }),
);
process.on("disconnect", () => process.exit());
process.send(server.env);
