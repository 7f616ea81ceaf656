// The Claude Agent SDK runs Claude Code as a subprocess, with its own Agent and Read. It streams and caches by default.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { CHILD, concurrency, maxOutputTokens, PARENT, prompt } from "./job.js";

const TOOLS = ["Agent", "Read"];

const NO_OTHER_TRAFFIC = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  DISABLE_AUTOUPDATER: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_TELEMETRY: "1",
};

const LIMITS = {
  CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: String(concurrency),
  CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY: String(concurrency),
  CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens),
};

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
  env: {
    ...process.env,
    ...NO_OTHER_TRAFFIC,
    ...LIMITS,
    // This line of the system prompt differs between agents, and the scripted server's cache would count it.
    CLAUDE_CODE_ATTRIBUTION_HEADER: "0",
  },
};

for await (const message of query({ prompt, options })) {
  if (message.type === "result") console.log(message.result ?? message.errors.join("\n"));
}
