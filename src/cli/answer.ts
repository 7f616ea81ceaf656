import { labelOf } from "../base/item.js";
import type { AgentResult, RunResult } from "../index.js";
import { itemsOf } from "../runs/result.js";
import { kindOf } from "../transcript/kinds.js";
import { toneOf } from "./terminal/format.js";
import type { Line } from "./terminal/text.js";

export function* reportLines({ summary, report_path }: AgentResult): Iterable<Line> {
  if (summary.trim()) yield summary.trimEnd();
  if (report_path) yield [{ text: `[Cut. The whole report is in ${report_path}]`, tone: "dim" }];
}

/** What a run found: the parent's answer or partial findings, or the report on each item of a map that was started. */
export function* answerLines(result: RunResult): Iterable<Line> {
  const [parent] = result.agents;
  if (kindOf(result).hasParent && parent) yield* reportLines(parent);
  if ((result.reduced_by !== null || kindOf(result).hasScript) && parent) return yield* reportLines(parent);
  const started = itemsOf(result).filter(({ status, transcript_path }) => transcript_path || status === "failed");
  for (const [index, agent] of started.entries()) {
    if (index > 0) yield "";
    yield [
      { text: `## ${labelOf(agent.item ?? "")}`, tone: "bold" },
      " (",
      { text: agent.status, tone: toneOf(agent.status) },
      agent.undone ? ", taken back)" : agent.reused_from ? ", reused)" : ")",
    ];
    if (agent.error) yield [{ text: agent.error, tone: toneOf(agent.status) }];
    yield* reportLines(agent);
  }
}
