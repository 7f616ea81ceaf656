// Claude Code, whose parent starts a script with the Workflow tool and answers with its value.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { env } from "./claude-env.js";
import { concurrency, PARENT, prompt } from "./job.js";

const TOOLS = ["Workflow", "Read"];

const options = {
  model: PARENT.model,
  systemPrompt: PARENT.system,
  tools: TOOLS,
  allowedTools: TOOLS,
  settingSources: [],
  env: { ...env, CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS: String(concurrency) },
};

let answer;
for await (const message of query({ prompt, options })) {
  if (message.type === "result") answer = message.result ?? message.errors.join("\n");
}
console.log(answer);
