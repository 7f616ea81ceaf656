import { labelOf } from "../../base/item.js";
import { formatDuration, formatUsd, oneLine } from "../../base/text.js";
import type { AgentResult, OpenedRun, RunResult } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { agentLabel, type AttemptWord } from "../../runs/names.js";
import { kindOf } from "../../transcript/kinds.js";
import { isFinal } from "../../transcript/outcome.js";
import { reportLines } from "../answer.js";
import { resumeLines } from "../ending/next-steps.js";
import { summaryLines } from "../ending/summary.js";
import { branches } from "../terminal/branches.js";
import { effortOf } from "../terminal/format.js";
import { statusSpan } from "../terminal/status.js";
import type { Line, Span } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { type Column, localTime, tableLines } from "./table.js";

/** The outcomes of a suite's attempts, by agent. */
export type Outcomes = ReadonlyMap<string | null, AttemptWord>;

const COLUMNS: Column<{ node: AgentResult; guide: string; outcome?: AttemptWord }>[] = [
  { heading: "#", cell: ({ node }) => String(node.number), alignRight: true },
  { heading: "ID", cell: ({ node }) => node.id },
  { heading: "STATUS", cell: ({ node, outcome }) => statusSpan(node, outcome) },
  { heading: "TURNS", cell: ({ node }) => String(node.turns), alignRight: true },
  { heading: "TIME", cell: ({ node }) => formatDuration(node.duration_ms), alignRight: true },
  { heading: "COST", cell: ({ node }) => (node.reused_from ? "reused" : formatUsd(node.cost_usd)), alignRight: true },
  { heading: "TASK", cell: ({ node, guide }) => guide + cellText(labelOf(node.item ?? node.description)) },
];

/** Tells the agents that were asked for from the rest. */
export type Filter = (agent: AgentResult) => boolean;

/** The agents that pass, and those above them. */
function withAncestors(agents: readonly AgentResult[], filter: Filter): AgentResult[] {
  const needed = new Set<string | null>();
  // A parent always comes before its children.
  for (const agent of agents.toReversed())
    if (filter(agent) || needed.has(agent.id)) needed.add(agent.id).add(agent.parent_id);
  return agents.filter(({ id }) => needed.has(id));
}

/** What was asked, and the tree of agents. */
export function* treeLines(
  { prompt, cwd, startedAt }: OpenedRun,
  result: RunResult,
  outcomes: Outcomes,
  filter?: Filter,
): Iterable<Line> {
  yield [{ text: oneLine(prompt, 300), tone: "bold" }];
  yield [{ text: `Started ${localTime(startedAt)} in ${cwd}`, tone: "dim" }];
  yield "";
  const [root, ...children] = filter ? withAncestors(result.agents, filter) : result.agents;
  const byId = new Map<string | null, AgentResult>(result.agents.map((agent) => [agent.id, agent]));
  if (!root) return yield "No agent has that status.";
  const rows = branches(root, children, (agent) => byId.get(agent.parent_id));
  yield* tableLines(
    COLUMNS,
    [{ node: root, guide: "" }, ...rows].map((row) => ({ ...row, outcome: outcomes.get(row.node.id) })),
  );
}

/** An agent whose status has just changed. */
export function changeLine(agent: AgentResult): Line {
  const { status, error } = agent;
  const time: Span = { text: `${new Date().toTimeString().slice(0, 8)}  `, tone: "dim" };
  const facts = isFinal(status) || status === "paused" ? `, ${effortOf(agent)}` : "";
  const why = error ? `: ${oneLine(error, 200)}` : "";
  return [time, `${agentLabel(agent)}: `, statusSpan(agent), facts + why];
}

/** The parent's answer, unless only some agents were asked for, and how the run stands. */
export function* endingLines(result: RunResult, settings?: EffectiveSettings, filter?: Filter): Iterable<Line> {
  const [root] = result.agents;
  if ((kindOf(result).hasParent || result.reduced_by) && root?.summary && !filter) yield* ["", ...reportLines(root)];
  yield "";
  yield* summaryLines(result, settings, Number.POSITIVE_INFINITY);
  if (result.status !== "running") yield* resumeLines(result, settings && { settings });
}
