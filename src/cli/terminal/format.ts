import { formatDuration, formatUsd, plural } from "../../base/text.js";
import type { AgentResult, AgentStatus } from "../../index.js";
import { moodOf, type StatusWord } from "../../runs/names.js";
import { isFinal } from "../../transcript/outcome.js";
import type { Tone } from "./text.js";

export function effortOf({ turns, duration_ms, cost_usd }: AgentResult): string {
  return `${plural(turns, "turn")}, ${formatDuration(duration_ms)}, ${formatUsd(cost_usd)}`;
}

/** Whether an agent has ended, and in another way than by completing. */
export function fellShort(status: AgentStatus): boolean {
  return status !== "completed" && isFinal(status);
}

export function toneOf(word: StatusWord): Tone {
  const mood = moodOf(word);
  return mood === "idle" ? "dim" : mood;
}
