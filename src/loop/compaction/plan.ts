import type { Overflow } from "../../model/too-long.js";
import { REPORTING_TOOLS } from "../../tools/task.js";
import { CLEARED_RESULT, type Conversation } from "../../transcript/conversation.js";
import { type Entry, sizeOf } from "../../transcript/entry.js";
import { type Agent, windowOf } from "../agent.js";

// Shares of the room: the part of the window that the system prompt, the tools and the task leave.
const COMPACT_AT = 0.8;
const AIM_FOR = 0.5;
const RECENT = 0.25;
const INSTRUCTIONS = 0.1;
const SUMMARY = 0.2;

const WORTH_CLEARING = CLEARED_RESULT.length * 4;

/** The conversation's sizes, in bytes, against a window given in tokens. */
export interface Gauge {
  tokensPerByte: number;
  /** What no compaction removes, and what the window holds besides. */
  fixed: number;
  room: number;
}

export function gaugeOf(conversation: Conversation, tokens: number, window: number): Gauge {
  const tokensPerByte = tokens / conversation.size;
  const fixed = conversation.fixedSize + sizeOf(conversation.entries.filter(({ kind }) => kind === "prompt"));
  return { tokensPerByte, fixed, room: Math.max(0, window / tokensPerByte - fixed) };
}

export function hasRounds(entries: readonly Entry[]): boolean {
  return entries.some(({ kind }) => kind === "reply");
}

export function isNearlyFull(agent: Agent): boolean {
  const { conversation } = agent.transcript.state;
  const window = windowOf(agent);
  if (conversation.tokens <= window * COMPACT_AT || !hasRounds(conversation.entries)) return false;
  const { fixed, room } = gaugeOf(conversation, conversation.tokens, window);
  return conversation.size > fixed + room * COMPACT_AT;
}

/** A server that has just refused the history knows better than any estimate. */
export function describeContext(agent: Agent, refusal?: Overflow): string {
  const { conversation } = agent.transcript.state;
  const tokens = refusal?.counted ?? conversation.leastTokens;
  const window = refusal ? refusal.most : windowOf(agent);
  const { tokensPerByte, fixed } = gaugeOf(conversation, tokens, windowOf(agent));
  const [tools, task] = [conversation.fixedSize, fixed - conversation.fixedSize].map((size) =>
    Math.round(size * tokensPerByte),
  );
  return `It holds about ${tokens} tokens${window ? ` in a window of ${window}` : ""}, of which the system prompt and tools take ${tools} and the task ${task}.`;
}

/** Where the newest whole rounds begin that fit in `size`; the end of the last round if not even that one does. */
function startOfRecent(entries: readonly Entry[], size: number): number {
  let start = entries.findLastIndex(({ kind }) => kind === "reply" || kind === "result") + 1;
  let held = 0;
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index] as Entry;
    held += entry.size;
    if (held > size) break;
    if (entry.kind === "reply") start = index;
  }
  return start;
}

/** Old results to clear. The last round is always spared, as the model has yet to see it. */
export function resultsToClear(entries: readonly Entry[], { room }: Gauge): Entry[] {
  const end = Math.min(
    startOfRecent(entries, room * RECENT),
    entries.findLastIndex(({ kind }) => kind === "reply"),
  );
  return entries
    .slice(0, end)
    .filter(({ kind, size, tool }) => kind === "result" && size > WORTH_CLEARING && !REPORTING_TOOLS.has(tool ?? ""));
}

export function isSmallEnough(size: number, { fixed, room }: Gauge): boolean {
  return size <= fixed + room * AIM_FOR;
}

export interface SummaryPlan {
  /** What the summary replaces: whole rounds, and never the task or the latest instructions. */
  removed: Entry[];
  keepsRounds: boolean;
  summaryBytes: number;
}

export function planSummary(entries: readonly Entry[], { room }: Gauge, everything: boolean): SummaryPlan {
  const afterLastRound = startOfRecent(entries, 0);
  let start = startOfRecent(entries, room * RECENT);
  if (start === afterLastRound) start = startOfRecent(entries, room * AIM_FOR);
  if (everything || !hasRounds(entries.slice(0, start))) start = afterLastRound;

  const old = entries.slice(0, start);
  const kept = new Set(old.filter(({ kind }) => kind === "prompt"));
  let instructions = 0;
  for (const entry of old.filter(({ kind }) => kind === "message").reverse()) {
    if (instructions > 0 && instructions + entry.size > room * INSTRUCTIONS) break;
    instructions += entry.size;
    kept.add(entry);
  }
  return {
    removed: old.filter((entry) => !kept.has(entry)),
    keepsRounds: start < afterLastRound,
    summaryBytes: Math.floor(room * SUMMARY),
  };
}
