// The Claude Agent SDK runs Claude Code as a subprocess, with its own Agent and Read. It streams and caches by default.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { limitedEnv } from "./claude-env.js";
import { CHILD, PARENT, prompt } from "./job.js";

const TOOLS = ["Agent", "Read"];

const options = {
  model: PARENT.model,
  systemPrompt: PARENT.system,
  tools: TOOLS,
  allowedTools: TOOLS,
  agents: {
    [CHILD.name]: { description: CHILD.description, prompt: CHILD.system, model: CHILD.model, tools: ["Read"] },
  },
  settingSources: [],
  // No other peer keeps transcripts.
  persistSession: false,
  env: limitedEnv,
};

for await (const message of query({ prompt, options })) {
  if (message.type === "result") console.log(message.result ?? message.errors.join("\n"));
}
