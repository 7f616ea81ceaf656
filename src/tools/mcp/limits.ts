import { millisecondsIn } from "../../base/time-limit.js";

export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** The longest delay that a timer takes. */
export const MAX_MS = 2 ** 31 - 1;

export interface Timeouts {
  connectMs: number;
  callMs: number;
}

/** The variables are Claude Code's. */
export function timeoutsFrom(env: Readonly<Record<string, string>>): Timeouts {
  return {
    connectMs: millisecondsIn(env.MCP_TIMEOUT) ?? 30_000,
    callMs: millisecondsIn(env.MCP_TOOL_TIMEOUT) ?? 600_000,
  };
}
