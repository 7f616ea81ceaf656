import type { VNode } from "preact";
import type { AgentRow, AttemptOutcome } from "../../protocol.js";
import type { Tone } from "../format.js";
import { Sign, Status } from "../parts.js";

/** Each has a shape of its own, so that colour is never the only difference. */
export const OUTCOMES: Record<AttemptOutcome, { tone: Tone; sign: string }> = {
  passed: { tone: "good", sign: "✓" },
  failed: { tone: "bad", sign: "✕" },
  errored: { tone: "warn", sign: "!" },
  steered: { tone: "warn", sign: "↪" },
  unscored: { tone: "idle", sign: "–" },
  pending: { tone: "idle", sign: "○" },
};

export function OutcomeSign({ outcome }: { outcome: AttemptOutcome }): VNode {
  return <Sign {...OUTCOMES[outcome]} />;
}

/** An agent that completed may have failed its checks, so an attempt's outcome stands in for its status. */
export function Standing({ row: { status, verdict } }: { row: AgentRow }): VNode {
  if (!verdict || verdict.outcome === "pending" || status === "paused") return <Status status={status} />;
  return (
    <span class={`status ${OUTCOMES[verdict.outcome].tone}`}>
      <OutcomeSign outcome={verdict.outcome} />
      <span class="word">{verdict.outcome}</span>
    </span>
  );
}
