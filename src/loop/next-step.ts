import type { Overflow } from "../model/too-long.js";
import type { Limit, Notice } from "../transcript/agent-records.js";
import type { LastReply } from "../transcript/agent-state.js";
import type { Cause } from "../transcript/cause.js";
import type { FinalStatus } from "../transcript/outcome.js";
import { MAX_FAILURES } from "../transcript/repeats.js";
import { type Agent, type Ending, windowOf } from "./agent.js";
import { describeContext, hasRounds, isNearlyFull } from "./compaction/plan.js";
import { LIMIT_REACHED } from "./notices.js";
import { owesCall } from "./text-calls.js";

/** Replies in a row that may stop short for one reason before the agent ends. */
const MAX_SHORT_REPLIES = 5;
const MAX_FRUITLESS_COMPACTIONS = 3;

const REPEATS = {
  failures: { notice: "repeated_call", error: `It repeated the same failing call ${MAX_FAILURES} times.` },
  cycle: {
    notice: "going_in_circles",
    error: "It kept making the same calls with the same results, though it was warned.",
  },
} as const;

/** Every reason for the loop to go round again, and the one for it to end. */
export type Step =
  | { kind: "request" }
  | { kind: "run_calls" }
  | { kind: "notify"; notice: Notice }
  | { kind: "tell_folder" }
  | { kind: "compact"; overflowed?: true }
  | { kind: "drop_thinking" }
  | { kind: "refuse_text_call" }
  /** The agent has had its say. It ends unless mail comes. */
  | { kind: "finish" }
  | { kind: "end"; ending: Ending };

export function endingOf(
  agent: Agent,
  { status, cause, error }: { status: FinalStatus; cause: Cause; error: string },
  refusal?: Overflow,
): Ending {
  const detail =
    status === "context_exhausted" ? `${/[.!?)]$/.test(error) ? "" : "."} ${describeContext(agent, refusal)}` : "";
  return { status, cause, error: error + detail, report: agent.transcript.state.findings };
}

function end(agent: Agent, status: FinalStatus, cause: Cause, error: string): Step {
  return { kind: "end", ending: endingOf(agent, { status, cause, error }) };
}

function endAtLimit(agent: Agent, limit: Limit): Step {
  const { reply } = agent.transcript.state;
  const ending = endingOf(agent, { status: limit, ...LIMIT_REACHED[limit] });
  return { kind: "end", ending: reply?.text && !reply.hadCalls ? { ...ending, report: reply.text } : ending };
}

/** What a reply's stop reason calls for, or nothing if that is simply the next request. */
function afterReply(agent: Agent, reply: LastReply): Step | undefined {
  const { counters, conversation, grownSinceCompaction } = agent.transcript.state;
  const { streak, notices } = counters;
  const again = streak.stopReason === reply.stopReason ? streak.length : 0;
  if (reply.hadCalls && !reply.discarded) return undefined;
  switch (reply.stopReason) {
    case "end_turn":
    case "stop_sequence":
    case "tool_use":
      return { kind: owesCall(agent) ? "refuse_text_call" : "finish" };
    case "refusal":
      return end(
        agent,
        "refused",
        "refusal",
        `The model refused to go on${reply.stopDetail ? ` (${reply.stopDetail})` : ""}.`,
      );
    case "model_context_window_exceeded":
      if (again === 1 && grownSinceCompaction && hasRounds(conversation.entries))
        return { kind: "compact", overflowed: true };
      return end(agent, "context_exhausted", "context_full", "Its reply overran the context window.");
    case "max_tokens": {
      if (again >= MAX_SHORT_REPLIES) {
        return end(
          agent,
          "failed",
          "short_replies",
          `Its reply was cut at max_tokens ${again} times in a row, last at ${reply.maxTokens} tokens.`,
        );
      }
      if (!reply.discarded) return { kind: "notify", notice: "continue_text" };
      const atCeiling = reply.maxTokens >= agent.setup.model.maxOutputTokens || again === MAX_SHORT_REPLIES - 1;
      return atCeiling && !notices.has("call_too_long") ? { kind: "notify", notice: "call_too_long" } : undefined;
    }
    default:
      // `pause_turn` is sent back as it is. Any other reply was discarded, and is asked for again.
      return again >= MAX_SHORT_REPLIES
        ? end(agent, "failed", "short_replies", `Its reply stopped with ${reply.stopReason} ${again} times in a row.`)
        : undefined;
  }
}

function beforeRequest(agent: Agent): Step {
  const { state } = agent.transcript;
  const { counters, conversation } = state;
  const { maxTurns } = agent.setup;
  // That reply answers the history as it stands, so nothing may come between them.
  if (agent.assignment.turnInBatch === state.activity.turns + 1) return { kind: "request" };
  if (counters.turns >= maxTurns) return endAtLimit(agent, "max_turns");
  const { verdict } = counters.repeats;
  if (verdict?.action === "end") return end(agent, "failed", "repeated_calls", REPEATS[verdict.of].error);
  if (verdict && state.reply?.hadCalls) return { kind: "notify", notice: REPEATS[verdict.of].notice };

  if (state.grownSinceCompaction && isNearlyFull(agent)) return { kind: "compact" };
  // A request that may just fit is left for the server to judge, if that will say so.
  if ((agent.setup.model.cutsPrompts ? conversation.tokens : conversation.leastTokens) > windowOf(agent))
    return end(agent, "context_exhausted", "context_full", "It does not fit its context window.");
  if (state.hasGap) return { kind: "drop_thinking" };
  if (state.folder !== agent.policy.cwd) return { kind: "tell_folder" };

  if (!counters.wrapUp && counters.turns > 0) {
    if (counters.turns === maxTurns - 1) return { kind: "notify", notice: "max_turns" };
    if (state.fruitlessCompactions >= MAX_FRUITLESS_COMPACTIONS) return { kind: "notify", notice: "context_exhausted" };
  }
  // Only a paused turn may be sent back with the model's own words last.
  if (conversation.entries.at(-1)?.kind !== "reply" || state.reply?.stopReason === "pause_turn")
    return { kind: "request" };
  return state.lastStopReason === "end_turn" ? { kind: "finish" } : { kind: "notify", notice: "continue_text" };
}

/** What the agent does next. It follows from the transcript alone, so a resumed agent goes on exactly where it stood. */
export function nextStep(agent: Agent): Step {
  const { end: ended, reply, counters, conversation, compactionRequested } = agent.transcript.state;
  if (compactionRequested) return { kind: "compact" };
  if (ended) return { kind: "finish" };
  if (counters.wrapUp?.answered) return endAtLimit(agent, counters.wrapUp.limit);
  if (conversation.calls.length > 0) return { kind: "run_calls" };
  return (reply && afterReply(agent, reply)) ?? beforeRequest(agent);
}
