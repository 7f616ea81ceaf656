// What every run of Claude Code is given.
import "./job.js";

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
