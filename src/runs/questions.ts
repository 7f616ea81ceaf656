import { UsageError } from "../base/errors.js";
import { plural } from "../base/text.js";
import type { FileChange, RunRecordOf } from "../transcript/run-records.js";
import type { RunState } from "../transcript/run-state.js";
import { agentLabel, taskOf } from "./names.js";

/** A call that waits for approval. */
export interface Question {
  id: string;
  agentId: string;
  /** The agent, as a person would name it. */
  agent: string;
  toolName: string;
  input: unknown;
  summary: string;
  reason: string;
  /** What "always" would allow for the whole tree. Empty when the call can only be allowed once. */
  always: string[];
  /** For a Write or an Edit. */
  change?: FileChange;
}

/** Why a run is paused for approval, with `open` questions left to answer. */
export function approvalReason(open: number): string {
  return open > 0
    ? `${plural(open, "call waits", "calls wait")} for approval, and nothing else can go on.`
    : "Every call that waited has been answered. The run goes on when you resume it.";
}

export function questionOf(
  state: RunState,
  { n, agentId, tool, input, summary, reason, grants, change }: RunRecordOf<"question">,
): Question {
  const node = state.agents.get(agentId);
  const root = state.kind.hasScript ? "the script" : "the parent";
  const agent = node?.spawn ? agentLabel({ number: node.number, description: taskOf(node) }) : root;
  return {
    id: `q${n}`,
    agentId,
    agent,
    toolName: tool,
    input,
    summary,
    reason,
    always: grants,
    ...(change && { change }),
  };
}

/** The open questions that `id` names: one, several between commas, or with `all` every one. With no id there must be just one. */
export function findQuestions(state: RunState, id: string | undefined): RunRecordOf<"question">[] {
  const open = [...state.questions.open.values()];
  if (open.length === 0) throw new UsageError(`Run ${state.header.id} has no question waiting.`);
  const numbers = new Set(id?.split(",").map((each) => each.trim().replace(/^q/i, "")));
  const found = open.filter(
    ({ n }) => id === "all" || numbers.has(String(n)) || (id === undefined && open.length === 1),
  );
  if (found.length > 0) return found;
  const lines = open
    .slice(0, 20)
    .map((record) => questionOf(state, record))
    .map((each) => `  ${each.id}  ${each.agent}: ${each.toolName} ${each.summary}`);
  throw new UsageError(
    [`Name one of the ${plural(open.length, "waiting question")}, or \`all\`:`, ...lines].join("\n"),
  );
}
