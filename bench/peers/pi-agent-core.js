// pi has no sub-agents, so Task starts another Agent. It streams, caches and runs a reply's calls together by default,
// and records no telemetry unless it is handed a span.
import { Agent } from "@earendil-works/pi-agent-core";
import { createModels } from "@earendil-works/pi-ai";
import { anthropicProvider } from "@earendil-works/pi-ai/providers/anthropic";
import { obj, str } from "@earendil-works/pi-schema";
import { baseUrl, CHILD, maxOutputTokens, PARENT, prompt, READ, TASK, textOf } from "./job.js";

const models = createModels();
models.setProvider(anthropicProvider());

const toolOf = ({ name, description, parameters }, run) => ({
  name,
  label: name,
  description,
  parameters: parameters({ object: obj, string: str }),
  execute: async (_callId, input) => ({ content: [{ type: "text", text: await run(input) }], details: {} }),
});

async function runAgent({ model, system }, tool, text) {
  const agent = new Agent({
    initialState: {
      systemPrompt: system,
      model: { ...models.getModel("anthropic", model), baseUrl, maxTokens: maxOutputTokens },
      tools: [tool],
    },
    streamFn: (...request) => models.streamSimple(...request),
  });
  await agent.prompt(text);
  const { content, errorMessage } = agent.state.messages.at(-1);
  if (errorMessage) throw new Error(errorMessage);
  return textOf(content);
}

const read = toolOf(READ, READ.run);
const task = toolOf(TASK, (input) => runAgent(CHILD, read, input.prompt));

console.log(await runAgent(PARENT, task, prompt));
