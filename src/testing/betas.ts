// Fields that the API knows only under a beta header.
import type { IncomingHttpHeaders } from "node:http";
import { invalid } from "./refusal.js";
import type { RequestBody } from "./wire.js";

/** The SDK's name for it, and Claude Code's. */
const MESSAGE_EFFORT_BETAS = ["mid-conversation-output-config-2026-07-01", "per-turn-control-2026-07-01"];

function hasBeta(headers: IncomingHttpHeaders, beta: string): boolean {
  return String(headers["anthropic-beta"]).includes(beta);
}

export function checkMessageEffort({ messages }: RequestBody, headers: IncomingHttpHeaders): void {
  const index = messages.findIndex((message) => message.output_config !== undefined);
  if (index === -1 || MESSAGE_EFFORT_BETAS.some((beta) => hasBeta(headers, beta))) return;
  throw invalid(`messages.${index}.output_config: Extra inputs are not permitted`);
}

/** Whether the request asks, through the beta for it, that stale thinking be dropped instead of refused. */
export function dropsStaleThinking({ thinking }: RequestBody, headers: IncomingHttpHeaders): boolean {
  if (!thinking?.block_binding) return false;
  if (!hasBeta(headers, "thinking-binding-controls-2026-08-01")) {
    throw invalid("thinking.block_binding: Extra inputs are not permitted");
  }
  return thinking.block_binding.prefix_mismatch_behavior === "drop_block";
}
