// The scripted model, in a process of its own, so that its work is not counted.
import { call, startScriptedServer } from "brood/testing";

/** @type {{ scriptPath: string, items: number, failing?: string }} */
const { scriptPath, items, failing } = JSON.parse(process.argv[2]);
const problems = [];
let agentRequests = 0;
let isMending = false;

/** The failing step fails until then, since Claude Code would try a refused request again. */
function beginMending() {
  isMending = true;
  agentRequests = 0;
}

function agent([, step, stage, item, given]) {
  agentRequests++;
  if (given !== (stage === "1" ? item : `result ${stage - 1} of ${item}`)) problems.push(`${step} was given ${given}.`);
  if (step !== failing || isMending) return `result ${stage} of ${item}`;
  return { error: { status: 400, message: "This request was made to fail." } };
}

/** Claude Code's workflows are started by its parent, which hears of their end in a later message. */
function parent({ turn, text, results }) {
  const input = { scriptPath, args: { items } };
  if (turn === 0) return { calls: [call("Workflow", input)] };
  if (results.some(({ isError }) => isError)) throw new Error(`Workflow failed: ${results[0].text}`);
  if (results.length > 0) return "It has started.";
  if (!failing || isMending) return text.match(/\d+ items are done/g)?.at(-1) ?? `No value came: ${text.slice(-500)}`;
  beginMending();
  return { calls: [call("Workflow", { ...input, resumeFromRunId: /\bwf_[\w-]+/.exec(text)[0] })] };
}

const server = await startScriptedServer({
  script(request) {
    const step = /Do (stage (\d) of item (\d+)), given ([^.]+)\./.exec(request.text);
    return step && !request.toolNames.includes("Workflow") ? agent(step) : parent(request);
  },
  keepRequests: false,
});
process.on("message", (message) => {
  if (message === "mend") beginMending();
  process.send({ agentRequests, problems: [...server.invalid, ...problems] });
});
process.on("disconnect", () => process.exit());
process.send(server.env);
