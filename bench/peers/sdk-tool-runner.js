// The Anthropic SDK's tool runner has no sub-agents, so Task starts another runner. A reply's calls run together.
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import * as z from "zod";
import { CHILD, maxOutputTokens, PARENT, prompt, READ, TASK, textOf } from "./job.js";

const client = new Anthropic();

const toolOf = ({ name, description, parameters }, run) =>
  betaZodTool({ name, description, inputSchema: parameters(z), run });

async function runAgent({ model, system }, tool, content) {
  const runner = client.beta.messages.toolRunner({
    model,
    system,
    tools: [tool],
    messages: [{ role: "user", content }],
    max_tokens: maxOutputTokens,
    cache_control: { type: "ephemeral" },
    stream: true,
    // Sends the history with each request, as brood does. The scripted server keeps no message threads.
    thread: false,
  });
  return textOf((await runner.runUntilDone()).content);
}

const read = toolOf(READ, READ.run);
const task = toolOf(TASK, (input) => runAgent(CHILD, read, input.prompt));

console.log(await runAgent(PARENT, task, prompt));
