// In the OpenAI Agents SDK a sub-agent is `agent.asTool()`, and Claude is reached through its adapter for the AI SDK.
import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { aisdk } from "@openai/agents-extensions/ai-sdk";
import * as z from "zod";
import { anthropic, CACHING } from "./ai-sdk-model.js";
import { CHILD, maxOutputTokens, maxTurns, PARENT, prompt, READ, TASK } from "./job.js";

setTracingDisabled(true);

function agentOf(name, { model, system }, onlyTool) {
  return new Agent({
    name,
    instructions: system,
    model: aisdk(anthropic(model)),
    modelSettings: { maxTokens: maxOutputTokens, providerData: CACHING },
    tools: [onlyTool],
  });
}

const read = tool({
  name: READ.name,
  description: READ.description,
  parameters: READ.parameters(z),
  execute: READ.run,
});
const task = agentOf(CHILD.name, CHILD, read).asTool({
  toolName: TASK.name,
  toolDescription: TASK.description,
  runOptions: { maxTurns },
  // A sub-agent streams only if something listens.
  onStream: () => {},
});

const result = await run(agentOf("parent", PARENT, task), prompt, { stream: true, maxTurns });
for await (const _event of result);
await result.completed;
console.log(result.finalOutput);
