import { labelOf } from "../../base/item.js";
import { formatClock, formatDuration, formatUsd, oneLine } from "../../base/text.js";
import type { AgentResult, OpenedRun, RunResult } from "../../index.js";
import type { EffectiveSettings } from "../../orchestrator/setup/inspect.js";
import { agentLabel, type AttemptWord, countByStatus } from "../../runs/names.js";
import { groupByPhase, Phase } from "../../runs/phases.js";
import { kindOf } from "../../transcript/kinds.js";
import { isFinal } from "../../transcript/outcome.js";
import { totalUsd } from "../../transcript/usage.js";
import { reportLines } from "../answer.js";
import { resumeLines } from "../ending/next-steps.js";
import { summaryLines } from "../ending/summary.js";
import { phasedBranches } from "../terminal/branches.js";
import { effortOf } from "../terminal/format.js";
import { statusSpan } from "../terminal/status.js";
import type { Line, Span } from "../terminal/text.js";
import { cellText } from "../terminal/width.js";
import { type Column, localTime, tableLines } from "./table.js";

/** The outcomes of a suite's attempts, by agent. */
export type Outcomes = ReadonlyMap<string | null, AttemptWord>;

/** An agent or a phase, as the table shows it. */
interface Row {
  number: string;
  id: string;
  status: Span;
  turns: number;
  time: string;
  cost: string;
  task: Span;
}

const COLUMNS: Column<Row>[] = [
  { heading: "#", cell: ({ number }) => number, alignRight: true },
  { heading: "ID", cell: ({ id }) => id },
  { heading: "STATUS", cell: ({ status }) => status },
  { heading: "TURNS", cell: ({ turns }) => String(turns), alignRight: true },
  { heading: "TIME", cell: ({ time }) => time, alignRight: true },
  { heading: "COST", cell: ({ cost }) => cost, alignRight: true },
  { heading: "TASK", cell: ({ task }) => task },
];

function agentRow(agent: AgentResult, guide: string, outcomes: Outcomes): Row {
  const { number, id, turns, cost_usd, duration_ms, item, description } = agent;
  const status = statusSpan(agent, outcomes.get(id));
  const task = guide + cellText(labelOf(item ?? description));
  const cost = agent.reused_from ? "reused" : formatUsd(cost_usd);
  return { number: String(number), id, status, turns, time: formatDuration(duration_ms), cost, task };
}

function phaseRow({ title, members, team }: Phase<AgentResult>, guide: string): Row {
  const turns = team.reduce((sum, agent) => sum + agent.turns, 0);
  const task: Span = { text: `${guide}${cellText(title)}: ${countByStatus(members)}`, tone: "bold" };
  const cost = formatUsd(totalUsd(team.map(({ cost_usd }) => cost_usd)));
  return { number: "", id: "", status: { text: "phase", tone: "dim" }, turns, time: "", cost, task };
}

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
  const parentOf = (agent: AgentResult): AgentResult | undefined => byId.get(agent.parent_id);
  const phases = groupByPhase(result.agents, parentOf);
  // Each phase stands where its first agent would.
  const nodes = new Set(children.flatMap((agent) => [phases.of.get(agent) ?? agent, agent]));
  const rows = [{ node: root, guide: "" }, ...phasedBranches(root, [...nodes], parentOf, phases)].map(
    ({ node, guide }) => (node instanceof Phase ? phaseRow(node, guide) : agentRow(node, guide, outcomes)),
  );
  yield* tableLines(COLUMNS, rows);
}

/** An agent whose status has just changed. */
export function changeLine(agent: AgentResult): Line {
  const { status, error } = agent;
  const time: Span = { text: `${formatClock(Date.now())}  `, tone: "dim" };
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
