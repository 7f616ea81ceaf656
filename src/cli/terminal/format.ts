import { formatDuration, formatUsd, oneLine, plural } from "../../base/text.js";
import type { AgentResult, AgentStatus } from "../../index.js";
import { isFinal } from "../../transcript/outcome.js";
import type { Tone } from "./text.js";

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  return tokens < 999_950 ? `${(tokens / 1000).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`;
}

export function effortOf({ turns, duration_ms, cost_usd }: AgentResult): string {
  return `${plural(turns, "turn")}, ${formatDuration(duration_ms)}, ${formatUsd(cost_usd)}`;
}

/** Whether an agent has ended, and in another way than by completing. */
export function fellShort(status: AgentStatus): boolean {
  return status !== "completed" && isFinal(status);
}

export function toneOf(status: AgentStatus): Tone {
  if (status === "completed") return "good";
  if (status === "paused" || status === "cancelled") return "warn";
  if (status === "queued") return "dim";
  return isFinal(status) ? "bad" : "busy";
}

/** What a person knows an agent by: the number that commands take, and its item or task. */
export function agentLabel(agent: { number: number; item: string | null; description: string }): string {
  return agent.number === 0 ? "root" : `#${agent.number} ${oneLine(agent.item ?? agent.description, 200)}`;
}
