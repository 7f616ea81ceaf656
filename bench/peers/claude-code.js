// Claude Code as its users run it, with its own prompt, tools and general-purpose agent. Only its bill is compared.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { limitedEnv } from "./claude-env.js";
import { CHILD, PARENT, prompt } from "./job.js";

const options = {
  model: PARENT.model,
  systemPrompt: { type: "preset", preset: "claude_code" },
  tools: { type: "preset", preset: "claude_code" },
  allowedTools: ["Agent", "Read"],
  settingSources: [],
  env: { ...limitedEnv, CLAUDE_CODE_SUBAGENT_MODEL: CHILD.model },
};

for await (const message of query({ prompt, options })) {
  if (message.type === "result") console.log(message.result ?? message.errors.join("\n"));
}
