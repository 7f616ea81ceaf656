// What the records of a transcript are called, in the terminal and in the viewer. The page bundles this, so it imports no schema.
import { formatDuration, formatTokens, formatUsd } from "../base/text.js";
import type { AgentRecord, AgentRecordOf } from "../transcript/agent-records.js";
import { totalTokens } from "../transcript/usage.js";

const USER_TITLES = { prompt: "Brief", message: "Message", reports: "Reports", notice: "Notice" } as const;
const SENT_BACK_BY = {
  todos: "for its open todos",
  hook: "by a hook",
  schema: "to fit the schema",
  merge: "by the merge queue",
} as const;

export interface Heading {
  title: string;
  facts: string;
  /** Something did not go the usual way. */
  isOdd?: boolean;
}

function costOf({ durationMs, usage, costUsd }: AgentRecordOf<"reply" | "side_reply" | "cache_renewal">): string {
  return `${formatDuration(durationMs)}, ${formatTokens(totalTokens(usage))} tokens, ${formatUsd(costUsd)}`;
}

function replyHeading(record: AgentRecordOf<"reply">, turn: number): Heading {
  const { stopReason, stopDetail, discarded } = record;
  const isOdd = stopReason !== "end_turn" && stopReason !== "tool_use";
  const facts = [costOf(record), isOdd && `stopped by ${stopReason}`, stopDetail, discarded && "discarded"];
  return { title: `Turn ${turn}`, facts: facts.filter(Boolean).join(", "), isOdd };
}

/** A turn is one of the agent's own replies, so the count starts anew for an agent that was forked from another. */
export function turnAfter(turn: number, record: AgentRecord): number {
  if (record.type === "fork" && record.newAgent) return 0;
  return record.type === "reply" ? turn + 1 : turn;
}

export function problemOf({ denied, content }: AgentRecordOf<"tool_result">): "denied" | "error" | undefined {
  return denied ? "denied" : content[0].is_error ? "error" : undefined;
}

/** `hasErrored` says that the agent is an attempt of a suite with that outcome, which is not to be called a failure. */
export function headingOf(
  record: Exclude<AgentRecord, { type: "tool_start" | "tool_result" }>,
  { turn, hasErrored }: { turn: number; hasErrored?: boolean },
): Heading {
  switch (record.type) {
    case "agent": {
      const tools = record.tools.map(({ name }) => name).join(", ");
      return { title: "Start", facts: `${record.model}, with ${tools || "no tools"}` };
    }
    case "user":
      return record.sentBackBy
        ? { title: "Sent back", facts: SENT_BACK_BY[record.sentBackBy], isOdd: true }
        : { title: USER_TITLES[record.kind], facts: record.notice ?? "" };
    case "reply":
      return replyHeading(record, turn);
    case "retry":
      return { title: `Retry ${record.attempt || ""}`.trim(), facts: record.fault, isOdd: true };
    case "side_reply":
      return { title: "Small model", facts: `${record.model}, ${costOf(record)}` };
    case "cache_renewal":
      return { title: "Cache renewed", facts: `for ${record.ttl}, ${costOf(record)}` };
    case "compaction_requested":
      return { title: "Compaction requested", facts: "by the user" };
    case "compaction_blocked":
      return { title: "No compaction", facts: "", isOdd: true };
    case "compaction": {
      const sizes = `${formatTokens(record.tokensBefore)} to ${formatTokens(record.tokensAfter)} tokens`;
      return { title: "Compaction", facts: `${record.stage}, ${sizes}`, isOdd: true };
    }
    case "fork":
      return { title: "Fork", facts: `all above was copied from ${record.from}` };
    case "reused":
      return { title: "Reused", facts: `the replies above are those of ${record.agent} in run ${record.run}` };
    case "end":
      return {
        title: `Report (${hasErrored && record.status !== "completed" ? "errored" : record.status})`,
        facts: "",
      };
  }
}
