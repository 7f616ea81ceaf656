// In the AI SDK a sub-agent is a ToolLoopAgent that a tool calls.
import { isStepCount, ToolLoopAgent, tool } from "ai";
import * as z from "zod";
import { anthropic, CACHING } from "./ai-sdk-model.js";
import { CHILD, maxOutputTokens, maxTurns, PARENT, prompt, READ, TASK } from "./job.js";

function agentOf({ model, system }, { name, description, parameters }, execute) {
  return new ToolLoopAgent({
    model: anthropic(model),
    instructions: system,
    tools: { [name]: tool({ description, inputSchema: parameters(z), execute }) },
    stopWhen: isStepCount(maxTurns),
    maxOutputTokens,
    telemetry: { isEnabled: false },
    ...CACHING,
  });
}

async function answerOf(agent, call) {
  return (await agent.stream(call)).text;
}

const child = agentOf(CHILD, READ, READ.run);
const parent = agentOf(PARENT, TASK, (input, { abortSignal }) =>
  answerOf(child, { prompt: input.prompt, abortSignal }),
);

console.log(await answerOf(parent, { prompt }));
