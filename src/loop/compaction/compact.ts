import type { Overflow } from "../../model/too-long.js";
import type { AgentRecordOf, CompactionStage } from "../../transcript/agent-records.js";
import { text } from "../../transcript/content.js";
import { compacted } from "../../transcript/conversation.js";
import { type Entry, sizeOf } from "../../transcript/entry.js";
import { type Agent, windowOf } from "../agent.js";
import type { Emit } from "../events.js";
import { runHooks } from "../hooks.js";
import { factsOf } from "./digest.js";
import { gaugeOf, hasRounds, isSmallEnough, planSummary, resultsToClear } from "./plan.js";
import { summarize } from "./summarize.js";

const MIN_FACT_BYTES = 600;

type Change = Pick<AgentRecordOf<"compaction">, "stage" | "removed" | "cleared" | "content" | "imagesRefused">;
type Scale = Pick<AgentRecordOf<"compaction">, "tokensBefore" | "window" | "windowLearned" | "learnedOf">;

/** What the API said on refusing a request as too long. It may give neither figure. */
export interface Refusal extends Overflow {
  /** The limit is a rate's, which may be lifted, and says nothing of the window. */
  passing?: boolean;
}

function numbersOf(entries: readonly Entry[]): number[] {
  return entries.map(({ n }) => n);
}

function clearing(stage: CompactionStage, results: readonly Entry[]): Change {
  return { stage, removed: [], cleared: numbersOf(results), content: [] };
}

function sizeAfter({ transcript }: Agent, change: Change): number {
  const { fixedSize, entries } = transcript.state.conversation;
  return fixedSize + sizeOf(compacted(entries, { n: 0, keepsNotes: true, ...change }));
}

function commit(agent: Agent, change: Change, scale: Scale, emit: Emit): true {
  const { tokensBefore } = scale;
  const tokensAfter = Math.ceil((tokensBefore * sizeAfter(agent, change)) / agent.transcript.state.conversation.size);
  agent.transcript.append({ type: "compaction", ...scale, tokensAfter, keepsNotes: true, ...change });
  emit({ type: "compaction", stage: change.stage, tokensBefore, tokensAfter });
  return true;
}

/** Drops thinking whose signatures no longer hold, and with it any results that the API will not take. */
export function dropThinking(agent: Agent, emit: Emit, results: readonly Entry[] = []): true {
  const scale = { tokensBefore: agent.transcript.state.conversation.tokens, window: windowOf(agent) };
  if (results.length === 0) return commit(agent, clearing("drop_thinking", []), scale, emit);
  emit({ type: "warning", message: "Its model's server refused an image, so the agent goes on without its images." });
  return commit(agent, { ...clearing("drop_thinking", results), imagesRefused: true }, scale, emit);
}

/** Makes room by the cheapest means that makes enough. Whether there was anything to remove. */
export async function compact(agent: Agent, emit: Emit, refusal?: Refusal): Promise<boolean> {
  const { conversation, activity, compactionRequested } = agent.transcript.state;
  const { entries } = conversation;
  const trigger = compactionRequested ? "manual" : "auto";
  if (!hasRounds(entries) && !compactionRequested) return false;
  const hooks = hasRounds(entries)
    ? await runHooks(agent, { hook_event_name: "PreCompact", trigger, custom_instructions: "" })
    : undefined;
  const reason = hasRounds(entries)
    ? hooks?.blocked && `A hook blocked compaction: ${hooks.blocked}`
    : "There is nothing to compact.";
  if (reason !== undefined) {
    agent.transcript.append({ type: "compaction_blocked", reason });
    emit({ type: "warning", message: reason });
    return false;
  }
  const window = Math.min(windowOf(agent), refusal?.most ?? Number.POSITIVE_INFINITY);
  const { model } = agent.setup;
  const isLearned = window < windowOf(agent) && !refusal?.passing;
  const scale = {
    tokensBefore: refusal?.counted ?? conversation.tokens,
    window,
    ...(isLearned && { windowLearned: true, learnedOf: { id: model.id, window: model.window } }),
  };
  // A refusal shows that the present size is too much, whatever the window is said to be.
  const gauge = gaugeOf(conversation, scale.tokensBefore, refusal ? Math.min(window, scale.tokensBefore) : window);

  const cleared = clearing("clear_results", resultsToClear(entries, gauge));
  if (!compactionRequested && isSmallEnough(sizeAfter(agent, cleared), gauge))
    return commit(agent, cleared, scale, emit);

  const plan = planSummary(entries, gauge, compactionRequested);
  // Asked first, so that nothing comes between the summary that is paid for and the record that uses it.
  const roster = await agent.host.listChildren();
  const { stage, summary } = await summarize(agent, plan, window, emit);
  const facts = factsOf(activity, roster, Math.max(MIN_FACT_BYTES, plan.summaryBytes / 2));
  const opening =
    "Your earlier work was replaced by this summary, to save context. Your task, above, stands as it was given.";
  const content = [text(`<summary>\n${[opening, summary, facts].filter(Boolean).join("\n\n")}\n</summary>`)];
  return commit(agent, { stage, removed: numbersOf(plan.removed), cleared: [], content }, scale, emit);
}
