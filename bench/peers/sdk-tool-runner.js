// Delegation on the Anthropic SDK's own tool runner, which runs the calls of one reply together. It keeps no
// transcripts and has no limits.
import { readFile } from "node:fs/promises";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import * as z from "zod";

const [parentPrompt, maxTokens] = process.argv.slice(2);
const client = new Anthropic();

async function runAgent({ model, system, tools }, prompt) {
  const runner = client.beta.messages.toolRunner({
    model,
    system,
    tools,
    messages: [{ role: "user", content: prompt }],
    max_tokens: Number(maxTokens),
    cache_control: { type: "ephemeral" },
    stream: true,
    // Sends the history with each request, as brood does. The scripted server keeps no message threads.
    thread: false,
  });
  const { content } = await runner.runUntilDone();
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}

const child = {
  model: "claude-sonnet-5-6",
  system: "Do the task that you are given, then report what you found.",
  tools: [
    betaZodTool({
      name: "Read",
      description: "Reads a text file.",
      inputSchema: z.object({ file_path: z.string() }),
      run: ({ file_path }) => readFile(file_path, "utf8"),
    }),
  ],
};

const parent = {
  model: "claude-opus-5-6",
  system: "Split the job among child agents, then answer from their reports.",
  tools: [
    betaZodTool({
      name: "Task",
      description: "Starts a child agent with a fresh context, and returns its report.",
      inputSchema: z.object({ description: z.string(), prompt: z.string() }),
      run: ({ prompt }) => runAgent(child, prompt),
    }),
  ],
};

console.log(await runAgent(parent, parentPrompt));
