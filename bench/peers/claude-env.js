// What every run of Claude Code is given.
import { concurrency, maxOutputTokens } from "./job.js";

export const env = {
  ...process.env,
  // No other traffic.
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  DISABLE_AUTOUPDATER: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_TELEMETRY: "1",
  // This line of the system prompt differs between agents, and the scripted server's cache would count it.
  CLAUDE_CODE_ATTRIBUTION_HEADER: "0",
};

/** For a workload of `run.js`, which sets both limits. */
export const limitedEnv = {
  ...env,
  CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: String(concurrency),
  CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY: String(concurrency),
  CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens),
};
